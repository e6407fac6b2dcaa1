"""Work out a table's separator and its header from its first rows."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from mnrbm.io.choices import Choices
from mnrbm.io.columns import ENOUGH, LABEL_NAMES, listing
from mnrbm.io.errors import doubt
from mnrbm.io.marks import END, is_number, is_word, to_numbers

SAMPLE = 100  # rows that decide the separator and the header


class Row(NamedTuple):
    line: int
    cells: list[str]  # up to the last that is filled
    length: int  # with the empty ones after that
    runs_on: bool  # over several lines


def split_into_cells(lines: Iterable[str], separator: str, above: int = 0) -> Iterator[Row]:
    """The rows of lines that have so many more above them."""
    if separator == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    elif separator[1:]:  # the csv module takes one character
        lines, separator = map(methodcaller("replace", separator, "\x1f"), lines), "\x1f"
    # An unclosed quote would swallow the rest of the file in silence. So END stands after it.
    reader, done = csv.reader(chain(lines, [END]), delimiter=separator, skipinitialspace=True), 0
    try:
        for cells in reader:
            if cells == [END]:
                return
            if cells and cells[-1].endswith(END):
                raise ValueError(f"row {above + done + 1} opens a quote that is never closed.")
            length = len(cells)
            while cells and not cells[-1].strip():
                cells.pop()
            if separator == " " and cells[1:] and cells[0] == "#":
                cells[:2] = [f"# {cells[1]}"]
            yield Row(above + done + 1, cells, length, reader.line_num > done + 1)
            done = reader.line_num
    except csv.Error as error:
        fault = "has an overlong cell, or an unclosed quote"
        raise ValueError(f"row {above + done + 1} {fault}.") from error


def find_separator(lines: list[str]) -> str:
    """The separator that leaves the most of the text in cells that are numbers."""
    starts = [line[:2000] for line in lines if line.strip(' \t\n,;|"')][:40]

    def score(separator: str) -> tuple[float, int]:
        rows = [cells for line in starts if len(cells := _cells_of(line, separator)) > 1]
        digits = sum(len(cell.strip()) for row in rows for cell in row if is_number(cell))
        # Spaces also split titles and labels, so they must win clearly.
        return digits * (0.6 if separator == " " else 1), len(rows)

    def is_even(separator: str) -> bool:
        widths = {len(_cells_of(line, separator)) for line in starts}
        return len(widths) == 1 and widths != {1}

    # Spaces stand inside cells too, as in "3 days", but then seldom as often in every line.
    has_spaces = is_even(" ") or not any(map(is_even, ",;\t|"))
    return max(",;\t|" + " " * has_spaces, key=score)


def _cells_of(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ") if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell for cell in cells if cell.strip()]


def find_header(rows: list[list[str]], choices: Choices, quoted: bool = False) -> tuple[int, Any]:
    """The number of rows above the data, and each column's name if there is a header."""
    if not rows:
        raise ValueError("it is empty.")
    width = Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]
    typical = next(row for row in reversed(rows) if len(row) == width)
    numeric = {i for i, cell in enumerate(typical) if is_number(cell)}
    given = choices.label, choices.like.get("label")
    labels = LABEL_NAMES | {name.casefold() for name in given if isinstance(name, str)}
    wants_header = choices.header is not False

    def is_prose(row: list[str]) -> bool:
        cells = [cell for i, cell in enumerate(row) if i in numeric] or row
        words = sum(map(is_word, cells))
        only_words = words and not any(map(is_number, row))
        return bool(2 * words > len(cells) or only_words or row[0].split(" ")[0] == "#")

    def lacks_corner(at: int) -> bool:  # R writes no cell above its row names
        below = [row[0] for row in rows[at + 1 :]]
        fractions = any(is_number(cell) and not cell.isdigit() for cell in below)
        return len(rows[at]) == width - 1 > 1 and len(set(below)) == len(below) and not fractions

    def lacks_last(at: int) -> bool:  # a shorter row than this may well be a title
        return len(rows[at]) == width - 1 > 2 and {*map(len, rows[at + 1 :])} == {width}

    def merit(at: int) -> tuple[bool, ...]:
        """How much a row of words looks like a header. A title or a comment has no merit."""
        row = rows[at]
        if row[0].startswith("# "):  # numpy.savetxt writes its header as a comment
            return (len(row) == width and at + 1 == above and wants_header,)
        names_label = len(row) > 1 and not labels.isdisjoint(map(str.casefold, row))
        one_short = lacks_corner(at) or lacks_last(at)
        return len(row) == width, names_label, len(row) > width, one_short and wants_header

    full = [i for i, row in enumerate(rows) if len(row) >= width]
    above = next((i for i in full if not is_prose(rows[i])), full[0] + 1)
    headings = [i for i in range(above) if is_prose(rows[i]) and any(merit(i))]
    first_data = next((i for i in range(above) if not is_prose(rows[i])), above)
    at = min(max(headings, key=merit, default=first_data), len(rows) - 1)
    at = 0 if type(choices.header) is int else at
    # Files that were joined repeat their header, though less often than a common row comes.
    others = [row for row in rows[at + 1 :] if not is_header_again(row, rows[at])]
    others = others if 5 * len(others) >= 4 * len(rows[at + 1 :]) else rows[at + 1 :]
    recurs = [any(row[i : i + 1] == [cell] for row in others) for i, cell in enumerate(rows[at])]
    if not wants_header or (choices.header is None and not numeric and 2 * sum(recurs) > width):
        return at, None  # among nothing but words, a header is the row whose words do not recur
    if choices.header is None and not headings:
        if not _numbers_name_columns(rows[at:], choices.like, labels):
            return at, None
    elif choices.header is None and (lacks_corner(at) or lacks_last(at)) and not quoted:
        _doubt_header(rows[at], True)
    names = [rows[at][0].removeprefix("# "), *rows[at][1:]]
    return at + 1, ["", *names] if lacks_corner(at) else [*names, ""] if lacks_last(at) else names


def is_header_again(row: list[str], header: list[str]) -> bool:
    """Whether a row repeats the header, perhaps after the byte-order mark of its own file."""
    return row[1:] == header[1:] and row[0].lstrip("\ufeff").strip('"') == header[0]


def _numbers_name_columns(rows: list[list[str]], like: dict[str, Any], labels: set[str]) -> bool:
    """Whether a first row with numbers in it is unlike the rows below in enough ways."""
    first, below = rows[0], [row for row in rows[1:] if len(row) >= len(rows[0])]
    if set(like.get("feature_names") or [None]) <= set(first):
        return True
    if not below or not (places := [i for i, cell in enumerate(first) if is_number(cell)]):
        return False
    cells = np.char.replace([[row[i][:30] for i in places] for row in (first, *below)], ",", ".")
    values = to_numbers(cells.ravel()).reshape(cells.shape)
    columns = [*zip(*below, strict=False)]
    counts = len(places) > 1 and all(values[0] == range(len(places)))
    lone = [i for i, cell in enumerate(first) if not is_number(cell) and cell not in columns[i]]
    if any(first[i].casefold() in labels or (counts and not first[i]) for i in lone):
        return True

    def only_first(has_it: Any) -> bool:
        return bool(has_it[0] and not has_it[1:].any())

    steps = np.diff(values)
    ordered: Any = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    even = only_first(ordered & np.isclose(steps, steps[:, :1]).all(axis=1))
    outside = (values[0] < values[1:]).all(axis=0) | (values[0] > values[1:]).all(axis=0)
    moves = np.diff(values, axis=0)  # a series that drifts steadily starts outside its range too
    drifts = (moves * moves[0] > 0).all() and (abs(moves[0]) <= 2 * abs(moves[-1])).all()
    words = [columns[i] for i in lone if is_word(first[i])]
    in_order = len(places) > 1 and ordered[0]
    above_numbers = any(all(map(is_number, column)) for column in words)
    signs = [
        counts or (even and len(places) > 2),  # 0, 1, 2 or 400, 410, 420
        only_first(ordered) and len(places) > (4 if counts else 7),
        only_first((np.char.find(cells, ".") < 0).all(axis=1)) and (counts or len(below) > 2),
        outside.all() and not drifts and len(below) >= ENOUGH and len(places) > 1,
        any(2 * len(set(column)) <= len(below) for column in words),  # a class with one row
    ]
    n_signs = sum(map(bool, signs))
    found = bool(above_numbers or (in_order and n_signs >= 2))
    if found or in_order + n_signs >= 2:
        _doubt_header(first, found)
    return found


def _doubt_header(row: list[str], taken: bool) -> None:
    reading = "the table's header" if taken else "data, but may be a header"
    fault = f"The row {listing(row)} is taken as {reading}."
    doubt(f"{fault} To change that, give", header=not taken)
