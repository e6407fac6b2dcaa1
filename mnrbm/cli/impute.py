"""Fill in the missing cells of a table, as CSV."""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np
import pandas as pd

from mnrbm.cli import one_layer, reading, values
from mnrbm.cli.messages import note
from mnrbm.cli.writing import write_csv
from mnrbm.estimators.imputer import RBMImputer
from mnrbm.inputs.table import blanked
from mnrbm.io.columns import listing
from mnrbm.io.datasets import Dataset
from mnrbm.io.rows import Cells
from mnrbm.report.parts import Part
from mnrbm.store.kinds import Kind

MOST_DRAWS = 1000


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's arguments."""
    one_layer.add_arguments(parser)
    parser.add_argument(
        "--draws",
        type=values.up_to(MOST_DRAWS),
        default=0,
        metavar="N",
        help="write N tables whose cells are drawn at random (default: one of best guesses)",
    )


def run(args: Namespace) -> None:
    """Write one line a row, or one for each draw of it: its number in DATA, and its cells."""
    imputer, part, data = one_layer.model_and_rows(
        RBMImputer(), args, Kind.IMPUTATIONS, keep_cells=True
    )
    cells = _cells(part, data)
    X, cells = _with_empty_rows(part, cells)
    holes, names = np.asarray(pd.isna(X)), cells.names or _numbered(cells)
    # A cell that was filled from the label would give the label away to any later model.
    is_label = np.isin(cells.features, cells.usual_labels if args.label is None else [])
    given = blanked(X, np.broadcast_to(is_label, holes.shape))
    if args.draws:
        tables = imputer.draw(given, args.draws, random_state=args.seed)
    else:
        tables = [imputer.transform(given)]
    tables = [np.where(holes, np.asarray(own, object), np.asarray(X, object)) for own in tables]
    decimal = (data.decisions or {}).get("decimal") or "."
    rows = (
        [*[draw][: args.draws], number, *row]
        for draw, table in enumerate(tables, 1)
        for number, row in enumerate(_filled(cells, table, holes, decimal), 1)
    )
    write_csv(args.out, [*["draw"][: args.draws], "source_row", *names], rows)
    note(f"Filled {holes.sum():,} cells.")
    if is_label.any():
        label = listing([names[i] for i in cells.usual_labels])
        note(f"Took {label} for the label, so it filled no other cell. To let it, give --no-label.")


def _numbered(cells: Cells) -> list[str]:
    return [f"column {i}" for i in range(cells.text.shape[1])]


def _cells(part: Part, data: Dataset) -> Cells:
    """The table as it was typed, or for any other source the rows themselves."""
    width = part.X.shape[1]
    if data.cells and data.X_test is None and len(data.cells.features) == width:
        return data.cells
    return Cells(reading.column_names(part, data), np.asarray(part.X, object), list(range(width)))


def _with_empty_rows(part: Part, cells: Cells) -> tuple[Any, Cells]:
    """The rows and their cells, with a row of holes wherever the table has an empty one."""
    if part.numbers is None:
        return part.X, cells
    every = range(1, part.numbers[-1] + 1)
    X, text = (
        pd.DataFrame(rows).set_axis(part.numbers).reindex(every) for rows in (part.X, cells.text)
    )
    cells = cells._replace(text=text.fillna("").to_numpy(object))
    return X if hasattr(part.X, "iloc") else X.to_numpy(), cells


def _filled(cells: Cells, values: np.ndarray, holes: np.ndarray, decimal: str) -> np.ndarray:
    """The cells with these values in their holes, each spelled as its column spells it."""
    text = cells.text.copy()
    for column, new, is_hole in zip(cells.features, values.T, holes.T, strict=True):
        spelling = dict(zip(new[~is_hole], text[~is_hole, column], strict=True))
        digits = _decimals([value for value in spelling if not isinstance(value, str)])
        unit = "%" * all(str(cell).endswith("%") for cell in [*spelling.values()] or [""])
        text[is_hole, column] = [
            spelling.get(
                value, value if isinstance(value, str) else _typed(value, digits, decimal) + unit
            )
            for value in new[is_hole]
        ]
    return text


def _decimals(known: list[float]) -> int | None:
    """The most decimals that any of these numbers needs."""
    fractions = (np.format_float_positional(float(value)).partition(".")[2] for value in known)
    return max(map(len, fractions), default=None)


def _typed(number: float, digits: int | None, decimal: str) -> str:
    rounded = float(number) if digits is None else round(float(number), digits) + 0.0  # not -0
    return np.format_float_positional(rounded, trim="-").replace(".", decimal)
