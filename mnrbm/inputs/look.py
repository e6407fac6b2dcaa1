"""The one look at the training data, which says what kind it is and so chooses the encoder."""

from typing import Any

import numpy as np

from mnrbm.energy import Array
from mnrbm.engine.batches import Rows
from mnrbm.inputs.arguments import is_auto, is_set, of_rbm
from mnrbm.inputs.counts import CountEncoder
from mnrbm.inputs.encoder import Encoder
from mnrbm.inputs.evidence import Evidence
from mnrbm.inputs.frames import as_table, holds_only_numbers
from mnrbm.inputs.scaled import (
    ScaledEncoder,
    choose_range,
    column_extremes,
    warn_of_other_scale,
)
from mnrbm.inputs.table import WHOLE_ROWS, TableEncoder, is_table_setting
from mnrbm.io.errors import ArgumentError
from mnrbm.markov_chains import BinaryUnits

WIDEST_TABLE = 1000  # columns. More, if mostly 0, keep their zeros and get only a scale each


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
    evidence = None if is_table or not holds_only_numbers(rows) else Evidence(rows)
    seen, width = evidence.kind() if evidence else "table", rows.shape[1]
    is_vast = evidence is not None and width > WIDEST_TABLE and evidence.are_mostly_zero()
    encoder: Encoder
    if visible == "counts" or (is_open and seen == "counts"):
        encoder = CountEncoder.of(rows, weights, is_rescaled=model is not rbm)
    elif is_table or (is_open and seen == "table" and not is_vast):
        rows = X if hasattr(X, "iloc") else rows
        encoder = TableEncoder.of(rows, visible, weights)
    elif are_own_units and is_auto(rbm.input_range) and not isinstance(visible, BinaryUnits):
        encoder = ScaledEncoder(seen.replace("counts", "binary"), None, are_own_units)
    else:
        kind = "pixels" if visible == "pixels" else seen.replace("counts", "binary")
        least, greatest = (evidence.least, evidence.greatest) if evidence else column_extremes(rows)
        extremes = np.minimum(least, 0) if is_vast else least, greatest
        setting = "per-feature" if is_open and kind == "table" else rbm.input_range
        input_range = choose_range(setting, rows, extremes, kind, is_part)
        warn_of_other_scale(least, greatest, input_range, rows)
        clips = kind == "pixels" or not is_open
        recipe = _special_recipe(evidence, kind, rbm, model) if evidence else None
        encoder = ScaledEncoder(kind, input_range, are_own_units, clips, recipe)
        return encoder, Rows(rows, input_range, clips=clips)
    return encoder, encoder.encode(rows)


def _special_recipe(evidence: Evidence, kind: str, rbm: Any, model: Any) -> str | None:
    """An RBM by itself learns the distribution of flags. In a stack it is there for its code."""
    if kind == "pixels":
        return evidence.image_recipe() if rbm.visible is None else None
    may_keep_chains = rbm.sampler is None and not is_set(rbm.persistent, False)
    is_free = model is rbm and leaves_it_open(rbm) and may_keep_chains
    return "flags" if is_free and evidence.are_flags() else None


def are_plain_flags(X: Any) -> bool:
    """Whether these rows have two values, and are no images."""
    return holds_only_numbers(X) and (seen := Evidence(X)).are_flags() and seen.kind() == "binary"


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
