"""Turn a table's cells into rows of features and their labels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from mnrbm.io.choices import Choices
from mnrbm.io.columns import (
    AMOUNT,
    ENOUGH,
    Table,
    choose_columns,
    listing,
    share_among,
    usual_labels,
)
from mnrbm.io.errors import Argument, ArgumentError, doubt
from mnrbm.io.limits import check_table
from mnrbm.io.marks import MISSING, Style, find_style, is_number, is_word, to_numbers, without_unit
from mnrbm.io.rows import Cells, Rows, is_one_hot, is_target, normalise_text, spelled_twice
from mnrbm.io.totals import without_totals

MOST_CLASSES = 1000  # that a preparation lists
NO_NUMBER = MISSING - {"inf", "-inf"}
NO_WORD = NO_NUMBER - {"none", "-"}  # which may well be categories
TRUTHS = {"true": True, "false": False}


def read_frame(frame: pd.DataFrame, choices: Choices, is_label_last: bool = False) -> Rows:
    """Read a data frame. Its index is no column, and its categories stay words."""
    check_table(*frame.shape)
    if frame.empty:
        raise ValueError("it has no rows of numbers.")
    has_names = not isinstance(frame.columns, pd.RangeIndex)
    parts = [part for _, column in frame.items() for part in _spread(column)]
    names = [as_text(part.name) for part in parts] if has_names else None
    declared = {i for i, part in enumerate(parts) if part.dtype == "category"}
    declared |= columns_of_codes(
        [part.tolist() if part.dtype.kind == "O" else [0] for part in parts]
    )
    columns = [
        part.to_numpy() if _is_plain(part.dtype) else as_cells(part.tolist()) for part in parts
    ]
    table = Table(columns, names, range(1, len(frame) + 1), lambda i: parts[i].tolist())
    return read_table_cells(replace(table, declared=declared, is_label_last=is_label_last), choices)


def columns_of_codes(columns: Sequence[Sequence[Any]]) -> set[int]:
    """The places of the columns whose digits are stored as text on purpose, as postcodes are.

    A leading 0 shows the purpose, and so do numbers that are stored as numbers in other columns.
    """
    has_numbers = any(isinstance(cell, Real) and cell == cell for own in columns for cell in own)

    def holds_codes(cells: Sequence[Any]) -> bool:
        codes = [cell for cell in cells if isinstance(cell, str) and cell.strip().isdigit()]
        if not codes or any(re.match(r"0\d", code) for code in codes):
            return bool(codes)
        return has_numbers and len(codes) == sum(
            as_text(c).casefold() not in MISSING for c in cells
        )

    return {i for i, cells in enumerate(columns) if holds_codes(cells)}


def _spread(column: pd.Series) -> list[pd.Series]:
    """A column of lists, such as embeddings, as one column for each place in them."""
    holders = list | tuple | np.ndarray | dict
    if column.dtype != object or not any(isinstance(cell, holders) for cell in column):
        return [column]
    if len(shapes := {np.shape(cell) for cell in column}) > 1 or len(shapes.pop()) != 1:
        raise ValueError(f"column {column.name!r} holds records, or lists of unequal length.")
    check_table(len(column), len(column.iloc[0]))
    return [part.rename(f"{column.name}[{i}]") for i, part in pd.DataFrame([*column]).items()]


def as_text(cell: Any) -> str:
    """A cell as it would be typed. A missing one is empty."""
    if not isinstance(cell, str):
        cell = cell.decode() if isinstance(cell, bytes) else "" if pd.isna(cell) is True else cell
    return normalise_text(str(cell))


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def as_cells(cells: Sequence[Any]) -> np.ndarray:
    """A column of numbers and clean text. One of nothing but True, False and holes has truths."""
    cells = [c if isinstance(c, Real | Decimal) and c == c else as_text(c) for c in cells]
    if {c.casefold() for c in cells if isinstance(c, str)} <= NO_NUMBER | TRUTHS.keys():
        cells = [TRUTHS.get(c.casefold(), c) if isinstance(c, str) else c for c in cells]
    cells = without_unit(cells)
    return np.array(cells, bool if set(map(type, cells)) == {bool} else object)


def width_of(names: list[str] | None, first_rows: Sequence[Any]) -> int:
    """The columns of a table, as its names or else its first rows show."""
    if not (lengths := [*map(len, first_rows)]):
        raise ValueError("it has no rows of numbers.")
    return len(names) if names else max(lengths[0], max(sorted(set(lengths)), key=lengths.count))


def check_width(line: int, length: int, width: int) -> None:
    if length > width:
        raise ValueError(f"row {line} has {length} cells, but {width} are expected.")


def read_table_cells(table: Table, choices: Choices, settled: str = "") -> Rows:
    """Choose a table's columns, and read them. `settled` is a decimal mark that was seen."""
    table = without_totals(table)
    (features, labels, left_out), like = choose_columns(table, choices), choices.like
    label_type = choices.label_type or like.get("label_type")
    texts = _as_typed(table, labels[0]) if labels else []
    awaited = bool(like) and not any(texts)  # these rows wait for a prediction
    if len(labels) == 1 and not label_type and is_target(without_unit(texts)):
        label_type = "float"
    numeric = labels if len(labels) > 1 or label_type == "float" else []
    style = find_style((table.columns[i] for i in features + numeric), choices, settled)
    holes = choices.hole_words()
    text = like.get("text", []) if like else _text_columns(table, features, choices.categories)
    X, keys = (
        _features(table, features, text, style, bool(labels), holes),
        [*map(table.key, labels)],
    )

    if awaited or not labels:
        y = None
    elif not numeric:
        y = _classes(table, labels[0], texts)
    elif (y := _numbers(table, labels, style, has_label=True)).shape[1] == 1:
        y = y[:, 0]
    elif label_type != "float" and is_one_hot(y):
        names = like["label"] if isinstance(like.get("label"), list) else table.names and keys
        y = np.array(names or range(len(keys)))[y.argmax(axis=1)]

    at = sum(i < labels[0] for i in features) if labels else None
    roles = dict.fromkeys(features, "x") | dict.fromkeys(labels, "y")
    decisions: dict[str, Any] = {
        "decimal": style[0],
        "thousands": style[1],
        "label": keys[0] if len(keys) == 1 else keys or None,
        "left_out": {table.key(i): why for i, why in left_out.items()},
    }
    layout = decisions | {
        "feature_names": table.names and [table.names[i] for i in features],
        "label": table.names and decisions["label"],
        "label_position": at,
        "label_type": label_type,
        "text": text,
        **({} if holes is None else {"missing": holes}),
        "left_out": [*decisions["left_out"]],
        "roles": "".join(roles.get(i, "-") for i in range(len(table.columns))),
    }
    classes = sorted(set(y.tolist())) if y is not None and y.dtype.kind == "U" else []
    if 0 < len(classes) <= MOST_CLASSES:
        beside = table.columns[features[min(at or 0, len(features) - 1)]]
        layout |= {"classes": classes, "feature_in_classes": share_among(beside, classes)}
    cells = None
    if choices.keep_cells:
        cells = Cells(table.names, _all_as_typed(table), features, usual_labels(table))
    numbers = _row_numbers(table)
    return Rows(X, y, layout=layout, decisions=decisions, cells=cells, numbers=numbers)


def _row_numbers(table: Table) -> list[int] | None:
    """Each row's number from 1, if they share the table with empty rows."""
    skipped = np.searchsorted(sorted(table.empty), table.lines)
    return (np.arange(1, len(skipped) + 1) + skipped).tolist() if skipped.any() else None


def _all_as_typed(table: Table) -> np.ndarray:
    columns = map(table.typed, range(len(table.columns)))
    return np.array(
        [[c if isinstance(c, str) else as_text(c) for c in own] for own in columns], object
    ).T


def _as_typed(table: Table, column: int) -> list[str]:
    texts = [*map(as_text, table.typed(column))]  # 007 is not 7
    check_table(len(texts), max(map(len, texts)) // 2)  # NumPy pads all to the longest
    return texts


def _classes(table: Table, column: int, texts: list[str]) -> np.ndarray:
    for row, label in enumerate(texts):
        if not label or "\n" in label:
            fault = "opens a quote that runs on. Close it" if label else "is empty"
            raise ValueError(f"{table.place(row, column)}: the label {fault}.")
    _warn_of_one_hot(table, column)
    return np.array(texts)


def _text_columns(table: Table, features: list[int], asked: Any) -> list[int]:
    """The places among the features of those `asked` for or mostly words. Fewer words are slips.

    A few amounts, such as 1st and 2nd, are categories. Many are numbers with a unit attached.
    """

    def is_text(column: np.ndarray) -> bool:
        words = [*filter(is_word, column)] if column.dtype == object else []
        are_amounts = len({*filter(AMOUNT.fullmatch, words)}) > 10
        return bool(words) and len(words) > sum(map(is_number, column)) and not are_amounts

    named = {*table.find(asked), *table.declared}
    return [at for at, i in enumerate(features) if i in named or is_text(table.columns[i])]


def _features(
    table: Table, features: list[int], text: list[int], style: Style, has_label: bool, holes: Any
) -> np.ndarray:
    """Floats, or objects if some columns are text. A missing cell is NaN."""
    numeric = sorted(set(range(len(features))) - set(text))
    for i in (features[at] for at in numeric if holes):
        table.columns[i] = _without_words(table.columns[i], holes)
    numbers = _numbers(table, [features[at] for at in numeric], style, has_label, may_lack=True)
    if len(short := np.flatnonzero(np.array(table.lengths) <= max(features))):
        raise ValueError(  # and there is no telling which of its cells are gone
            f"row {table.lines[short[0]]} ends after {table.lengths[short[0]]} of "
            f"{len(table.columns)} cells. Write NA for each that is missing, or remove the row."
        )
    if not text:
        return numbers
    X = np.empty((len(table.lines), len(features)), object)
    X[:, numeric] = numbers
    for at in text:
        words = _as_typed(table, features[at])
        is_open = holes is None and features[at] not in table.declared
        gone = {
            w
            for w in set(words)
            if w in ("", *(holes or ())) or is_open and w.casefold() in NO_WORD
        }
        X[:, at] = [np.nan if word in gone else word for word in words]
        if is_open and "NA" in gone and all(re.fullmatch("[A-Z]{2}|", word) for word in set(words)):
            fault = f"In column {table.key(features[at])!r}, NA is taken for a missing cell."
            doubt(f"{fault} If it is a code like the others, give", missing="")
        if pair := spelled_twice(c for c in dict.fromkeys(X[:, at]) if isinstance(c, str)):
            doubt(f"In column {table.key(features[at])!r}, {pair} count as two categories.")
    return X


def _without_words(column: np.ndarray, words: list[str]) -> np.ndarray:
    """A column in which each cell that is one of these words, or numbers, is empty."""
    numbers = to_numbers(np.array(words, object))
    is_hole = pd.Index(column, object).isin([*words, *numbers[~np.isnan(numbers)]])
    return np.where(is_hole, "", column.astype(object)) if is_hole.any() else column


def _numbers(
    table: Table, columns: list[int], style: Style, has_label: bool, may_lack: bool = False
) -> np.ndarray:
    X = np.array([to_numbers(table.columns[i], style) for i in columns], dtype=float)
    X = X.reshape(len(columns), len(table.lines)).T
    is_sound = np.isfinite(X)
    for at in np.flatnonzero(~is_sound.all(axis=0)).tolist() if may_lack else ():
        rows = np.flatnonzero(np.isnan(X[:, at]))
        is_sound[rows, at] = [
            as_text(c).casefold() in NO_NUMBER for c in table.columns[columns[at]][rows]
        ]
    if is_sound.all():
        return np.ascontiguousarray(X)
    row, at = divmod(int(is_sound.argmin()), len(columns))
    column, key = table.columns[columns[at]], table.key(columns[at])
    place, cell = table.place(row, columns[at]), as_text(column[row])
    cells = [as_text(table.columns[i][row]) for i in columns]
    is_prose = cells[1:] and any(map(is_word, cells)) and not any(map(is_number, cells))
    if is_prose and np.isfinite(X).all(axis=1).any():  # the row is at fault, and no column
        fault = f"row {table.lines[row]} has no numbers: {listing([*filter(None, cells)])}."
        raise ValueError(f"{fault} If it is units, a note or a heading, remove it.")
    if not cell:
        raise ValueError(f"{place}: the cell is empty. Fill it, or remove the row.")
    fault = f"{place}: {cell[:40]!r} is not a number"
    if is_number(cell):
        mark = Argument("decimal", style[0])
        raise ArgumentError(f"{fault} with ", mark, ". Write all in one way.")
    as_words = (", read the column as words with ", Argument("categories", key), ",") * may_lack
    mends = f"{fault}. Correct it", *as_words, " or leave the column out with"
    if has_label or not any(map(is_word, column)):
        raise ArgumentError(*mends, ignore=key)
    raise ArgumentError(*mends, " ", Argument("ignore", key), ", or as the labels with", label=key)


def _warn_of_one_hot(table: Table, label: int) -> None:
    """Warn if the label's neighbours make a one-hot block with it, and so give it away."""
    total, block = np.zeros(len(table.lines)), list[int]()
    for side in range(label, -1, -1), range(label + 1, len(table.columns)):
        for i in side:
            values = to_numbers(table.columns[i])
            if total.all() or not np.isin(values, (0, 1)).all() or (total + values).max() > 1:
                break
            total, block = total + values, sorted([*block, i])
    if total.all() and label in block and block[1:] and len(total) >= ENOUGH:
        keys = [table.key(i) for i in block]
        doubt(f"Columns {listing(keys)} are one-hot. If they are the labels, give", label=keys)
