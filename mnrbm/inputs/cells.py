"""One column of a table: what it holds, and its cells as numbers or codes and back."""

import datetime
import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from mnrbm.energy import Array
from mnrbm.io.dates import are_durations, as_dates, date_formats, has_zone
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.units.columns import mean_and_spread, spike_of
from mnrbm.units.kinds import Column, named_kinds

EPOCH = pd.Timestamp(0)
STEPS = 86_400, 60, 1, 1e-6  # in seconds: the steps in which times are counted
LEAST_SURPRISE = 10.0  # of a new category, in nats: as if one row in 22,000 had it
TIMES = {"datetime64", "datetime", "date", "timedelta64", "timedelta"}


def describe(cells: pd.Series, name: Any, kind: str, weights: Array) -> Column:
    """What a column of training rows holds, and the kind of unit that it gets."""
    is_category, is_known = isinstance(cells.dtype, pd.CategoricalDtype), cells.notna().to_numpy()
    if not is_known.any():
        raise ValueError(f"Column {name!r} has no value in any row. Leave it out.")
    weights = (np.ones(len(cells)) if weights is None else weights)[is_known]
    column: Column = {"name": name, "is_category": is_category, "center": None, "scale": None}
    if not is_category and (time := _describe_time(cells[is_known], name)):
        column["time"] = time
    if (numbers := as_numbers(cells[is_known], column)) is not None:
        mean, spread = mean_and_spread(numbers, weights)
        column |= {"center": float(mean), "scale": float(spread) or 1.0}
        column["is_integer"] = pd.api.types.is_integer_dtype(cells.dtype)
    levels = cells.cat.categories.tolist() if is_category else cells.dropna().unique().tolist()
    is_measured = numbers is not None and not is_category and len(levels) > 2
    is_plain = kind == "gaussian"
    if kind == "auto" and is_measured:
        kind = "gaussian" if spike_of(numbers, weights) is None else "heaped"
    elif kind == "auto":
        kind = "binary" if len(levels) == 2 else "categorical"
    most = named_kinds()[kind].most_levels
    if len(levels) > most > 0 or (numbers is None and not most):
        fault = f"has {len(levels):,} different values, over {most:,}" if most else "holds text"
        mend = "Leave it out, or give it another kind with "
        raise ArgumentError(
            f"Column {name!r} {fault}, so it cannot be {kind}. {mend}", Argument("visible"), "."
        )
    if not most:
        notes = (
            named_kinds()[kind].describe(numbers, weights) if is_measured and not is_plain else {}
        )
        return column | {"kind": kind, "levels": None} | notes
    if column.pop("time", None):
        column |= {"center": None, "scale": None}
    if not is_category:
        levels = sorted(levels, key=lambda level: (isinstance(level, str), level))
    return column | {
        "kind": kind if levels[1:] else "categorical",
        "levels": levels,
        "is_ordered": is_category and bool(cells.cat.ordered),
        "surprise": max(LEAST_SURPRISE, math.log(weights.sum()) + 1),
    }


def _describe_time(known: pd.Series, name: Any) -> dict[str, Any] | None:
    """How a column of dates or durations is written, and its step. None for any other."""
    holds, formats = pd.api.types.infer_dtype(known), []
    if holds == "string" and len(formats := date_formats(known.unique())) > 1:
        raise ValueError(
            f"Column {name!r} has dates such as {known.iloc[0]!r}, whose day may come first or "
            "second. Write them as 2020-12-31, or convert them with pandas.to_datetime."
        )
    if holds == "string" and are_durations(known.unique()):
        holds, formats = "timedelta", ["text"]
    if not formats and holds not in TIMES:
        return None
    example = (
        pd.Timestamp(max(known, key=len)) if formats and has_zone(formats[0]) else known.iloc[0]
    )
    zone = getattr(example, "tzinfo", None)
    time = {"holds": holds, "format": formats[0] if formats else None, "zone": zone and str(zone)}
    seconds = _seconds(known, time)
    return time | {"step": next(step for step in STEPS if step < 1 or not (seconds % step).any())}


def _seconds(cells: pd.Series, time: dict[str, Any]) -> Array:
    """Durations, or dates as the time on their own clock since 1970."""
    if time["holds"].startswith("timedelta"):
        return pd.to_timedelta(cells).dt.total_seconds().to_numpy()
    dates = as_dates(cells, time["format"]).dt.tz_convert(time["zone"]).dt.tz_localize(None)
    return (dates.dt.as_unit("us") - EPOCH.as_unit("us")).dt.total_seconds().to_numpy()


def as_times(numbers: Array, time: dict[str, Any]) -> pd.Series:
    """Undo `as_numbers`, to the nearest step."""
    micros = np.rint(numbers).astype(np.int64) * round(time["step"] * 1e6)
    if time["holds"].startswith("timedelta"):
        spans = pd.Series(micros.astype("timedelta64[us]"))
        return spans.map(str).str.removeprefix("0 days ") if time["format"] else spans
    dates = pd.Series(micros.astype("datetime64[us]"))
    if time["format"]:
        return dates.dt.strftime(time["format"])
    if time["zone"]:
        return dates.dt.tz_localize(time["zone"], ambiguous=False, nonexistent="shift_forward")
    return dates.dt.date if time["holds"] == "date" else dates


def as_numbers(cells: pd.Series, column: Column) -> Array:
    """A column as floats with NaN for what is missing, or None if it holds anything else."""
    name = column["name"]
    if time := column.get("time"):
        try:
            return _seconds(cells, time) / time["step"]
        except (ValueError, TypeError) as error:
            raise ValueError(f"Column {name!r} held times in training, but: {error}") from None
    values = np.asarray(cells)
    if values.dtype.kind not in "biuf":
        values = np.where(cells.isna(), np.nan, np.asarray(cells, dtype=object))
        types = set(map(type, values))
        levels = str | pd.Interval | datetime.date | datetime.timedelta
        if odd := [t for t in types if not issubclass(t, levels | Real | np.bool_)]:
            raise TypeError(
                f"Column {name!r} holds a {odd[0].__name__}, but each argument must be a string or "
                "a number. Convert it, as with astype(str), or leave it out."
            )
        if any(issubclass(t, levels) for t in types):
            return None
    if np.isinf(values := values.astype(float)).any():
        raise ValueError(f"Column {name!r} holds infinity. Write NaN for a cell that is missing.")
    return values


def level_codes(cells: pd.Series, column: Column) -> tuple[Array, Array]:
    """Each cell's place among the column's levels or -1, and a mask of those that are new."""
    places = {level: place for place, level in enumerate(column["levels"])}
    # Failing an exact match, a fraction is the level that float32 cannot tell it from.
    rough = {np.float32(level): places[level] for level in places if _is_fraction(level)}
    found, values = pd.factorize(np.asarray(cells, dtype=object))
    codes = [
        places.get(value, rough.get(np.float32(value), -1) if _is_fraction(value) else -1)
        for value in values
    ]
    of_cells = np.array([*codes, -1])[found]
    return of_cells, (of_cells < 0) & (found >= 0)


def _is_fraction(value: Any) -> bool:
    return isinstance(value, float | np.floating) and bool(value % 1)


def with_new_cells(old: pd.Series, mask: Array, new: pd.Series) -> pd.Series:
    """A copy in which only the masked cells have changed. It keeps its type if they fit that."""
    if isinstance(old.dtype, pd.CategoricalDtype):
        old = old.cat.add_categories([v for v in new.unique() if v not in old.cat.categories])
    elif pd.api.types.is_integer_dtype(old.dtype) and new.dtype.kind == "f":
        new = new.round()
    filled = old.copy()
    try:
        filled[mask] = new.astype(old.dtype).array
    except (TypeError, ValueError):  # such as words, for a column that held only NaN
        filled = old.astype(object)
        filled[mask] = new.astype(object).array
    return filled
