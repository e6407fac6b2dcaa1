"""Turn a table, which pandas has parsed, into rows of features and their labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import chain, islice
from numbers import Real
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from mnrbm.io.choices import Choices
from mnrbm.io.columns import AMOUNT, ENOUGH, Table, choose_columns, listing, share_among
from mnrbm.io.errors import Argument, ArgumentError, doubt
from mnrbm.io.limits import check_table
from mnrbm.io.marks import MISSING, Style, find_style, is_number, is_word, settled_mark, to_numbers
from mnrbm.io.rows import Cells, Rows, is_one_hot, is_target, normalise_text, spelled_twice
from mnrbm.io.table_layout import find_header, find_separator, split_into_cells

SAMPLE = 100  # rows that decide the separator and the header
NO_MARK = "\1"  # as pandas' decimal mark, it leaves each marked number as text
MOST_CLASSES = 1000  # that a preparation lists
NO_NUMBER = MISSING - {"inf", "-inf"}
NO_WORD = NO_NUMBER - {"none", "-"}  # which may well be categories
AS_TYPED = {"na_filter": False, "skipinitialspace": True, "low_memory": False}
TRUTHS = {"true": True, "false": False}
TRUTHS_AND_GAPS = NO_NUMBER | TRUTHS.keys()


def read_text(lines: Iterable[str], choices: Choices) -> Rows:
    """Read a table from lines of text."""
    numbered = islice(enumerate(lines, 1), lines_above(choices), None)
    empty: list[int] = []  # lines of nothing but separators

    def is_filled(n: int, line: str) -> bool:
        if not (rest := line.strip(' \t\n,;|"')) and line.strip(" \n"):
            empty.append(n)
        return bool(rest)

    filled = ((n, line) for n, line in numbered if is_filled(n, line))
    sample = list(islice(filled, SAMPLE))
    head = [line for _, line in sample]
    separator = choices.separator or find_separator(head[:40])
    rows = list(split_into_cells(head, separator))
    cells = [[normalise_text(cell) for cell in row] for *_, row in rows]
    start, names = find_header(cells, choices, quoted="".join(head).startswith('"'))
    if not rows[start:]:
        raise ValueError("it has no rows of numbers.")
    settled = settled_mark([cell for row in cells[start:] for cell in row], choices)

    with TemporaryFile() as body:  # sized before it is parsed, and parsed again for its labels
        places, lengths, widest, opened = [], [], len(names or ()), 0
        for n, line in chain(sample[rows[start][0] - 1 :], filled):
            if "\0" in line:
                raise UnicodeError
            line = " ".join(line.split()) if separator == " " else line
            lengths.append(line.count(separator) + 1)
            line = line.rstrip(f"{separator} \n")
            body.write(f"{line}\n".encode())
            places.append(n)
            widest = max(widest, line.count(separator) + 1)
            opened = opened or (n if line.count('"') % 2 else 0)
            check_table(len(places), widest)

        def parse(**options: Any) -> pd.DataFrame:
            body.seek(0)
            options |= {"sep": separator, "decimal": settled or NO_MARK, "index_col": False}
            return pd.read_csv(body, **options, **AS_TYPED)

        try:
            frame = parse(names=range(widest))
        except pd.errors.ParserError as error:
            raise ValueError(f"row {opened} opens a quote that is never closed.") from error
        if len(frame) < len(places):
            doubt(f"Row {opened} opens a quote that runs on to a later line, and makes one cell.")
        table = as_table(frame, names, places, cells[start:])
        table.lengths = lengths if len(frame) == len(places) else ()
        table.all_typed = lambda: parse(names=range(widest), dtype=str).to_numpy(object)
        table.typed = lambda i: parse(header=None, usecols=[i], dtype=str)[i].tolist()
        found = read_table_cells(table, replace(choices, separator=separator), settled)
    header = names and sample[rows[start - 1][0] - 1][0]
    found.numbers = row_numbers(table.lines, [n for n in empty if n > (header or 0)])
    found.decisions |= {"separator": separator, "header": header}
    return found


def row_numbers(lines: Sequence[int], empty: list[int]) -> list[int] | None:
    """The place of each row from 1, if it shares the table with rows on the lines `empty`."""
    skipped = np.searchsorted(empty, lines)
    return (np.arange(1, len(lines) + 1) + skipped).tolist() if skipped.any() else None


def lines_above(choices: Choices) -> int:
    """The rows to pass over, since the user has said where the header is."""
    return choices.header if type(choices.header) is int else 0


def read_frame(frame: pd.DataFrame, choices: Choices) -> Rows:
    """Read a data frame. Its index is no column."""
    check_table(*frame.shape)
    names = None if isinstance(frame.columns, pd.RangeIndex) else [*map(as_text, frame.columns)]
    return read_table_cells(as_table(frame, names, range(1, len(frame) + 1)), choices)


def as_text(cell: Any) -> str:
    """A cell as it would be typed. A missing one is empty."""
    cell = cell.decode() if isinstance(cell, bytes) else cell
    return "" if pd.isna(cell) is True else normalise_text(str(cell))


def _cells(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    cells: list[Any] = column.tolist()
    cells = [c if isinstance(c, Real | Decimal) and c == c else as_text(c) for c in cells]
    # pandas reads True and False as such only in a column with no gap.
    if all(not isinstance(c, str) or c.casefold() in TRUTHS_AND_GAPS for c in cells):
        cells = [TRUTHS.get(c.casefold(), c) if isinstance(c, str) else c for c in cells]
    return np.array(cells, object)


def as_table(
    frame: pd.DataFrame, names: Any, lines: Sequence[int], first_rows: Sequence[Any] = ()
) -> Table:
    """The frame's columns, as many as its names or its first rows show. No cell may lie beyond."""
    if frame.empty:
        raise ValueError("it has no rows of numbers.")
    lengths = [len(row) for row in first_rows] or [frame.shape[1]]
    width = len(names) if names else max(lengths[0], max(sorted(set(lengths)), key=lengths.count))
    columns = [_cells(column) for _, column in frame.items()]
    for i, column in reversed(list(enumerate(columns))[width:]):
        if len(rows := np.flatnonzero(column.astype(object) != "")):
            raise ValueError(f"row {lines[rows[0]]} has {i + 1} cells, but {width} are expected.")
    return Table(columns[:width], names, lines[: len(frame)])


def read_table_cells(table: Table, choices: Choices, settled: str = "") -> Rows:
    """Choose a table's columns, and read them. `settled` is a decimal mark that was seen."""
    (features, labels, left_out), like = choose_columns(table, choices), choices.like
    label_type = choices.label_type or like.get("label_type")
    texts = _as_typed(table, labels[0]) if labels else []
    awaited = bool(like) and not any(texts)  # these rows wait for a prediction
    if len(labels) == 1 and not label_type and is_target(texts):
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
    cells = Cells(table.names, _all_as_typed(table), features) if choices.keep_cells else None
    return Rows(X, y, layout=layout, decisions=decisions, cells=cells)


def _all_as_typed(table: Table) -> np.ndarray:
    if table.all_typed:
        return table.all_typed()[:, : len(table.columns)]
    return np.array([[*map(as_text, column.tolist())] for column in table.columns], object).T


def _as_typed(table: Table, column: int) -> list[str]:
    cells = table.columns[column].tolist()
    if table.typed and "" not in cells and set(map(type, cells)) != {str}:  # 007 is not 7
        cells = table.typed(column)
    texts = [*map(as_text, cells)]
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

    named = set(table.find(asked))
    return [at for at, i in enumerate(features) if i in named or is_text(table.columns[i])]


def _features(
    table: Table, features: list[int], text: list[int], style: Style, has_label: bool, holes: Any
) -> np.ndarray:
    """Floats, or objects if some columns are text. A missing cell is NaN."""
    numeric = sorted(set(range(len(features))) - set(text))
    for i in features if holes else ():
        table.columns[i] = without_words(table.columns[i], holes)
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
        gone = {w for w in set(words) if not w or (holes is None and w.casefold() in NO_WORD)}
        X[:, at] = [np.nan if word in gone else word for word in words]
        if "NA" in gone and all(re.fullmatch("[A-Z]{2}|", word) for word in set(words)):
            fault = f"In column {table.key(features[at])!r}, NA is taken for a hole."
            doubt(f"{fault} If it is a code like the others, give", missing="")
        if pair := spelled_twice(c for c in dict.fromkeys(X[:, at]) if isinstance(c, str)):
            doubt(f"In column {table.key(features[at])!r}, {pair} count as two categories.")
    return X


def without_words(column: np.ndarray, words: list[str]) -> np.ndarray:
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
    mends = f"{fault}. Mend it", *as_words, " or leave the column out with"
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
