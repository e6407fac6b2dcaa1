"""Data frames: their columns are matched by name, and they come back if the user asks for them."""

import importlib
import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config

from mnrbm.energy import Array
from mnrbm.engine.batches import dense
from mnrbm.io.frames import as_pandas


def as_table(X: Any) -> Any:
    """A frame or a sparse matrix as it is, and anything else as an array with NaN under a mask."""
    if isinstance(X, list | tuple):
        return pd.DataFrame(X).to_numpy() if np.ndim(X) == 2 else np.array(X)
    if np.ma.isMaskedArray(X):
        return np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
    X = as_pandas(X)
    return X if hasattr(X, "iloc") or sparse.issparse(X) else np.asarray(X)


def holds_only_numbers(X: Any) -> bool:
    """Whether a table has no text, categories, times or missing cells."""
    if hasattr(X, "iloc"):
        is_plain = all(map(pd.api.types.is_numeric_dtype, X.infer_objects().dtypes))
        return is_plain and not X.isna().any(axis=None)
    if X.dtype == object:
        return holds_only_numbers(pd.DataFrame(X))
    return X.dtype.kind in "biu" or (X.dtype.kind == "f" and not np.isnan(X.min()))


def input_names(model: Any, preparation: dict[str, Any] | None = None) -> list[str] | None:
    """The columns that a model was trained on, whether they came from a frame or from a file."""
    from_file = (preparation or getattr(model, "preparation_", {})).get("feature_names")
    # scikit-learn keeps only names that are text. A table's own columns may be years, say.
    names = getattr(model, "feature_names_in_", model.encoder_.column_names() or from_file)
    # Images that were resized no longer have the columns of their file.
    return None if names is None or len(names) != model.n_features_in_ else list(names)


def places(labels: Any, names: Any, what: str) -> Any:
    """An index that puts columns with these labels in the order of `names`.

    Columns keep their order if either side has no names, or if the two have none in common.
    """
    if labels is None or names is None:
        return slice(None)
    given, wanted = [str(label) for label in labels], [str(name) for name in names]
    if given == wanted:
        return slice(None)
    place = {name: i for i, name in enumerate(given)}
    if len(place) == len(given) == len(wanted) and place.keys() == set(wanted):
        return [place[name] for name in wanted]
    words = {label for label in labels if isinstance(label, str)}  # pandas numbers the nameless
    if words & set(wanted):
        faults = [f"lacks the column {name!r}" for name in wanted if name not in place]
        faults += [f"has a column too many, {name!r}" for name in sorted(words - set(wanted))]
        raise ValueError(f"{what} {faults[0] if faults else 'names a column twice'}.")
    if words:
        warnings.warn(
            f"{what} has none of the expected columns, such as {wanted[0]!r}, so its own are "
            "taken in their order.",
            stacklevel=3,
        )
    return slice(None)


def values(table: Any) -> Array:
    """An array, in which pandas' nullable columns are plain ones, with NaN for what is missing."""
    array = dense(table)
    if hasattr(table, "iloc") and array.dtype.hasobject:
        cells = table.astype(object).where(table.notna(), np.nan).to_numpy()
        return cells if any(isinstance(c, str) for c in cells.flat) else np.array(cells.tolist())
    return array


def in_order(table: Any, names: Any, what: str) -> Any:
    """A frame as an array with its columns in the order of `names`. Anything else as it is."""
    if not hasattr(table := as_pandas(table), "columns"):
        return table
    return values(table)[:, places(table.columns, names, what)]


def as_output(model: Any, rows: Array, names: Any, like: Any = None) -> Any:
    """The rows in the container that scikit-learn's output setting asks for, indexed as `like`."""
    own = getattr(model, "_sklearn_output_config", {})  # which set_output has no method to read
    library = own.get("transform", get_config()["transform_output"])
    if library == "default":
        return rows
    frame = importlib.import_module(library).DataFrame
    if library == "polars":
        return frame(rows, schema=None if names is None else list(names), orient="row")
    return frame(rows, like.index if hasattr(like, "iloc") else None, names, copy=False)


def as_names(labels: Array) -> list[str]:
    """Labels as text, so that a model's 7 or 7.0 and a file's "7" are one label."""
    return [
        str(int(label) if isinstance(label, float) and label.is_integer() else label)
        for label in labels.tolist()
    ]


def column_names(label: Any) -> list[str] | None:
    """The names of a table's label columns, unless it gives them by position."""
    names = label if isinstance(label, list) else [label]
    return names if names and all(isinstance(name, str) for name in names) else None


def target_names(model: Any) -> list[str]:
    """The columns that a regressor predicts, by name or else by number."""
    names = column_names(getattr(model, "preparation_", {}).get("label")) or []
    n_targets = np.size(model.target_mean_)
    return names if len(names) == n_targets else [str(i) for i in range(n_targets)]
