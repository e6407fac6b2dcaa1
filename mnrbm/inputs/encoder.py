"""What every encoder does. A fitted model has one, and nothing else asks what its rows are."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import validate_data

from mnrbm.energy import Array
from mnrbm.engine.batches import Range, Rows, dense, from_unit, to_unit
from mnrbm.inputs.frames import as_output, as_table, input_names, values
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.units.kinds import BERNOULLI, Column, Units

ACCEPTED = {"accept_sparse": "csr", "dtype": "numeric"}  # no copy of uint8 or of a memory map
# From states with NaN to their means. The chains start at the base rates, or else at a best guess.
Fill = Callable[[Array, bool], Array]


class Encoder:
    """How a model reads rows. By default each column is one visible unit."""

    kind: str  # what the training rows were taken for
    columns: list[Column]  # only a table has these
    length: int  # and only counts have this
    input_range: Range = None
    takes_missing = False  # whether NaN stands for a missing cell
    has_sparse_features = False  # whether a linear classifier should leave their zeros alone

    @property
    def has_one_scale(self) -> bool:
        """Whether a linear model should take the states as they are, and not standardise them."""
        return False

    @property
    def recipe(self) -> str:
        """The row of the table of defaults that suits these rows."""
        return self.kind

    def units(self) -> Units:
        """The visible units that hold the rows."""
        return BERNOULLI

    def check(self, X: Any, model: Any, reset: bool = False) -> Any:
        """The rows, if they have the model's shape and names. Under `reset` it takes on theirs."""
        X = as_table(X)
        if self.takes_missing:
            X = dense(X) if sparse.issparse(X) else X
            return validate_data(model, X, reset=reset, ensure_all_finite="allow-nan")
        try:
            return validate_data(model, X, reset=reset, **ACCEPTED)
        except ValueError:
            _check_complete(X)
            raise

    def encode(self, X: Any) -> Rows:
        """Checked rows as visible states, with NaN for each unit of a missing cell."""
        return Rows(X, self.input_range)

    def cells(self, x: Array, units: Units, form: str) -> list[pd.Series]:
        """Each column in the user's terms, from states that were "drawn" or else from means.

        Means give a category's likeliest level as a "guess", but the mean of numeric levels as
        what is "expected".
        """
        return [*map(pd.Series, from_unit(x, self.input_range).T)]

    def decode(self, x: Array, units: Units, form: str, model: Any, like: Any = None) -> Any:
        """The same as rows, in the container that the model's user expects, indexed as `like`."""
        return as_output(model, from_unit(x, self.input_range), input_names(model), like)

    def column_names(self) -> list[Any] | None:
        """The names of the training columns, if it has kept them."""
        return None

    def text_columns(self) -> list[int]:
        """The places of the columns that hold words."""
        return []

    def unit_names(self, names: list[str]) -> list[str]:
        """A name for each visible unit, from those of the columns."""
        return names

    def log_stretches(self, x: Array) -> Array:
        """For each known cell, by how much its units' log-density exceeds its own."""
        return np.zeros((len(x), 1))

    def log_scale(self) -> float:
        """The part of that which counts as part of log Z: all, if no column is transformed."""
        return 0.0

    def surprises(self, X: Any) -> Array:
        """In nats, for each cell that holds a category which training never saw, and else 0."""
        return np.zeros((X.shape[0], 1))

    def linear_features(self, x: Array, is_for_classes: bool) -> Any:
        """What a linear model reads of some states."""
        return x

    def to_fill(self, X: Any) -> Any:
        """A user's rows in the form that `fill` takes."""
        return np.array(values(X), dtype=float)

    def fill(self, X: Any, mask: Array, order: Any, fill: Fill, model: Any) -> Any:
        """The rows with their masked cells filled. `order` puts their columns in the model's."""
        if not (np.isfinite(X) | mask).all() and not self.takes_missing:
            raise ValueError("X holds NaN or infinity outside the mask. Add those entries to mask.")
        mask, known = mask[:, order], to_unit(X[:, order], self.input_range, np.float32)
        means = fill(np.where(mask, np.nan, known), False)
        X[:, order] = np.where(mask, from_unit(means, self.input_range), X[:, order])
        return X

    def image_shape(self, n_features: int) -> tuple[int, int] | None:
        """The shape of a row as a picture, if rows are pixels that make a square."""
        side = math.isqrt(n_features)
        return (side, side) if self.kind == "pixels" and side**2 == n_features else None

    def as_images(self, X: Array) -> Array:
        """Rows as shades from 0 to 1, for a picture."""
        return to_unit(X, self.input_range or (X.min(), X.max()), float)


def _check_complete(X: Any) -> None:
    """If rows that were refused hold text or NaN, say where, and what reads them."""
    if (cells := np.asarray(X)).ndim != 2:
        return
    is_odd = pd.isna(cells)
    if cells.dtype.kind in "OU":
        is_odd |= np.vectorize(lambda cell: isinstance(cell, str), otypes=[bool])(cells)
    if is_odd.any():
        row, column = divmod(int(is_odd.argmax()), cells.shape[1])
        name = X.columns[column] if hasattr(X, "columns") else column
        raise ArgumentError(
            f"X holds {'NaN' if pd.isna(cells[row, column]) else 'text'} in row {row}, column "
            f"{name!r}, counting from 0. For a table with text or missing cells, train with ",
            Argument("visible", "table"),
            ".",
        ) from None
