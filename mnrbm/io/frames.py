"""The data frames of other libraries, such as Polars and Arrow, as those of pandas."""

from typing import Any

import narwhals.stable.v1 as nw
import pandas as pd


def as_pandas(X: Any) -> Any:
    """Another library's frame with its names, categories and times. Anything else as it is."""
    if isinstance(X, pd.DataFrame) or not nw.dependencies.is_into_dataframe(X):
        return X
    return pd.DataFrame({own.name: _column(own) for own in nw.from_native(X).iter_columns()})


def _column(cells: Any) -> Any:
    """Narwhals' own `to_pandas` needs PyArrow, which a user of Polars may not have."""
    if cells.dtype in (nw.Categorical, nw.Enum):
        return pd.Categorical(cells.to_list())
    if cells.dtype == nw.Decimal:
        return cells.cast(nw.Float64).to_numpy()
    return cells.to_numpy() if cells.dtype.is_numeric() else pd.Series(cells.to_list())
