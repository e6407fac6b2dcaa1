"""What every reader returns, and the one type that a set's labels are given."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mnrbm.io.errors import doubt
from mnrbm.io.limits import check_table
from mnrbm.io.marks import is_number

SMALL = 2**16  # cells
# 7 and -7, and the 7.0 and 7.000e+00 that programs write for them; not 007 or +7.
WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})([.,]0+)?|-?[0-9](\.[0-9]+)?[eE]\+0[0-9]")


class Cells(NamedTuple):
    """A whole table as it was typed: its header if any, its rows, and its features' columns.

    `usual_labels` are the columns that would be the label if no argument had a say.
    """

    names: list[str] | None
    text: np.ndarray
    features: list[int]
    usual_labels: Sequence[int] = ()


@dataclass
class Rows:
    """The training or the test part of a source, as read."""

    X: Any  # flat rows, which may be sparse, or a stack of images
    y: np.ndarray | None = None
    names: list[str] | None = None
    pixel_range: tuple[float, float] | None = None  # where the source states it
    layout: dict[str, Any] = field(default_factory=dict)  # the reader's part of the preparation
    decisions: dict[str, Any] = field(default_factory=dict)  # and what it shows the user
    cells: Cells | None = None
    numbers: list[int] | None = None  # of the rows from 1, if empty ones lie between them
    weights: np.ndarray | None = None  # where the source states them


def normalise_text(text: str) -> str:
    """Drop outer spaces, and spell each accent in one way, since macOS has another."""
    return unicodedata.normalize("NFC", text.strip())


def as_dense(X: Any) -> Any:
    """A sparse matrix as an array, unless that is past the limits. Anything else as it is."""
    if not sparse.issparse(X):
        return X
    check_table(*X.shape)
    return X.toarray()


def dense_if_cheap(X: Any) -> Any:
    """A sparse matrix as an array, if it is small or most of its cells are filled."""
    return X.toarray() if math.prod(X.shape) <= max(SMALL, 2 * X.nnz) else X


def is_one_hot(y: np.ndarray) -> bool:
    return bool(np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all())


def is_target(y: np.ndarray | list[str], warn: bool = False) -> bool:
    """Whether labels are fractions, and too many to be classes."""
    values = [*map(str, set(y))]
    if len(values) < 10 or not all(map(is_number, values)):
        return False
    fractions = any(re.search(r"[.,]|e-", v) and not WHOLE.fullmatch(v) for v in values)
    if fractions and len(values) ** 2 > 4 * len(y):
        return True
    if warn and len(values) > 20 and (fractions or 3 * len(values) > len(y)):
        fault = f"The labels are {len(values):,} different numbers, each taken as a class. "
        doubt(fault, "If they are a regression target, give", label_type="float")
    return False


def settle_labels(parts: list[Rows], label_type: str | None) -> str | None:
    """Make the labels of all parts integers, all text or all a regression target, and say which.

    Given the `label_type` of earlier data, labels are made comparable with that data's instead.
    """
    if not (found := [(part, part.y) for part in parts if part.y is not None]):
        return None
    first = found[0][1]
    if label_type == "float" or first.ndim > 1 or (not label_type and is_target(first, warn=True)):
        for part, y in found:
            part.y = y.astype(float)
        return "float"
    labelled = [(part, y.astype(str)) for part, y in found]
    spellings = [set(text.tolist()) for _, text in labelled]
    whole = {
        text: int(number)
        for text in set.union(*spellings)
        if WHOLE.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer()
    }
    # 1.0 and 1.00 in one file are two labels.
    all_whole = all(
        len({whole[t] for t in texts if t in whole}) == len(texts) for texts in spellings
    )
    label_type = label_type or ("int" if all_whole else "str")
    for part, text in labelled:
        if label_type == "str":
            part.y = text
        elif part.y is not None and part.y.dtype.kind in "iu":
            part.y = part.y.astype(np.int64)
        else:
            values = [whole.get(label, label) for label in text.tolist()]
            part.y = np.array(values, object if str in map(type, values) else np.int64)
    return label_type


def spelled_twice(words: Iterable[str]) -> str:
    """The first two of these words that differ only in case, if any do."""
    spellings: dict[str, str] = {}
    for word in words:
        # "a" and "A" may well be two characters to tell apart.
        if len(word) > 1 and (other := spellings.setdefault(word.casefold(), word)) != word:
            return f"{other!r:.40} and {word!r:.40}"
    return ""
