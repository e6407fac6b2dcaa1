"""A table's rows as visible units, a kind for each column, and back."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import validate_data

from mnrbm.energy import Array
from mnrbm.engine.batches import CHUNK_VALUES, Rows, chunks, dense
from mnrbm.inputs.arguments import check_choice
from mnrbm.inputs.cells import as_numbers, as_times, describe, level_codes, with_new_cells
from mnrbm.inputs.encoder import ACCEPTED, Encoder, Fill
from mnrbm.inputs.frames import as_output, as_table, input_names
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.registry import register
from mnrbm.units.categorical import TableUnits
from mnrbm.units.kinds import Column, Kind, Units, named_kinds
from mnrbm.units.surprise import one_column

WHOLE_ROWS = "binary", "pixels", "counts"  # the names of units that are not chosen by column
ANY_CELLS = {"dtype": None, "ensure_all_finite": False}


@register
@dataclass
class TableEncoder(Encoder):
    """Each column has units of its own kind. `columns` holds what training found in each."""

    columns: list[Column]
    kind, takes_missing = "table", True

    @classmethod
    def of(cls, X: Any, visible: Any, weights: Array) -> "TableEncoder":
        names = X.columns.tolist() if hasattr(X, "iloc") else list(range(X.shape[1]))
        columns = zip(columns_of(X), names, _kinds_asked_by(visible, names), strict=True)
        return cls([describe(*column, weights) for column in columns])

    def sizes(self) -> list[int]:
        """How many units each column has. Each epoch asks, so each kind is looked up only once."""
        examples = {column["kind"]: column for column in self.columns}
        kinds = {name: kind_of(column) for name, column in examples.items()}
        return [kinds[column["kind"]].size(column) for column in self.columns]

    def blocks(self, x: Array) -> Iterator[tuple[Array, Column]]:
        """Each column's units, and the column."""
        return zip(np.split(x, np.cumsum(self.sizes())[:-1], axis=1), self.columns, strict=True)

    def units(self) -> TableUnits:
        return TableUnits([column["kind"] for column in self.columns], self.sizes())

    def check(self, X: Any, model: Any, reset: bool = False) -> Any:
        """The cells stay as they are."""
        if hasattr(X := as_table(X), "iloc") and X.ndim == 2 and X.size:
            return validate_data(model, X, reset=reset, skip_check_array=True)
        return validate_data(model, X, reset=reset, **ACCEPTED | ANY_CELLS)

    def encode(self, X: Any) -> Rows:
        """A new category is NaN too. States far larger than the table are made batch by batch."""
        width = sum(self.sizes())
        is_small = X.shape[0] * width <= CHUNK_VALUES
        if sparse.issparse(X) and not is_small:
            return Rows(X.tocsr(), None, lambda rows: self._states(self._numbers(rows)), width)
        if is_small or width <= 2 * len(self.columns):
            return Rows(self._states(self._numbers(X)))
        return Rows(self._numbers(X), None, self._states, width)

    def _numbers(self, X: Any) -> Array:
        """Each cell as a number, or as its place among its column's levels."""
        found, news = zip(*map(_numbers_or_codes, columns_of(X), self.columns), strict=True)
        if named := [*filter(None, news)]:
            warnings.warn(
                f"{named[0]}{f', as have {len(named) - 1:,} more columns' * bool(named[1:])}. They "
                "score as unlikely, and say nothing of the rest of their rows.",
                stacklevel=3,
            )
        return np.array(found, np.float32 if getattr(X, "dtype", None) == np.float32 else float).T

    def _states(self, cells: Array) -> Array:
        states = np.empty((len(cells), sum(self.sizes())), cells.dtype, order="F")
        for numbers, (block, column) in zip(cells.T, self.blocks(states), strict=True):
            block[:] = kind_of(column).encode(numbers.astype(float, copy=False), column)
            block[np.isnan(numbers)] = np.nan
        return np.ascontiguousarray(states)

    def cells(self, x: Array, units: Units, form: str) -> list[pd.Series]:
        cells = []
        for c, (block, column) in enumerate(self.blocks(x)):
            kind = one_column(units, c)[1]
            found = kind.decode(block, column) if form == "drawn" else kind.expect(block, column)
            if column["levels"] is not None:
                cells.append(_as_levels(found, column, form == "expected"))
            elif column.get("time"):
                cells.append(as_times(found, column["time"]))
            else:
                is_integer = form == "drawn" and column.get("is_integer") and column.get("whole")
                cells.append(pd.Series(found.astype(np.int64) if is_integer else found))
        return cells

    def decode(self, x: Array, units: Units, form: str, model: Any, like: Any = None) -> Any:
        frame = pd.DataFrame(dict(enumerate(self.cells(x, units, form))))
        if names := self.column_names():
            index = like.index if hasattr(like, "iloc") else frame.index
            return frame.set_axis(names, axis=1).set_axis(index)
        has_text = self.text_columns() or any("time" in column for column in self.columns)
        rows = frame.to_numpy(object if has_text else float)
        return as_output(model, rows, input_names(model), like)

    def column_names(self) -> list[Any] | None:
        names = [column["name"] for column in self.columns]
        return None if names == list(range(len(names))) else names

    def text_columns(self) -> list[int]:
        return [c for c, column in enumerate(self.columns) if column["center"] is None]

    def unit_names(self, names: list[str]) -> list[str]:
        """A column's name, with what the unit stands for if the column has several."""
        found = []
        for name, column, size in zip(names, self.columns, self.sizes(), strict=True):
            levels = [f"{name} = {level}" for level in column["levels"] or ()][-size:]
            flags = [f"{name} ≠ {column['spike']:g}"] if "spike" in column else []
            found += levels or [*flags, f"{name}"]
        return found

    def log_stretches(self, x: Array) -> Array:
        blocks = self.blocks(np.nan_to_num(x))
        found = np.column_stack([kind_of(own).log_stretch(block, own) for block, own in blocks])
        return found * known_cells(x, self.units())

    def log_scale(self) -> float:
        return float(self.log_stretches(np.zeros((1, sum(self.sizes())))).sum())

    def surprises(self, X: Any) -> Array:
        found = np.zeros((X.shape[0], len(self.columns)))
        for i, (cells, column) in enumerate(zip(columns_of(X), self.columns, strict=True)):
            if column["levels"] and (is_new := level_codes(cells, column)[1]).any():
                new = pd.to_numeric(cells[is_new].astype(object), errors="coerce").to_numpy(float)
                far = (new - (column["center"] or 0)) / (column["scale"] or np.nan)
                found[is_new, i] = column.get("surprise", 10.0) + np.nan_to_num(far**2 / 2)
        return found

    def linear_features(self, x: Array, is_for_classes: bool) -> Array:
        """The states, and after them each transformed column on its own scale again."""
        more = [
            np.sinh((column["center"] + column["scale"] * block[:, -1]).clip(-30, 30))
            * (block[:, 0] if "spike" in column else 1)
            for block, column in self.blocks(x)
            if column.get("transform")
        ]
        return np.column_stack([x, *more]) if more else x

    def to_fill(self, X: Any) -> Any:
        return as_table(dense(X) if sparse.issparse(X) else X)

    def fill(self, X: Any, mask: Array, order: Any, fill: Fill, model: Any) -> Any:
        if not (rows := mask.any(axis=1)).any():
            return X.copy()
        blank = blanked(X, mask)[rows]
        blank = self.check(blank.iloc[:, order] if hasattr(X, "iloc") else blank, model)
        means = self.encode(blank).in_float64(lambda x: fill(x, True), 1)
        return with_cells(X, mask, self.cells(means, model._visible_units(), "guess"), order)


def kind_names() -> tuple[str, ...]:
    return "auto", *sorted(named_kinds())


def visible_names() -> tuple[str, ...]:
    return "pixels", "counts", "table", *kind_names()


def kind_of(column: Column) -> type[Kind]:
    if (kind := named_kinds().get(column["kind"])) is None:
        raise ValueError(
            f"Column {column['name']!r} has units of the kind {column['kind']!r}, which is "
            "unknown. Import the module that registers it, or upgrade mnrbm."
        )
    return kind


def is_table_setting(visible: Any) -> bool:
    """Whether `visible` chooses kinds by column. It refuses a kind that does not exist."""
    if isinstance(visible, Mapping):
        for kind in visible.values():
            check_choice("visible", kind, kind_names())
    elif isinstance(visible, str):
        check_choice("visible", visible, visible_names())
        return visible not in WHOLE_ROWS
    return isinstance(visible, Mapping)


def columns_of(X: Any) -> Iterator[pd.Series]:
    """The columns of a frame, an array or a sparse matrix."""
    if hasattr(X, "iloc"):
        return (column for _, column in X.items())
    blocks = (dense(X[:, block]) for block in chunks(X.shape[1], X.shape[0]))
    return (
        pd.Series(cells, dtype=object if cells.dtype == object else None)
        for block in blocks
        for cells in block.T
    )


def _kinds_asked_by(visible: Any, names: list[Any]) -> list[str]:
    """For each column, the kind that a `visible` setting gives it, or else "auto"."""
    is_one_kind = isinstance(visible, str) and visible != "table"
    kinds = [visible if is_one_kind else "auto"] * len(names)
    places = {name: i for i, name in enumerate(names)}
    for key, kind in visible.items() if isinstance(visible, Mapping) else ():
        place = places.get(key, key)
        if not (isinstance(place, Integral) and -len(names) <= int(place) < len(names)):
            raise ArgumentError(Argument("visible"), f" names the column {key!r}, which X lacks.")
        kinds[int(place)] = kind
    return kinds


def binary_units(width: int) -> TableUnits:
    """The default units, as a table of binary columns."""
    return TableUnits(["binary"] * width, [1] * width)


def known_cells(x: Array, units: TableUnits) -> Array:
    """A mask of rows × columns, from visible states with NaN for what is missing."""
    return ~np.isnan(x[:, np.cumsum(units.sizes) - 1])


def _numbers_or_codes(cells: pd.Series, column: Column) -> tuple[Array, str]:
    """A column as its kind takes it, with NaN for a hole or a new category, and word of those."""
    name, numbers, levels = column["name"], as_numbers(cells, column), column["levels"]
    if levels is None:
        if numbers is None:
            raise ValueError(f"Column {name!r} holds text, but in training it held numbers.")
        return numbers, ""
    codes, is_new = level_codes(cells, column)
    is_amount = column["center"] is not None and not (column["is_category"] or levels[2:])
    if is_amount and numbers is not None:  # where training had 0 and 10, 5 is a half and 20 is 2
        places = (
            (numbers - levels[0]) / np.ptp(np.array(levels, float)) if levels[1:] else 0 * numbers
        )
        return np.where(is_new, places, np.where(codes < 0, np.nan, codes)), ""
    if is_new.any():
        such = f"{cells[is_new].tolist()[0]!r:.40}: {is_new.sum():,} of {len(codes):,}"
        news = f"Column {name!r} has values that training never saw, such as {such}"
        return np.where(codes < 0, np.nan, codes), news
    return np.where(codes < 0, np.nan, codes), ""


def _as_levels(chances: Array, column: Column, is_averaged: bool) -> pd.Series:
    levels, likeliest = pd.Series(column["levels"]), chances.argmax(axis=1)
    if column["is_category"]:
        return pd.Series(pd.Categorical.from_codes(likeliest, levels, column.get("is_ordered")))
    if is_averaged and column["center"] is not None:
        return pd.Series(chances @ levels.to_numpy(float))
    return levels[likeliest].reset_index(drop=True)


def with_cells(X: Any, mask: Array, cells: list[pd.Series], order: Any) -> Any:
    """A copy of a frame or an array with new masked cells.

    `cells` has the rows that have any, and the columns of `X` as `order` arranges them.
    """
    cells = [cells[i] for i in np.argsort(np.arange(len(cells))[order])]
    is_frame, rows = hasattr(X, "iloc"), mask.any(axis=1)
    has_text = any(new.to_numpy().dtype.kind not in "biuf" for new in cells)
    filled = X.copy() if is_frame else X.astype(object if has_text else X.dtype)
    for i in np.flatnonzero(mask.any(axis=0)).tolist():
        new = cells[i][mask[rows, i]]
        if is_frame:
            filled.isetitem(i, with_new_cells(X.iloc[:, i], mask[:, i], new))
        else:
            filled[mask[:, i], i] = new.round() if filled.dtype.kind in "iu" else new
    return filled


def blanked(X: Any, mask: Array) -> Any:
    """A copy of a frame or an array, in which the masked cells are missing."""
    if hasattr(X, "iloc"):
        return X.mask(mask)
    return np.where(mask, np.nan, X if X.dtype.kind in "biuf" else X.astype(object))
