"""Numbers that are written as text, with a decimal point or comma and perhaps thousands marks."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from mnrbm.io.choices import SPACING, Choices
from mnrbm.io.errors import Argument, ArgumentError, doubt

NO_DATE = r"(?!\d\d?\.\d\d?\.\d{4}$)"
NUMBER = re.compile(rf"{NO_DATE}[-+−]?(\d+([.,]\d+|[{SPACING}]\d{{3}})*\.?|[.,]\d+)([eE][-+]?\d+)?")
GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # a thousand or so, or about one
UNIT = re.compile(r"[$€£¥₹%]")
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "inf", "-inf"}
STYLES = [(".", ""), (",", ""), (".", ","), (",", ".")]  # a decimal mark, and a thousands mark

END = "\0"  # parts the cells of a column that is held as one text. No table has it

Style = tuple[str, str]


def is_number(cell: object) -> bool:
    """Whether a cell is a number, in any style."""
    return not isinstance(cell, str) or bool(NUMBER.fullmatch(cell.strip()))


def is_word(cell: object) -> bool:
    """Whether a cell is neither a number nor a way to say that one is missing."""
    return not is_number(cell) and str(cell).casefold() not in MISSING


def without_unit(cells: list[Any]) -> list[Any]:
    """A column of amounts in one currency, or all in per cent, as their bare numbers."""
    words = (cell for cell in cells if is_word(cell))
    if not (unit := UNIT.search(next(words, ""))):
        return cells
    sign = re.compile(rf"\s*{re.escape(unit[0])}\s*")
    bare = [sign.sub("", cell, count=1) if isinstance(cell, str) else cell for cell in cells]
    # 0.5 beside 5% could be a fraction or a percentage.
    is_mixed = unit[0] == "%" and any(map(is_number, cells))
    return cells if is_mixed or any(map(is_word, bare)) or not any(map(is_number, bare)) else bare


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}([{thousands}{SPACING}]\d{{3}})+|\d+"
    return re.compile(rf"[-+−]?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?")


def settled_mark(cells: list[str], choices: Choices) -> str:
    """The decimal mark, if these cells show it beyond doubt and hold no other mark."""
    numbers = [cell for cell in cells if is_number(cell)]
    marks = {*"".join(numbers), choices.decimal} & {".", ","}
    if len(marks) != 1 or (mark := str(marks.pop())) == choices.thousands:
        return ""
    return mark * any(cell.count(mark) == 1 and not GROUPED.fullmatch(cell) for cell in numbers)


def plain_numbers(text: str, mark: str) -> np.ndarray | None:
    """A column's numbers, the quick way, if its text has only those, and no mark but this one."""
    if re.search(f"[^-+\\deE {END}{mark}]", text):
        return None
    try:
        numbers = np.array(text.replace(",", ".").split(END), float)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def find_style(columns: Iterable[np.ndarray], choices: Choices, settled: str) -> Style:
    """The style that reads most cells. `settled` is a decimal mark that was seen already."""
    text = {cell for column in columns if column.dtype == object for cell in column}
    marked = [c for c in text if isinstance(c, str) and re.search("[.,]", c) and is_number(c)]
    decimal = settled or choices.decimal
    thousands = choices.thousands and choices.thousands.strip(SPACING)
    known = choices.like.get("decimal"), choices.like.get("thousands")
    styles = [(d, t) for d, t in STYLES if decimal in (None, d) and thousands in (None, t)]
    styles.sort(key=lambda style: style != known)
    style = max(styles, key=lambda s: sum(map(bool, map(_pattern(*s).fullmatch, marked))))
    if choices.decimal or choices.thousands or style == known:
        return style
    # Beside these separators a point is a decimal mark, unless its column has numbers without one.
    if choices.separator in (",", " ") and not any(str(cell).isdigit() for cell in text):
        settled = settled or "."
    for mark in ".,".replace(settled, ""):
        cells = [cell for cell in marked if mark in cell]
        if cells and all(map(GROUPED.fullmatch, cells)):
            fault = f"{min(cells)!r} may have decimals or thousands"
            mend = Argument("decimal", mark), " or ", Argument("thousands", mark), " to settle it."
            if style == (",", "") and choices.separator != ";":  # which a decimal comma calls for
                raise ArgumentError(f"{fault}. Give ", *mend)
            value = to_numbers(np.array([min(cells)]), style)[0]
            doubt(f"{fault}, and is read as {value:g}. Give ", *mend)
    return style


def to_numbers(column: np.ndarray, style: Style = STYLES[0]) -> np.ndarray:
    """A column's values, with NaN for each cell that is no number in this style."""
    if column.dtype.kind in "biuf":
        return column
    codes, cells = pd.factorize(column)
    plain = str.maketrans(f"{style[0]}−", ".-", style[1] + SPACING)
    fits = _pattern(*style).fullmatch
    values = [
        (c.translate(plain) if fits(c) else "nan") if isinstance(c, str) else c for c in cells
    ]
    return np.array([*map(float, values)])[codes]
