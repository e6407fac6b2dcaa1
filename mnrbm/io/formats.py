"""Tables that need an extra: workbooks and Parquet."""

import importlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, Any

from mnrbm.io.choices import Choices
from mnrbm.io.columns import Table, listing
from mnrbm.io.errors import Argument, ArgumentError, MissingExtra, doubt
from mnrbm.io.files import library_reading
from mnrbm.io.limits import check_table, check_unpacking
from mnrbm.io.rows import Rows
from mnrbm.io.splits import part_of, pick_parts
from mnrbm.io.table_layout import SAMPLE, find_header
from mnrbm.io.tables import (
    as_cells,
    as_text,
    check_width,
    columns_of_codes,
    read_frame,
    read_table_cells,
    width_of,
)

SHEET_ROWS = 2**20  # the most that Excel allows


def _extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        needed = module.partition(".")[0]
        mend = f"run `pip install {needed}` (it is in mnrbm's tables extra)"
        raise MissingExtra(f"This kind of file needs {needed}: {mend}.") from error


def read_workbook(stream: IO[bytes], size: int, choices: Choices) -> list[Rows]:
    """Read the sheets that are named as training and test parts, or else the first that shows."""
    openpyxl = _extra("openpyxl")
    with library_reading("a workbook"):
        book, formulas = (openpyxl.load_workbook(stream, True, data_only=v) for v in (True, False))
        shown = (one for one in book if one.sheet_state == "visible" or one.title == choices.sheet)
        sheets = {
            one.title: (one, formulas[one.title]) for one in shown if any(_filled_rows(one, 0))
        }
    if (choices.sheet or next(iter(sheets), None)) not in sheets:
        fault = f"its sheets with cells are [{listing([*sheets])}]."
        raise ArgumentError(f"{fault} Give one as ", Argument("sheet"), ".")
    parts = {part: name for name in reversed(sheets) if (part := part_of(name)[0])}
    names = [choices.sheet or next(iter(sheets))]
    if not choices.sheet and "train" in parts:
        names = [*filter(None, pick_parts(parts))]
    if not choices.sheet and (rest := [name for name in sheets if name not in names]):
        doubt(f"Passed over the sheets {listing(rest)}. To read one, give", sheet=rest[0])
    first = _read_sheet(*sheets[names[0]], size, choices)
    like = first.layout | {"source_features": first.X.shape[1]}
    choices = replace(choices, like=choices.like or like, label=None, columns=None, ignore=None)
    return [first, *(_read_sheet(*sheets[name], size, choices) for name in names[1:])]


def _filled_rows(sheet: Any, above: int) -> Iterator[tuple[int, list[Any]]]:
    sheet.reset_dimensions()  # the stated ones count cells that only have a colour
    for n, row in islice(enumerate(sheet.values, 1), above, SHEET_ROWS):
        if filled := [i for i, cell in enumerate(row) if cell is not None and str(cell).strip()]:
            yield n, row[: filled[-1] + 1]


def _read_sheet(sheet: Any, formulas: Any, size: int, choices: Choices) -> Rows:
    rows, widest = {}, 0
    for n, row in _filled_rows(sheet, choices.lines_above()):
        rows[n], widest = row, max(widest, len(row))
        check_unpacking(8 * len(rows) * widest, size)
    cells = [[*map(as_text, row)] for row in islice(rows.values(), SAMPLE)]
    start, names = find_header(cells, choices)
    header, width = names and [*rows][start - 1], width_of(names, cells[start:])
    lines = [n for n in [*rows][start:] if not header or rows[n] != rows[header]]
    for n in lines:
        check_width(n, len(rows[n]), width)
    typed = [*zip(*([*rows[n]] + [None] * (width - len(rows[n])) for n in lines), strict=True)]
    if any(None in column for column in typed):
        _check_formulas(sheet, formulas)
    table = Table([*map(as_cells, typed)], names, lines, lambda i: [*typed[i]])
    table.declared = columns_of_codes(typed)
    table.empty = {*range(header or lines[0], lines[-1])} - rows.keys()
    found = read_table_cells(table, choices)
    found.decisions |= {"sheet": sheet.title, "header": header}
    return found


def _check_formulas(sheet: Any, formulas: Any) -> None:
    """A program that writes formulas leaves their values to a spreadsheet. They are no holes."""
    formulas.reset_dimensions()
    for values, written in islice(zip(sheet.rows, formulas.rows, strict=True), SHEET_ROWS):
        for value, cell in zip(values, written, strict=True):
            if cell.data_type == "f" and value.value is None and value.data_type == "n":
                fault = f"cell {cell.coordinate} is a formula with no saved value"
                raise ValueError(f"{fault}. Open the workbook in a spreadsheet, and save it.")


def read_parquet(stream: IO[bytes], size: int, choices: Choices) -> Rows:
    """Read a Parquet file, unless what it says of its own size is past the limits."""
    parquet = _extra("pyarrow.parquet")
    with library_reading("Parquet"):
        facts = parquet.read_metadata(stream)
    check_table(facts.num_rows, facts.num_columns)
    groups = map(facts.row_group, range(facts.num_row_groups))
    widths = [max(8, facts.schema.column(i).length) for i in range(facts.num_columns)]
    chunks = [(group.column(i), width) for group in groups for i, width in enumerate(widths)]
    check_unpacking(sum(max(c.total_uncompressed_size, n * c.num_values) for c, n in chunks), size)
    with library_reading("Parquet"):  # a text that many rows repeat is kept once, until it is sized
        table = parquet.read_table(stream, read_dictionary=facts.schema.names)
    texts = (column.to_pandas() for column in table if hasattr(column.type, "index_type"))
    counts = (item for column in texts for item in column.value_counts().items())
    check_unpacking(sum(len(str(text)) * n for text, n in counts), size)
    with library_reading("Parquet"):
        frame = table.to_pandas()
    return read_frame(frame, choices)
