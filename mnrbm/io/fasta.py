"""Read aligned sequences: a line with > and a name, and then its letters."""

import re
from collections.abc import Iterable

import numpy as np

from mnrbm.io.limits import check_table
from mnrbm.io.rows import Rows

MARGIN = "\ufeff \t\r\n"  # files that were joined keep each one's byte-order mark
COMMENTS = ";", "#"
COUNTER = re.compile(r"^\d+\s+(?=[A-Za-z.-])|(?<=[A-Za-z.-])\s+\d+$")  # as in "61 acgt acgt"
GAPS = str.maketrans(".~", "--")


def _content(lines: Iterable[str]) -> list[str]:
    stripped = (line.strip(MARGIN) for line in lines)
    return [line for line in stripped if line and not line.startswith(COMMENTS)]


def is_fasta(lines: list[str]) -> bool:
    """Whether the first lines are a name and a sequence, and not a table with a > in its header."""
    first, second, *rest = *_content(lines), "", ""
    has_more = any(line.startswith(">") for line in rest)
    is_sequence = has_more or not re.search(r"\d", COUNTER.sub("", second))
    return first.startswith(">") and is_sequence and not re.search(r"[,;|]|\S\t+\S*\d", second)


def read_fasta(lines: Iterable[str]) -> Rows:
    """One column of text for each position. Case does not count, and a dot is a gap, as - is."""
    names, pieces = [], list[list[str]]()
    for line in _content(lines):
        if line.startswith(">"):
            names.append(line[1:].strip())
            pieces.append([])
        else:
            pieces[-1] += COUNTER.sub("", line).split()
    letters = ["".join(own).translate(GAPS) for own in pieces]
    # Sequences of digits, such as genotypes, hold no letter.
    stray = re.compile(r"[^-?*A-Za-z]" if re.search("[A-Za-z]", letters[0]) else r"[^-?0-9]")
    for name, own in zip(names, letters, strict=True):
        if found := stray.search(own):
            fault = f"{name!r:.40} has {found[0]!r} at position {found.end():,}"
            raise ValueError(f"the FASTA sequence {fault}, where a letter or a gap should be.")
        if not own or len(own) != len(letters[0]):
            fault = f"{name!r:.40} has {len(own):,} letters, and the first has {len(letters[0]):,}"
            raise ValueError(f"its sequences are not aligned: {fault}. Align them first.")
    check_table(len(letters), len(letters[0]))
    X = np.array([[*own.upper()] for own in letters], object)
    positions = [str(i + 1) for i in range(X.shape[1])]
    layout = {"text": list(range(X.shape[1])), "feature_names": positions}
    return Rows(X, names=names, layout=layout, decisions={"rows": "sequence"})
