"""Read aligned sequences: a line with > and a name, and then its letters."""

import re

import numpy as np

from mnrbm.io.limits import check_table
from mnrbm.io.rows import Rows


def read_fasta(text: str) -> Rows:
    """One column of text for each position. Case does not count, and a dot is a gap, as - is."""
    records = [record.partition("\n") for record in re.split(r"(?m)^>", text)[1:]]
    names = [name.strip() for name, _, _ in records]
    letters = ["".join(body.split()).upper().replace(".", "-") for _, _, body in records]
    for name, own in zip(names, letters, strict=True):
        if not own or len(own) != len(letters[0]):
            fault = f"{name!r:.40} has {len(own):,} letters, and the first has {len(letters[0]):,}"
            raise ValueError(f"its sequences are not aligned: {fault}. Align them first.")
    check_table(len(letters), len(letters[0]))
    X = np.array([[*own] for own in letters], object)
    positions = [str(i + 1) for i in range(X.shape[1])]
    layout = {"text": list(range(X.shape[1])), "feature_names": positions}
    return Rows(X, names=names, layout=layout, decisions={"rows": "sequence"})
