"""Read ARFF, as Weka documents it. SciPy's reader refuses many valid files."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from mnrbm.io.choices import Choices
from mnrbm.io.limits import check_table
from mnrbm.io.rows import Rows
from mnrbm.io.tables import read_frame

TOKEN = re.compile(r"""%.*|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[{}]|[^\s,{}]+""")
NUMERIC = "numeric", "real", "integer"


def read_arff(lines: Iterable[str], choices: Choices) -> Rows:
    """Read dense or sparse rows. As in Weka, a nominal attribute in the last place is the class."""
    names: list[str] = []
    kinds: list[list[str]] = []
    rows, weights = [], []
    for number, line in enumerate(lines, 1):
        tokens = [token for token in TOKEN.findall(line) if not token.startswith("%")]
        try:
            if tokens and tokens[0].lower() == "@attribute":
                names.append(_text(tokens[1]))
                kinds.append([tokens[2].lower(), *tokens[3:]])
            elif tokens and tokens[0].lower() not in ("@relation", "@data"):
                has_weight = len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}")
                weights.append(float(tokens[-2]) if has_weight else 1.0)
                rows.append(_row(tokens[:-3] if has_weight else tokens, kinds))
        except (ValueError, IndexError) as error:
            raise ValueError(f"line {number} is not ARFF of these attributes: {error}.") from error
        check_table(len(rows), 8 * len(names))  # each cell is an object
    types = {i: float if kind[0] in NUMERIC else "category" for i, kind in enumerate(kinds)}
    frame = pd.DataFrame(rows, columns=[*types]).astype(types).set_axis(names, axis=1)
    found = read_frame(frame, choices, is_label_last=True)
    return replace(found, weights=None if set(weights) == {1} else np.array(weights))


def _text(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] in "'\"" else token


def _row(tokens: list[str], kinds: list[list[str]]) -> list[float | str | None]:
    if tokens[0] == "{":  # what a sparse row leaves out is 0, or the first of the declared values
        given = dict(zip(map(int, tokens[1:-1:2]), tokens[2:-1:2], strict=True))
        tokens = [kind[1] if kind[0] == "{" else "0" for kind in kinds]
        for place, token in given.items():
            tokens[place] = token
    if len(tokens) != len(kinds):
        raise ValueError(f"it has {len(tokens)} values, not {len(kinds)}")
    return [
        None if token == "?" else float(_text(token)) if kind[0] in NUMERIC else _text(token)
        for token, kind in zip(tokens, kinds, strict=True)
    ]
