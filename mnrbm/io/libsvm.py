"""Read LIBSVM text: on each line a label, then index:value pairs."""

import io
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from mnrbm.io.errors import Argument, ArgumentError, doubt
from mnrbm.io.limits import MAX_FEATURES, check_table
from mnrbm.io.rows import Rows, dense_if_cheap, normalise_text

# As scikit-learn writes it.
STATED = {f"# Column indices are {word}-based": i for i, word in enumerate(["zero", "one"])}
PAIR = re.compile(r"-?\d+:[^:;,]+")


def _tokens(line: str) -> list[str]:
    return [token for token in line.partition("#")[0].split() if not token.startswith("qid:")]


def is_libsvm(lines: list[str]) -> bool:
    """Whether most of what follows the labels on these lines is index:value pairs."""
    tokens = [token for line in lines for token in _tokens(line[:2000])[1:]]
    pairs = sum(bool(PAIR.fullmatch(token)) for token in tokens)
    return 2 * pairs > len(tokens) and not re.match(r"(?![\d,]+ )[^\s#]*[,;]", lines[-1])


def read_libsvm(
    lines: Iterable[str], n_features: int | None, like: dict[str, Any], first_index: Any = None
) -> Rows:
    """Read the lines as rows, as wide as `n_features` or else as the largest index."""
    labels, bodies = [], {}
    for number, line in enumerate(lines, 1):
        if not (tokens := _tokens(line)):
            first_index = STATED.get(line.strip()) if first_index is None else first_index
            continue
        labels.append("" if ":" in tokens[0] else normalise_text(tokens.pop(0).removeprefix("+")))
        bodies[number] = " ".join(["0", *tokens])  # scikit-learn would make a float of the label
        if bool(labels[-1]) != bool(labels[0]):
            raise ValueError(f"only some lines have a label: compare line {number} with the first.")
        if "," in labels[-1]:
            raise ValueError(f"line {number} has several labels, {labels[-1]!r:.40}. Keep one.")
    if (pairs := _parsed(bodies.values())) is None:
        number = next(number for number, body in bodies.items() if _parsed([body]) is None)
        if re.search(rf"(?<!\S)\d{{{len(str(MAX_FEATURES))},}}:", bodies[number]):
            raise ValueError(f"line {number} has an index over the limit of {MAX_FEATURES:,}.")
        raise ValueError(f"line {number} is not index:value pairs of numbers whose indices rise.")

    lowest, highest = int(pairs.indices.min(initial=1)), int(pairs.indices.max(initial=0))
    known = like.get("first_index") if first_index is None else first_index
    first = lowest if known is None else known
    if lowest < first:
        raise ArgumentError("it has an index 0, but features count from 1. Give", first_index=0)
    if known is None and first and highest != n_features:
        fault = "No index is 0, so features are taken to count from 1. Confirm that with "
        doubt(fault, Argument("first_index", 1), ", or give", first_index=0)
    needed = max(highest + 1 - first, 1)
    width = n_features or needed
    if needed > width:
        fault = f"it has {needed:,} features, but {width:,} are expected. If it belongs with the"
        raise ArgumentError(f"{fault} training file, load that with", n_features=needed)
    check_table(1, width)
    pairs.resize(len(labels), width + first)
    X = dense_if_cheap(sparse.csr_array(pairs[:, first:]))
    counting = {"first_index": first}
    return Rows(X, np.array(labels) if any(labels) else None, layout=counting, decisions=counting)


def _parsed(lines: Iterable[str]) -> Any:
    try:
        pairs, _ = load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)
    except (ValueError, OverflowError):
        return None
    return pairs if np.isfinite(pairs.data).all() and pairs.shape[1] <= MAX_FEATURES + 1 else None
