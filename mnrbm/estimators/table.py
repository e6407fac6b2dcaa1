"""A table's columns as visible units and back: standardised numbers, and one-hot categories."""

import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from mnrbm.energy import Array
from mnrbm.engine.batches import dense
from mnrbm.estimators.checks import check_choice
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.units.categorical import TableUnits
from mnrbm.units.gaussian import mean_and_spread
from mnrbm.units.kinds import Column, Kind, named_kinds


def kind_names() -> tuple[str, ...]:
    return "auto", *sorted(named_kinds())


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
        check_choice("visible", visible, kind_names())
    return isinstance(visible, Mapping) or (isinstance(visible, str) and visible != "binary")


def as_table(X: Any) -> Any:
    """A frame as it is, and anything else as an array in which numbers stay numbers."""
    if isinstance(X, list | tuple):
        return pd.DataFrame(X).to_numpy() if np.ndim(X) == 2 else np.array(X)
    return X if hasattr(X, "iloc") else dense(X)


def columns_of(X: Any) -> list[Any]:
    """The columns of a frame or of an array."""
    return [column for _, column in X.items()] if hasattr(X, "iloc") else list(X.T)


def _as_numbers(cells: Any, name: Any) -> Array:
    """A column as floats with NaN for what is missing, or None if it holds text."""
    values = np.asarray(cells)
    if values.dtype.kind not in "biuf":
        values = np.where(pd.isna(cells), np.nan, np.asarray(cells, dtype=object))
        types = set(map(type, values))
        if odd := [t for t in types if not issubclass(t, str | Real | np.bool_)]:
            raise TypeError(
                f"Column {name!r} holds a {odd[0].__name__}, but each argument must be a string or "
                "a number. Convert it, as with astype(str), or leave it out."
            )
        if any(issubclass(t, str) for t in types):
            return None
    if np.isinf(values := values.astype(float)).any():
        raise ValueError(f"Column {name!r} holds infinity. Write NaN for a cell that is missing.")
    return values


def _key(level: Any) -> Any:
    """A fraction is one level whether it comes as float32 or as float64."""
    return (
        float(np.float32(level)) if isinstance(level, float | np.floating) and level % 1 else level
    )


def _describe(cells: Any, name: Any, kind: str, weights: Array) -> Column:
    numbers, is_category = _as_numbers(cells, name), isinstance(cells.dtype, pd.CategoricalDtype)
    if pd.isna(cells).all():
        raise ValueError(f"Column {name!r} has no value in any row. Leave it out.")
    column = {"name": name, "is_category": is_category, "center": None, "scale": None}
    if numbers is not None:
        known = ~np.isnan(numbers)
        mean, spread = mean_and_spread(numbers[known], None if weights is None else weights[known])
        column |= {"center": float(mean), "scale": float(spread) or 1.0}
    has_levels = kind == "auto" or named_kinds()[kind].most_levels
    levels = pd.Series(cells).dropna().drop_duplicates().tolist() if has_levels else []
    if kind == "auto":
        is_measured = numbers is not None and not is_category and len(levels) > 2
        kind = "binary" if len(levels) == 2 else "gaussian" if is_measured else "categorical"
    most = named_kinds()[kind].most_levels
    if len(levels) > most > 0 or (numbers is None and not most):
        fault = f"has {len(levels):,} different values, over {most:,}" if most else "holds text"
        mend = "Leave it out, or give it another kind with "
        raise ArgumentError(
            f"Column {name!r} {fault}, so it cannot be {kind}. {mend}", Argument("visible"), "."
        )
    if not most:
        return column | {"kind": kind, "levels": None}
    levels = sorted(np.array(levels, object), key=lambda level: (isinstance(level, str), level))
    return column | {"kind": kind if levels[1:] else "categorical", "levels": levels}


def describe_columns(X: Any, visible: Any, weights: Array = None) -> list[Column]:
    """What each column of training rows holds, and the kind of unit that it gets."""
    names = X.columns.tolist() if hasattr(X, "iloc") else list(range(X.shape[1]))
    kinds = [visible if isinstance(visible, str) else "auto"] * len(names)
    places = {name: i for i, name in enumerate(names)}
    for key, kind in visible.items() if isinstance(visible, Mapping) else ():
        place = places.get(key, key)
        if not (isinstance(place, Integral) and -len(names) <= int(place) < len(names)):
            raise ArgumentError(Argument("visible"), f" names the column {key!r}, which X lacks.")
        kinds[int(place)] = kind
    return [_describe(*column, weights) for column in zip(columns_of(X), names, kinds, strict=True)]


def size_of(column: Column) -> int:
    return kind_of(column).size(column)


def unit_names(columns: list[Column], names: Any) -> list[str]:
    """A name for each visible unit: its column's, with its level if it stands for one."""
    return [
        f"{name}{level}"
        for name, column in zip(names, columns, strict=True)
        for level in [f" = {v}" for v in (column["levels"] or ())][-size_of(column) :] or [""]
    ]


def units_for(columns: list[Column]) -> TableUnits:
    return TableUnits([column["kind"] for column in columns], [*map(size_of, columns)])


def binary_units(width: int) -> TableUnits:
    """The default units, as a table of binary columns."""
    return TableUnits(["binary"] * width, [1] * width)


def known_cells(x: Array, units: TableUnits) -> Array:
    """A mask of rows × columns, from visible states with NaN for what is missing."""
    return ~np.isnan(x[:, np.cumsum(units.sizes) - 1])


def log_scales(columns: list[Column]) -> Array:
    """For each column, what a log-density of its units exceeds one in the user's terms by."""
    return np.array([kind_of(column).log_scale(column) for column in columns])


def level_codes(cells: Any, column: Column) -> tuple[Array, Array]:
    """Each cell's place among the column's levels or -1, and a mask of those that are new."""
    places = {_key(level): place for place, level in enumerate(column["levels"])}
    found, values = pd.factorize(np.asarray(cells, dtype=object))
    codes = np.array([*(places.get(_key(value), -1) for value in values), -1])[found]
    return codes, (codes < 0) & (found >= 0)


def _numbers_or_codes(cells: Any, column: Column) -> Array:
    """A column as its kind takes it, with NaN for a missing cell or a new category."""
    name, numbers = column["name"], _as_numbers(cells, column["name"])
    if column["levels"] is None:
        if numbers is None:
            raise ValueError(f"Column {name!r} holds text, but in training it held numbers.")
        return numbers
    codes, is_new = level_codes(cells, column)
    if is_new.any():
        example = np.asarray(cells, dtype=object)[is_new][0]
        warnings.warn(
            f"Column {name!r} has values that training never saw, such as {example!r:.40}. "
            f"The machine takes them as missing: {is_new.sum():,} of {len(codes):,}.",
            stacklevel=3,
        )
    return np.where(codes < 0, np.nan, codes)


def encode(X: Any, columns: list[Column]) -> Array:
    """Rows as visible states. Each unit of a missing cell, or of a new category, is NaN."""
    dtype = np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
    states, start = np.empty((len(X), sum(map(size_of, columns))), dtype, order="F"), 0
    for cells, column in zip(columns_of(X), columns, strict=True):
        block = states[:, start : (start := start + size_of(column))]
        numbers = _numbers_or_codes(cells, column)
        block[:] = kind_of(column).encode(numbers, column)
        block[np.isnan(numbers)] = np.nan
    return np.ascontiguousarray(states)


def decode(means: Array, columns: list[Column], expected: bool = False) -> list[Array]:
    """Each column in the user's terms: the likeliest level, or the `expected` number."""
    cells = []
    ends = np.cumsum([*map(size_of, columns)])[:-1]
    for block, column in zip(np.split(means, ends, axis=1), columns, strict=True):
        decoded = kind_of(column).decode(block, column)
        if column["levels"] is not None:
            levels = pd.Series(column["levels"]).to_numpy()
            is_averaged = expected and column["center"] is not None and not column["is_category"]
            decoded = decoded @ levels if is_averaged else levels[decoded.argmax(axis=1)]
        cells.append(decoded)
    return cells


def as_frame(cells: list[Array], columns: list[Column]) -> pd.DataFrame:
    typed = (
        pd.Categorical(values, column["levels"])
        if column["is_category"] and column["levels"]
        else values
        for values, column in zip(cells, columns, strict=True)
    )
    return pd.DataFrame(dict(enumerate(typed)))


def with_cells(X: Any, mask: Array, cells: list[Array]) -> Any:
    """A copy of a frame or an array, in which the masked cells are these new ones."""
    if not hasattr(X, "iloc"):
        has_text = X.dtype.kind not in "biuf" or any(new.dtype == object for new in cells)
        filled = X.astype(object if has_text else X.dtype if X.dtype.kind == "f" else float)
        for i, new in enumerate(cells):
            filled[mask[:, i], i] = new[mask[:, i]]
        return filled
    filled = X.copy()
    for i in np.flatnonzero(mask.any(axis=0)).tolist():
        old = X.iloc[:, i]
        merged = pd.Series(
            np.where(mask[:, i], cells[i].astype(object), old.to_numpy(object)), X.index
        )
        if isinstance(old.dtype, pd.CategoricalDtype):
            levels = dict.fromkeys([*old.cat.categories, *merged.dropna()])
            merged = merged.astype(pd.CategoricalDtype([*levels], old.cat.ordered))
        filled.isetitem(i, merged.infer_objects())
    return filled


def offset_of(units: TableUnits, mean: Array) -> Array:
    """What centring subtracts: the mean, but nothing from a column whose variance is learnt."""
    offset = mean.copy()
    for places, part in units.parts.values():
        if len(part.variance):
            offset[places] = 0
    return offset
