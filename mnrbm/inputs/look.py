"""The one look at the training data, which says what kind it is and so chooses the encoder."""

from typing import Any

import numpy as np
from scipy import sparse

from mnrbm.energy import Array
from mnrbm.engine.batches import Rows
from mnrbm.engine.randomness import random_stream
from mnrbm.inputs.arguments import is_auto, is_set, of_rbm
from mnrbm.inputs.counts import CountEncoder
from mnrbm.inputs.encoder import Encoder
from mnrbm.inputs.frames import as_table, holds_only_numbers
from mnrbm.inputs.scaled import (
    OVERSHOOT,
    ScaledEncoder,
    choose_range,
    column_extremes,
    some_rows,
    warn_of_other_scale,
)
from mnrbm.inputs.table import WHOLE_ROWS, TableEncoder, is_table_setting
from mnrbm.io.errors import ArgumentError
from mnrbm.markov_chains import BinaryUnits

IMAGE_WIDTH = 64  # fewer columns than this are not taken for an image
FEW_LEVELS = 10  # columns of so few whole numbers are ratings or the like, and not shades
LEAST_LIKENESS = 0.1  # by which neighbouring pixels are more correlated than any two
FULLEST_COUNTS, LEAST_ONES = 0.2, 0.4  # of word counts: the cells not 0, and the 1s among those


def choose_encoder(
    X: Any, weights: Array, rbm: Any, model: Any, is_part: bool
) -> tuple[Encoder, Rows]:
    """The encoder of a model's first training rows, and those rows as it encodes them.

    The settings of the first layer, `rbm`, may overrule the look. `is_part` says that more rows
    will follow.
    """
    check_reading(rbm)
    X, visible, is_open = as_table(X), rbm.visible, leaves_it_open(rbm)
    has_cells = is_open and X.ndim == 2 and 0 not in X.shape and not holds_only_numbers(X)
    is_table = has_cells or is_table_setting(visible)
    are_own_units = not (is_table or visible is None or isinstance(visible, str))
    checker = TableEncoder([]) if is_table else ScaledEncoder("binary", None, are_own_units)
    rows = checker.check(X, model, reset=True)
    seen = "table" if is_table or not holds_only_numbers(rows) else look_at(rows)
    encoder: Encoder
    if visible == "counts" or (is_open and not is_table and look_like_counts(rows)):
        encoder = CountEncoder.of(rows, weights)
    elif is_table or (is_open and seen == "table"):
        rows = X if hasattr(X, "iloc") else rows
        encoder = TableEncoder.of(rows, visible, weights)
    elif are_own_units and is_auto(rbm.input_range) and not isinstance(visible, BinaryUnits):
        encoder = ScaledEncoder(seen, None, are_own_units)
    else:
        kind, extremes = "pixels" if visible == "pixels" else seen, column_extremes(rows)
        input_range = choose_range(rbm.input_range, rows, extremes, kind, is_part)
        warn_of_other_scale(*extremes, input_range, rows)
        return ScaledEncoder(kind, input_range, are_own_units), Rows(rows, input_range)
    return encoder, encoder.encode(rows)


def recipe_asked_by(visible: Any) -> str:
    """The recipe that a setting asks for, before any data are seen. By default it is pixels'."""
    return "table" if is_table_setting(visible) else "counts" if visible == "counts" else "pixels"


def leaves_it_open(rbm: Any) -> bool:
    """Whether an RBM lets the data choose its units: no setting is one of binary units alone."""
    are_binary = is_set(rbm.jumps, True) or _skips_the_draw(rbm) or not is_auto(rbm.input_range)
    return rbm.visible is None and not are_binary


def allows_missing(rbm: Any) -> bool:
    """Whether an RBM's settings let NaN stand for a missing cell."""
    if rbm.visible is None:
        return leaves_it_open(rbm)
    return not (isinstance(rbm.visible, str) and rbm.visible in WHOLE_ROWS)


def check_reading(rbm: Any) -> None:
    """Refuse settings that contradict the visible units which an RBM asks for."""
    if rbm.input_range is None:
        raise ArgumentError(of_rbm("input_range"), " cannot be None. The default is 'auto'.")
    recipe, under = recipe_asked_by(rbm.visible), ("Under this ", of_rbm("visible"))
    if recipe == "counts" and not is_auto(rbm.input_range):
        raise ArgumentError("Counts are not scaled, so leave out ", of_rbm("input_range"), ".")
    if recipe == "table" and not is_auto(rbm.input_range):
        fault = " each column is standardised, so leave out "
        raise ArgumentError(*under, fault, of_rbm("input_range"), ".")
    if recipe == "table" and _skips_the_draw(rbm):
        fault = " the chains must draw their visible units. Give "
        raise ArgumentError(*under, fault, of_rbm("sample_visible", True), ".")


def _skips_the_draw(rbm: Any) -> bool:
    return any(is_set(getattr(own, "sample_visible", True), False) for own in (rbm, rbm.sampler))


def look_at(X: Any) -> str:
    """ "pixels", "binary" or "table", for checked rows of numbers with no missing cells."""
    rows = some_rows(X)
    if not (sparse.issparse(X) or _have_one_scale(rows, X.dtype)):
        return "table"
    return "pixels" if X.shape[1] >= IMAGE_WIDTH and _likeness(rows) > LEAST_LIKENESS else "binary"


def look_like_counts(X: Any) -> bool:
    """Whether checked rows are wide, mostly 0, and otherwise whole numbers that are often 1."""
    if X.shape[1] < IMAGE_WIDTH or not X.min() >= 0 or X.max() < 3:  # 0, 1 and 2 may be codes
        return False
    rows = some_rows(X)
    counts = rows[rows > 0]
    is_sparse = 0 < counts.size <= FULLEST_COUNTS * rows.size
    return is_sparse and not (counts % 1).any() and np.mean(counts == 1) >= LEAST_ONES


def _have_one_scale(rows: Array, dtype: Any) -> bool:
    """Whether all columns are two-valued alike, or are many and run from one black to one white."""
    low, high = rows.min(), rows.max()
    between = rows[(rows > low) & (rows < high)]
    if not between.size or rows.shape[1] < IMAGE_WIDTH:
        return not between.size
    if max(-low, high) <= 1 + OVERSHOOT:
        return True
    reaching = max(np.mean(rows.min(axis=0) == low), np.mean(rows.max(axis=0) == high))
    return (dtype == np.uint8 or reaching >= 0.5) and len(np.unique(between)) + 2 > FEW_LEVELS


def _likeness(rows: Array) -> float:
    """The correlation of neighbouring columns, less that of columns that are paired at random."""
    rows = rows - rows.mean(axis=0)
    shuffled = rows[:, random_stream(0).permutation(rows.shape[1])]
    near, far = (np.sum(own[:, 1:] * own[:, :-1]) for own in (rows, shuffled))
    return float((near - far) / (np.sum(rows * rows) or 1))
