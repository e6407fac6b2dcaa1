"""Tables that are not delimited text: workbooks, Parquet and ARFF."""

import html
import importlib
import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, Any

import pandas as pd
from scipy.io import arff

from mnrbm.io.choices import Choices
from mnrbm.io.columns import LABEL_NAMES, listing
from mnrbm.io.errors import Argument, ArgumentError, MissingExtra, doubt
from mnrbm.io.files import library_reading
from mnrbm.io.limits import check_table, check_unpacking
from mnrbm.io.rows import Rows
from mnrbm.io.splits import part_of, pick_parts
from mnrbm.io.table_layout import find_header
from mnrbm.io.tables import (
    SAMPLE,
    as_table,
    as_text,
    lines_above,
    read_frame,
    read_table_cells,
    row_numbers,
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
    """Read the sheets that are named as training and test parts, or else the first with cells."""
    openpyxl = _extra("openpyxl")
    with library_reading("a workbook"):
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book if any(_filled_rows(sheet, 0))}
    if (choices.sheet or next(iter(sheets), None)) not in sheets:
        fault = f"its sheets with cells are [{listing([*sheets])}]."
        raise ArgumentError(f"{fault} Give one as ", Argument("sheet"), ".")
    parts = {part: name for name in reversed(sheets) if (part := part_of(name)[0])}
    names = [choices.sheet or next(iter(sheets))]
    if not choices.sheet and "train" in parts:
        names = [*filter(None, pick_parts(parts))]
    if not choices.sheet and (rest := [name for name in sheets if name not in names]):
        doubt(f"Passed over the sheets {listing(rest)}. To read one, give", sheet=rest[0])
    first = _read_sheet(sheets[names[0]], size, choices)
    like = first.layout | {"source_features": first.X.shape[1]}
    choices = replace(choices, like=choices.like or like, label=None, columns=None, ignore=None)
    return [first, *(_read_sheet(sheets[name], size, choices) for name in names[1:])]


def _filled_rows(sheet: Any, above: int) -> Iterator[tuple[int, list[Any]]]:
    sheet.reset_dimensions()  # the stated ones count cells that only have a colour
    for n, row in islice(enumerate(sheet.values, 1), above, SHEET_ROWS):
        if filled := [i for i, cell in enumerate(row) if cell is not None and str(cell).strip()]:
            yield n, row[: filled[-1] + 1]


def _read_sheet(sheet: Any, size: int, choices: Choices) -> Rows:
    rows, widest = {}, 0
    for n, row in _filled_rows(sheet, lines_above(choices)):
        rows[n], widest = row, max(widest, len(row))
        check_unpacking(8 * len(rows) * widest, size)
    lines, cells = [*rows], [[*map(as_text, row)] for row in islice(rows.values(), SAMPLE)]
    start, names = find_header(cells, choices)
    padded = [[*row] + [None] * (widest - len(row)) for row in rows.values()]
    frame = pd.DataFrame(padded[start:], dtype=object)
    found = read_table_cells(as_table(frame, names, lines[start:], cells[start:]), choices)
    top = lines[start - 1] if names else lines[start]
    found.numbers = row_numbers(lines[start:], sorted(set(range(top, lines[-1])) - set(lines)))
    found.decisions |= {"sheet": sheet.title, "header": names and lines[start - 1]}
    return found


def read_parquet(stream: IO[bytes], size: int, choices: Choices) -> Rows:
    """Read a Parquet file, unless what it says of its own size is past the limits."""
    parquet = _extra("pyarrow.parquet")
    with library_reading("Parquet"):
        facts = parquet.read_metadata(stream)
    check_table(facts.num_rows, facts.num_columns)
    groups = map(facts.row_group, range(facts.num_row_groups))
    chunks = [group.column(i) for group in groups for i in range(facts.num_columns)]
    check_unpacking(sum(max(c.total_uncompressed_size, c.num_values) for c in chunks), size)
    with library_reading("Parquet"):  # a text that many rows repeat is kept once, until it is sized
        table = parquet.read_table(stream, read_dictionary=facts.schema.names)
    texts = (column.to_pandas() for column in table if hasattr(column.type, "index_type"))
    counts = (item for column in texts for item in column.value_counts().items())
    check_unpacking(sum(len(str(text)) * n for text, n in counts), size)
    with library_reading("Parquet"):
        frame = table.to_pandas()
    return read_frame(frame, choices)


def read_arff(lines: Iterable[str], choices: Choices) -> Rows:
    """Read dense ARFF. As in Weka, a nominal attribute in the last place is the class."""
    with library_reading("dense ARFF of numeric and nominal attributes"):
        # SciPy keeps nominal values as ASCII, so other letters pass through it escaped.
        escaped = "".join(lines).encode("ascii", "xmlcharrefreplace").decode()
        data, meta = arff.loadarff(io.StringIO(escaped))
    frame = pd.DataFrame(data).rename(columns=html.unescape)
    for name in frame.columns[[kind == "nominal" for kind in meta.types()]]:
        frame[name] = [html.unescape(cell.decode()) if cell != b"?" else "" for cell in frame[name]]
    named = LABEL_NAMES & {name.casefold() for name in frame}
    if choices.label is None and not choices.like and not named and meta.types()[-1] == "nominal":
        choices = replace(choices, label=-1)
    return read_frame(frame, choices)
