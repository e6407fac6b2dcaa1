"""Rows at the foot of a table that sum it up, and so are no data."""

import re
from dataclasses import replace

import numpy as np

from mnrbm.io.columns import ENOUGH, Table
from mnrbm.io.errors import doubt
from mnrbm.io.marks import STYLES, is_number, to_numbers

HEADING = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|all)\b:?")


def without_totals(table: Table) -> Table:
    """The table without any last rows that hold its sums or its means."""
    n_rows = len(table.lines)
    while n_rows > 2 and HEADING.fullmatch(_heading(table, n_rows - 1)):
        n_rows -= 1
    n_rows = min(n_rows, len(table.lines) - 1)  # a row of sums may have no heading
    footer = range(n_rows, len(table.lines))
    if n_rows < 2 or not any(_sums_up(table, row, n_rows) for row in footer):
        return table
    doubt(f"Row {table.lines[n_rows]} and any below it sum up the table, and are left out.")
    return replace(
        table,
        columns=[column[:n_rows] for column in table.columns],
        lines=table.lines[:n_rows],
        lengths=table.lengths[:n_rows],
        typed=lambda i: table.typed(i)[:n_rows],
    )


def _heading(table: Table, row: int) -> str:
    """The row's only word, if it has one that is not a class of the first rows too."""
    words = [(own[row], own) for own in table.columns if own[row] != "" and not is_number(own[row])]
    return words[0][0] if len(words) == 1 and words[0][0] not in words[0][1][:row] else ""


def _sums_up(table: Table, row: int, n_rows: int) -> bool:
    """Under a heading, one sum or mean shows that. Without one, most numbers must be sums."""
    columns = [own for own in table.columns if is_number(own[row])]
    if HEADING.fullmatch(_heading(table, row)):
        return any(_holds(own, row, n_rows, or_mean=True) for own in columns)
    n_sums = sum(_holds(own, row, n_rows, or_mean=False) for own in columns)
    return n_rows >= ENOUGH and n_sums >= max(2, len(columns) / 2)


def _holds(column: np.ndarray, row: int, n_rows: int, or_mean: bool) -> bool:
    for style in STYLES if column.dtype == object else STYLES[:1]:
        values = to_numbers(column, style).astype(float)
        cell, above = values[row], values[:n_rows][np.isfinite(values[:n_rows])]
        if not above.size or not np.ptp(above) + or_mean:
            continue
        is_sum = abs(cell - above.sum()) <= 1e-3 * abs(cell)  # the cells may have been rounded
        if or_mean and (is_sum or abs(cell - above.mean()) <= 0.05 * above.std()):
            return True
        if is_sum and abs(cell) > 2 * abs(above).max():
            return True
    return False
