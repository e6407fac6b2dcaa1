"""The rows that a fit learns from: their weights, those held out, and those without labels."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing

from mnrbm.energy import Array
from mnrbm.engine.batches import dense
from mnrbm.engine.randomness import random_stream
from mnrbm.inputs.frames import as_table, places, values
from mnrbm.io.errors import Argument, ArgumentError

FEW_ROWS = 100  # fewer than this, if they do not fill a batch either, may be sorted
MOST_REPEATS = 10  # weights with a higher mean would only make an epoch slow
CHEAP_EPOCH = 1000  # rows: an epoch is never cut shorter than this

SAMPLE_WEIGHT = Argument("sample_weight")
CLASS_WEIGHT = Argument("class_weight", owner="DBNClassifier")


class Selection(NamedTuple):
    """Rows, their targets if any, and how often an epoch should see each: None for once."""

    X: Any
    y: Array
    weights: Array

    def part(self, mask: Array) -> "Selection":
        weights = None if self.weights is None else rescaled(self.weights[mask])
        return Selection(self.X[mask], None if self.y is None else self.y[mask], weights)


def select_rows(X: Any, y: Array, sample_weight: Any, batch_size: int) -> Selection:
    """The rows of positive weight, in the kind of table that `X` is. Its cells may be anything.

    Rows too few for one batch are written out as often as whole weights say. If any then comes
    twice they are sorted, so that weights and repeats give one model however they were ordered.
    """
    if sparse.issparse(X):
        X = X.tocsr()
    elif not isinstance(X, list):
        X = as_table(X)
    shape = X.shape if hasattr(X, "shape") else (len(X), *np.shape(X[:1])[1:])
    if len(shape) != 2 or 0 in shape:
        return Selection(X, y, None)  # not a table, as the check of the rows will say
    given = check_weights(sample_weight, shape[0])
    index = np.flatnonzero(given)
    weights = rescaled(given[index])
    if weights.sum() < min(batch_size, FEW_ROWS):
        if (weights == np.rint(weights)).all():
            index, weights = index.repeat(weights.astype(int)), np.ones(int(weights.sum()))
        keys = [key for table in (X, y) if table is not None for key in _sort_keys(table, index)]
        if len({*map(repr, zip(*(key.tolist() for key in keys), strict=True))}) < len(index):
            order = np.lexsort([weights, *reversed(keys)])
            index, weights = index[order], weights[order]
    if not np.array_equal(index, np.arange(shape[0])):
        X, y = _safe_indexing(X, index), None if y is None else y[index]
    return Selection(X, y, None if (weights == 1).all() else weights)


def check_weights(sample_weight: Any, n_rows: int) -> Array:
    """One weight a row, as floats. None means 1 for all."""
    try:
        weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, float)
    except (TypeError, ValueError) as error:
        raise ArgumentError(SAMPLE_WEIGHT, f" must hold numbers: {error}.") from error
    if weights.shape != (n_rows,):
        fault = f" needs one number for each of {n_rows:,} rows, but has the shape {weights.shape}."
        raise ArgumentError(SAMPLE_WEIGHT, fault)
    if (wrong := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        fault = f" must be finite and not negative, but entry {wrong[0]} is {weights[wrong[0]]:g}."
        raise ArgumentError(SAMPLE_WEIGHT, fault)
    if not weights.any():
        raise ArgumentError(SAMPLE_WEIGHT, " is zero for every row, so there is nothing to learn.")
    return weights


def rescaled(weights: Array) -> Array:
    """Positive weights in the same proportions, with a sum that suits the length of an epoch."""
    n_rows, peak = len(weights), float(weights.max())
    shares = weights / peak  # whose sum cannot overflow
    total = peak * float(shares.sum())
    if total < n_rows:
        weights = shares * (n_rows / shares.sum())
    elif total > max(MOST_REPEATS * n_rows, CHEAP_EPOCH):
        weights = shares * (max(n_rows, CHEAP_EPOCH) / shares.sum())
    return np.rint(weights) if np.allclose(weights, np.rint(weights), 1e-9, 0) else weights


def _sort_keys(table: Any, index: Array) -> list[Array]:
    """The columns of these rows, as numbers where they are numbers and otherwise as text."""
    rows = _safe_indexing(table, index)
    if sparse.issparse(rows):
        rows = rows[:, np.unique(rows.indices)].toarray()
    columns = np.asarray(rows).reshape(len(index), -1).T
    return [column if column.dtype.kind in "biuf" else _comparable(column) for column in columns]


def _comparable(column: Array) -> Array:
    is_numeric = all(isinstance(cell, Real) for cell in column)
    return column.astype(float) if is_numeric else np.array([str(cell) for cell in column])


def check_class_weight(class_weight: Any) -> None:
    """Refuse a `class_weight` that is wrong whatever the labels."""
    if isinstance(class_weight, Mapping):
        for label, weight in class_weight.items():
            if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
                fault = f" needs a number, at least 0, for the label {label!r}, not {weight!r}."
                raise ArgumentError(CLASS_WEIGHT, fault)
    elif not (
        class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced")
    ):
        fault = f" must be 'balanced' or a dict from labels to weights, not {class_weight!r:.60}."
        raise ArgumentError(CLASS_WEIGHT, fault)


def weigh_classes(class_weight: Any, y: Array, sample_weight: Any) -> Any:
    """Each row's own weight times that of its class."""
    if class_weight is None:
        return sample_weight
    weights = check_weights(sample_weight, len(y))
    classes, codes = np.unique(y, return_inverse=True)
    if not isinstance(class_weight, Mapping):
        totals = np.bincount(codes, weights)
        present = totals > 0
        return weights * (totals[present].mean() / np.where(present, totals, 1))[codes]
    labels = classes.tolist()
    # A fold may lack a class. But if another has no weight, the label is probably misspelt.
    unknown = [label for label in class_weight if label not in labels]
    if unknown and any(label not in class_weight for label in labels):
        fault = f" names {unknown[0]!r}, which is not among the labels {labels!r:.200}."
        raise ArgumentError(CLASS_WEIGHT, fault)
    weights = weights * np.array([float(class_weight.get(label, 1)) for label in labels])[codes]
    if len(np.unique(codes[weights > 0])) < 2 <= len(labels):
        raise ArgumentError(CLASS_WEIGHT, " must leave two classes with a weight above zero.")
    return weights


def hold_out(
    order: np.ndarray, classes: np.ndarray | None, quota: Callable[[int], int]
) -> np.ndarray:
    """A mask of the first rows of each class in a shuffled `order`, but never of all of one.

    `quota` gives the number to hold out of a class of that size. Without `classes` there is one.
    """
    shuffled = np.zeros(len(order)) if classes is None else np.asarray(classes)[order]
    codes, held = np.unique(shuffled, return_inverse=True)[1], np.zeros(len(order), dtype=bool)
    for code in np.unique(codes):
        members = order[codes == code]
        held[members[: min(quota(len(members)), len(members) - 1)]] = True
    return held


def held_at_random(n_rows: int, classes: Array, share: float, seed: int) -> Array:
    """A mask of that share of the rows, and of each of any `classes`."""
    rng, labels = random_stream(seed, 1, 0), np.zeros(n_rows) if classes is None else classes
    order = [rng.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels)]
    return hold_out(np.concatenate(order), labels, lambda n: int(share * n))


def joined(X: Any, unlabelled: Any) -> Any:
    """One table, with `X` first. A frame's columns are matched by name, and keep their kinds."""
    X, more = map(as_table, (X, unlabelled))
    if hasattr(X, "iloc") and hasattr(more, "iloc") and X.ndim == more.ndim == 2:
        more = more.iloc[:, places(more.columns, X.columns, "unlabelled")]
    if len(more.shape) != 2 or more.shape[1:] != X.shape[1:]:
        fault = f" needs rows like the labelled ones, whose shape is {X.shape}, not {more.shape}."
        raise ArgumentError(Argument("unlabelled"), fault)
    if hasattr(X, "iloc"):
        more = more if hasattr(more, "iloc") else pd.DataFrame(dense(more)).infer_objects()
        both = pd.concat([X, more.set_axis(X.columns, axis=1)], ignore_index=True)
        return both.astype(dict.fromkeys(X.select_dtypes("category"), "category"))
    if sparse.issparse(X) or sparse.issparse(more):
        return sparse.vstack([sparse.csr_array(rows) for rows in (X, more)], format="csr")
    return np.concatenate([values(X), values(more)])
