"""Which of a table's columns are features, which are labels, and which are neither."""

import re
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from math import isqrt
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from mnrbm.io.choices import Choices
from mnrbm.io.dates import are_durations, date_formats
from mnrbm.io.errors import BLANK, Argument, ArgumentError, doubt
from mnrbm.io.marks import NO_DATE, is_number, is_word, to_numbers
from mnrbm.io.rows import normalise_text

LABEL_NAMES = {"label", "labels", "class", "target", "digit", "category"}
INDEX_NAMES = {"id", "index", "idx", "row", "no.", "#"}
ID_NAME = re.compile(r"(?i:(^|[\W_])id($|[\W_]))|[a-z]I[dD]$")
COUNTER_NAME = re.compile(r"(?i)(^|[\W_])(no|nr|num|number|index|row)$")  # or else a measurement
UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?)?")
AMOUNT = re.compile(NO_DATE + r"[-+(<>]?[$€£¥]? ?-?[\d.,]*\d ?([^\d_.-]{1,5})?")  # $5, 3 kg
ENOUGH = 5  # rows, below which any pattern may be chance


def listing(names: Sequence[Any]) -> str:
    shown = ", ".join(f"{name!r:.40}" for name in names[:8])
    return shown + (f" and {len(names) - 8:,} more" if names[8:] else "")


@dataclass
class Table:
    """Columns of numbers, or of numbers and text, and the row of the source that each row is."""

    columns: list[np.ndarray]
    names: list[str] | None
    lines: Sequence[int]
    typed: Callable[[int], list[Any]]  # gives a column as it was written
    lengths: Sequence[int] = ()  # the cells that each row has, if some may have too few
    declared: Collection[int] = ()  # the columns that the source says are categories
    is_label_last: bool = False  # whether the format keeps its label there, as ARFF does
    empty: Collection[int] = ()  # the lines among its rows that hold no data

    def key(self, column: int) -> str | int:
        """What a user calls a column: its name, or else its position."""
        return (self.names and self.names[column]) or column

    def place(self, row: int, column: int) -> str:
        name = f" ({self.names[column]!r})" if self.names else ""
        return f"row {self.lines[row]}, column {column + 1}{name}"

    @cached_property
    def _by_name(self) -> dict[tuple[str, bool], list[int]]:
        found: dict[tuple[str, bool], list[int]] = {}
        for i, name in enumerate(self.names or ()):
            for key in (name, False), (name.casefold(), True):
                found.setdefault(key, []).append(i)
        return found

    def named(self, name: str) -> list[int]:
        """The column of this name, or failing that of this name in another case, if any."""
        found = self._by_name.get((name, False)) or self._by_name.get((name.casefold(), True), [])
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}. Rename all but one.")
        return found

    def find(self, wanted: Any) -> list[int]:
        """The columns that a name, a position, a range such as "-3:" or a list of those means."""
        if wanted is None or wanted is False:
            return []
        if not isinstance(wanted, str | Integral):
            return list(dict.fromkeys(i for item in wanted for i in self.find(item)))
        text, width = normalise_text(str(wanted)), len(self.columns)
        is_position = re.fullmatch(r"-?\d+", text) and -width <= int(text) < width
        if (isinstance(wanted, str) or not is_position) and self.named(text):
            return self.named(text)
        if is_position:
            return [int(text) % width]
        if ends := re.fullmatch(r"(-?\d+)?:(-?\d+)?", text):
            return list(range(width)[int(ends[1] or 0) : int(ends[2] or width)])
        if "," in text:
            return self.find(text.split(","))
        known = f"The columns are {listing(self.names)}" if self.names else "There is no header"
        raise ValueError(f"no column is {wanted!r}. {known}; positions run from 0 to {width - 1}.")


def choose_columns(table: Table, choices: Choices) -> tuple[list[int], list[int], dict[int, str]]:
    """The columns of features, those of labels, and for each other one why it is left out."""
    like, every, unasked = choices.like, range(len(table.columns)), choices.columns is None
    ignored, asked, labels = map(table.find, (choices.ignore, choices.columns, choices.label))
    if choices.label is None and table.names:
        labels = _declared_label(table, like, {*ignored, *asked})
    seek_label = choices.label is None and not labels
    free = sorted(set(every if unasked else asked) - {*ignored, *labels})
    reasons = dict.fromkeys(set(every) - set(free), "as asked")

    if table.names and like.get("feature_names"):
        features = _match(like, table, free)
        reasons |= dict.fromkeys(free, "the model does not use it")
    elif like and not table.names and (roles := _roles_like(table, free, like, seek_label)):
        features, found = ([i for i, r in zip(free, roles, strict=True) if r == k] for k in "xy")
        labels, reasons = labels or found, reasons | dict.fromkeys(free, "as in training")
    else:
        if unasked and len(free) != like.get("source_features"):
            reasons |= _identifiers(table, free)
        features = [i for i in free if i not in reasons]
        if seek_label:
            labels = _unnamed_label(table, features if unasked else sorted({*every} - {*ignored}))
            features = [i for i in features if i not in labels]
        if seek_label and unasked and not labels and len(features) != like.get("n_features"):
            _refuse_image_and_label(len(features))
    if not features:
        fates = [(table.key(i), reasons.get(i, "")) for i in every if i not in labels]
        causes = [f"{key!r} is left out ({why})" for key, why in fates[:3]]
        causes += [f"{listing([*map(table.key, labels)])} is the label"] if labels else []
        fault = f"it has no columns of features: {', '.join(causes)}. If its cells are not yet"
        ways = " apart, give ", Argument("separator", BLANK), ". To keep every column, give"
        raise ArgumentError(fault, *ways, columns=":")
    return features, labels, {i: reasons[i] for i in sorted(reasons.keys() - {*features, *labels})}


def usual_labels(table: Table) -> list[int]:
    """The columns that are the label when no argument chooses any, and nothing is in doubt."""
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        return choose_columns(table, Choices(None, {}, None))[1]
    return []


def _declared_label(table: Table, like: dict[str, Any], taken: set[int]) -> list[int]:
    """The label by its format's rule, or else by its name."""
    last = len(table.columns) - 1
    is_free = last not in taken or len(taken) == len(table.columns)
    if table.is_label_last and last in table.declared and is_free and not like:
        return [last]
    return _named_label(table, like, taken)


def _named_label(table: Table, like: dict[str, Any], taken: set[int]) -> list[int]:
    if found := [i for name in np.ravel(like.get("label") or []) for i in table.named(str(name))]:
        return found
    taken = taken if len(taken) < len(table.columns) else set()
    folded = {name.casefold() for i, name in enumerate(table.names or ()) if i not in taken}
    folded -= {name.casefold() for name in like.get("feature_names") or ()}
    # Beside an x, y is a coordinate.
    names = folded & {"label"} or folded & LABEL_NAMES or folded & {"" if "x" in folded else "y"}
    if len(names) > 1:
        raise ArgumentError(f"{listing(sorted(names))} could each be the label. Give", label=BLANK)
    return [i for name in names - {""} for i in table.named(name)]


def _unnamed_label(table: Table, free: list[int]) -> list[int]:
    """The only column of words, if it is the first or the last."""
    if not free:
        return []
    words = [i for i in free if _is_words(table.columns[i]) and not _is_times(table.columns[i])]
    if table.names:  # amounts such as 5% are measurements
        words = [i for i in words if not _has_amounts(table.columns[i])]
    else:  # pandas has parsed the words True and False
        words = words or [i for i in free if table.columns[i].dtype == bool]
    ends = [free[-1]] if table.is_label_last else [free[0], free[-1]]
    return words if len(words) == 1 and words[0] in ends else []


def _refuse_image_and_label(n: int) -> None:
    if n > 64 and isqrt(n - 1) ** 2 == n - 1:
        ends = Argument("label", 0), " for the first, ", Argument("label", -1), " for the last, or"
        fault = f"its {n} columns look like an image and a label. Give "
        raise ArgumentError(fault, *ends, label=False)


def _has_amounts(column: np.ndarray) -> bool:
    return any(AMOUNT.fullmatch(str(cell)) for cell in column)


def _is_times(column: np.ndarray) -> bool:
    words = [*filter(is_word, column)]
    return are_durations(words) or bool(date_formats(words))


def _is_words(column: np.ndarray) -> bool:
    cells = set(column) if column.dtype == object else ()
    return any(map(is_word, cells)) and not any(map(is_number, cells))


def _match(like: dict[str, Any], table: Table, free: list[int]) -> list[int]:
    """The columns that hold the training table's features, in its order."""
    wanted = like["feature_names"]
    if wanted == [str(table.key(i)) for i in free]:  # even if some names are alike
        return free
    if missing := [name for name in wanted if not table.named(name)]:
        fault = f"it lacks columns that the training table had: {listing(missing)}."
        raise ValueError(f"{fault} Its header is {listing(table.names or [])}.")
    # More of a numbered series, such as pixel64 after pixel63, make a table of another width.
    series = {re.sub(r"\d+", "0", name.casefold()) for name in wanted}
    known = {str(name).casefold() for name in (*wanted, *like.get("left_out", ()))}
    others = [n for n in map(table.key, free) if isinstance(n, str) and n.casefold() not in known]
    if more := [name for name in others if re.sub(r"\d+", "0", name.casefold()) in series]:
        fault = f"the training table lacked {listing(more)}. To leave that out, give"
        raise ArgumentError(fault, ignore=BLANK)
    return [table.named(name)[0] for name in wanted]


def share_among(column: np.ndarray, classes: list[Any]) -> float:
    """The fraction of a column's cells that are one of these classes, as text or as a number."""
    known = np.array([*classes, ""], object)
    if column.dtype == bool:
        column, known = column.astype(str), np.char.title(known.astype(str))
    numbers = np.isin(to_numbers(column), to_numbers(known))
    return float(np.mean(numbers | pd.Index(column, object).isin(known)))


def _roles_like(table: Table, free: list[int], like: dict[str, Any], labelled: bool) -> str:
    """Lay out columns without names as in training: x a feature, y a label, - left out."""
    n, at, classes = like["source_features"], like["label_position"], like.get("classes")
    roles = like.get("roles") or ("x" * n if at is None else "x" * at + "y" + "x" * (n - at))
    for dropped in ("", "-") * labelled + ("y", "y-"):
        if len(layout := "".join(role for role in roles if role not in dropped)) != len(free):
            continue
        if classes and labelled and roles.count("y") == 1:
            place = layout.index("y") if "y" in layout else min(at, len(free) - 1)
            share = share_among(table.columns[free[place]], classes)
            if "y" in layout and share < 0.5:
                continue
            chance = max(like.get("feature_in_classes", 1), 0.2) ** len(table.lines)
            if "y" not in layout and "-" not in layout and share == 1 and chance < 1e-3:
                fault = f"column {free[place] + 1} holds labels, so a feature is missing."
                raise ArgumentError(f"{fault} If not, give", label=False)
        for i, role in zip(free, layout, strict=True):
            if role == "x" and _numbering(table.columns[i]) == "counts":
                doubt(f"Column {i + 1} counts the rows. If it is no feature, give", ignore=i)
        return layout
    return ""


def _numbering(column: np.ndarray) -> str:
    """How a column tells all rows apart, if it does: as "words", or by whole numbers."""
    n = len(column)
    if len(pd.unique(column[:20])) < min(n, 20) or len(pd.unique(column)) < n:
        return ""
    if column.dtype == object and any(map(is_word, column)):
        return "" if _has_amounts(column) or _is_times(column) else "words"
    values = to_numbers(column).astype(float)  # NaN for a hole, or a number with other marks
    if (values != np.rint(values)).any() or values.min() < 0:
        return ""
    if values.min() <= 1 and np.ptp(values) == n - 1 and n >= ENOUGH:
        return "counts"
    if (np.diff(values) > 0).all() and (np.ptp(values) == n - 1 or n >= 2 * ENOUGH):
        return "rises"
    # Measurements in so narrow a range would have given several pairs of equal values.
    return "packed" if n**2 > 10 * (np.ptp(values) + 1) else "scattered"


def _identifiers(table: Table, free: list[int]) -> dict[int, str]:
    """The columns that only tell rows apart. Where their values alone say so, it warns."""
    n_unnamed, found = len(list(takewhile(UNNAMED.fullmatch, table.names or ()))), {}
    for i in free:
        column, name, key = table.columns[i], table.names[i] if table.names else "", table.key(i)
        kind, is_id = _numbering(column), name.casefold() in INDEX_NAMES or ID_NAME.search(name)
        is_counter = kind in ("counts", "rises") and COUNTER_NAME.search(name)
        if not name and column.dtype == object and not any(column != ""):
            found[i] = "it is empty"
        elif i < n_unnamed or (kind and is_id) or is_counter:
            found[i] = "it names the rows"
        elif len(column) < ENOUGH or len(free) == 1:
            continue
        elif kind in ("counts", "words"):
            found[i] = "it counts the rows" if kind == "counts" else "it names the rows"
            doubt(f"Column {key!r} is left out, as {found[i]}. To keep it, give", columns=":")
        elif kind in ("rises", "packed") or ID_NAME.search(name):
            doubt(f"Column {key!r} may be an identifier. To leave it out, give", ignore=key)
    return found
