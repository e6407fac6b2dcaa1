"""Read a table from delimited text, in one pass."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from mnrbm.io.choices import Choices
from mnrbm.io.columns import Table
from mnrbm.io.errors import doubt
from mnrbm.io.limits import check_table
from mnrbm.io.marks import END, plain_numbers, settled_mark
from mnrbm.io.rows import Rows, normalise_text
from mnrbm.io.table_layout import (
    SAMPLE,
    Row,
    find_header,
    find_separator,
    is_header_again,
    split_into_cells,
)
from mnrbm.io.tables import as_cells, check_width, read_table_cells, width_of

BLOCK_ROWS = 200  # so few are freed while they are young, which spares the garbage collector


def read_text(lines: Iterator[str], choices: Choices) -> Rows:
    """Read a table from lines of text."""
    lines = islice(lines, choices.lines_above(), None)
    head = list(islice(lines, SAMPLE))
    separator = choices.separator or find_separator(head)
    rows = split_into_cells(chain(head, lines), separator, choices.lines_above())
    empty: list[int] = []
    filled = _filled(rows, empty)
    sample = list(islice(filled, SAMPLE))
    cells = [[*map(normalise_text, row.cells)] for row in sample]
    start, names = find_header(cells, choices, quoted="".join(head).lstrip().startswith('"'))
    settled = settled_mark([cell for row in cells[start:] for cell in row], choices)
    header = sample[start - 1] if names else None
    data: Iterator[Row] = chain(sample[start:], filled)
    data = (row for row in data if not (header and is_header_again(row.cells, header.cells)))
    table = _gather(data, names, width_of(names, cells[start:]), settled)
    table.empty = [line for line in empty if not header or line > header.line]
    found = read_table_cells(table, replace(choices, separator=separator), settled)
    found.decisions |= {"separator": separator, "header": header and header.line}
    return found


def _filled(rows: Iterable[Row], empty: list[int]) -> Iterator[Row]:
    """The rows that hold something. The lines of those that are just separators join `empty`."""
    widest = 0
    for count, row in enumerate(rows, 1):
        if len(row.cells) > widest or count % BLOCK_ROWS == 0:
            check_table(count, widest := max(widest, len(row.cells)))
        if row.cells:
            yield row
        elif row.length > 1:
            empty.append(row.line)


def _gather(rows: Iterator[Row], names: list[str] | None, width: int, mark: str) -> Table:
    """The columns. Each is also kept as one text, which is far smaller than a list of its cells."""
    pieces: list[list[str]] = [[] for _ in range(width)]
    lines, lengths, run_on = [], [], []
    while block := list(islice(rows, BLOCK_ROWS)):
        for row in (row for row in block if len(row.cells) != width):
            check_width(row.line, len(row.cells), width)
            row.cells.extend([""] * (width - len(row.cells)))
        lines += [row.line for row in block]
        lengths += [row.length for row in block]
        run_on += [row.line for row in block if row.runs_on]
        for piece, cells in zip(pieces, zip(*(r.cells for r in block), strict=True), strict=True):
            piece.append(END.join(cells))
    if run_on:
        doubt(f"Row {run_on[0]} opens a quote that runs on to a later line, and makes one cell.")
    texts = [END.join(pieces.pop()) for _ in range(width)][::-1]
    columns = [
        as_cells(text.split(END)) if (numbers := plain_numbers(text, mark)) is None else numbers
        for text in texts
    ]
    return Table(columns, names, lines, lambda i: texts[i].split(END), lengths)
