"""A machine column by column, and how likely it finds a cell or a word in its row."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from mnrbm.deep.labels import SideBySide
from mnrbm.energy import Array, Parameters
from mnrbm.engine.flips import fast_pseudo_log_likelihood
from mnrbm.engine.randomness import random_stream
from mnrbm.engine.threads import one_numpy_thread
from mnrbm.inputs.arguments import of_rbm
from mnrbm.inputs.counts import CountEncoder
from mnrbm.inputs.encoder import Encoder
from mnrbm.inputs.table import binary_units, known_cells
from mnrbm.io.errors import ArgumentError
from mnrbm.units.categorical import TableUnits
from mnrbm.units.counts import CountUnits, completion_scores, perplexity
from mnrbm.units.kinds import BERNOULLI
from mnrbm.units.machine import Machine
from mnrbm.units.missing import settle
from mnrbm.units.surprise import log_conditional, log_conditionals

SAMPLED_COLUMNS, SAMPLED_CELLS = 32, 2048


def counts_words(machine: Machine) -> bool:
    return isinstance(machine.visible, CountUnits)


def by_column(machine: Machine) -> Any:
    """The machine with its visible units as a table's, for a formula that sums over a column."""
    if isinstance(machine.visible, TableUnits):
        return machine
    if counts_words(machine):
        raise ValueError(
            "Counts have a partition function for each length of document. Use score, or "
            "log_likelihood with one MixedNormRBM."
        )
    if not machine.visible.is_binary:
        raise ArgumentError(
            "This score needs units that are given by name, such as ",
            *(of_rbm("visible", "binary"), " or ", of_rbm("visible", "gaussian")),
            ". With an object for the units, compare rows by their free energy.",
        )
    return machine._replace(visible=binary_units(len(machine.theta.visible_bias)))


def widened(machine: Machine, theta: Parameters, more: TableUnits, base_bias: Array) -> Machine:
    """The machine `theta`, whose visible units are this one's and then `more`, with base rates."""
    own: Any = machine.visible
    if own is BERNOULLI and set(more.kinds) == {"binary"}:
        visible: Any = own
    elif own is BERNOULLI or isinstance(own, TableUnits):
        own = by_column(machine).visible
        visible = TableUnits([*own.kinds, *more.kinds], [*own.sizes, *more.sizes], own.variance)
    else:
        visible = SideBySide(own, more, len(machine.base_bias))
    return Machine(theta, visible, base_bias=np.concatenate([machine.base_bias, base_bias]))


def thresholded(x: Array, machine: Machine) -> Array:
    """The states that are scored. Binary units read probabilities, but only 0 and 1 have one."""
    return np.rint(x).clip(0, 1) if machine.visible.is_binary else x


def cell_scores(X: Any, encoder: Encoder, machine: Machine) -> Array:
    """log p(cell | the rest of its row) for standardised columns, or NaN for a missing one."""
    table = by_column(machine)

    def scores(x: Array) -> Array:
        found = log_conditionals(settle(thresholded(x, machine), table), table)
        return np.where(known_cells(x, table.visible), found, np.nan)

    found = encoder.encode(X).in_float64(scores, 8 * len(machine.theta.hidden_bias))
    surprises = encoder.surprises(X)
    return np.where(surprises, -surprises, found)


def row_scores(X: Any, encoder: Encoder, machine: Machine) -> Array:
    """The pseudo-log-likelihood of each checked row, or a document's score under completion."""
    if counts_words(machine):
        return CountEncoder.as_written(X).each(partial(completion_scores, machine=machine), 1)
    is_binary = machine.visible.is_binary and machine.hidden is BERNOULLI
    if is_binary and not (encoder.takes_missing and np.isnan(X).any()):
        theta = machine.in_float64().theta
        width = 4 * len(theta.hidden_bias)  # the chances of 16 states for every 4 units
        return encoder.encode(X).each(
            lambda x: fast_pseudo_log_likelihood(thresholded(x, machine), theta), width
        )
    stretches = encoder.encode(X).in_float64(encoder.log_stretches, 1)
    return np.nansum(cell_scores(X, encoder, machine) - stretches, axis=1)


def word_figures(X: Any, encoder: Encoder, machine: Machine) -> dict[str, float]:
    """The perplexity of checked documents. Other rows have none."""
    if not counts_words(machine):
        return {}
    return {"perplexity": perplexity(row_scores(X, encoder, machine), X)}


def sampled_scores(x: Array, machine: Machine) -> dict[str, float]:
    """A quick figure of some validation states, by name, if the units allow one."""
    with one_numpy_thread():
        if counts_words(machine):
            return {"perplexity": perplexity(completion_scores(np.rint(x), machine), np.rint(x))}
        with suppress(ArgumentError, NotImplementedError):  # units need not list their values
            states = thresholded(x, machine)
            return {"pseudo_likelihood": _of_some_cells(states, by_column(machine))}
    return {}


def _of_some_cells(x: Array, table: Any) -> float:
    """The mean pseudo-log-likelihood of rows, from a sample of cells that is the same each time."""
    known, rng = known_cells(x, table.visible), random_stream(0)
    columns = rng.permutation(np.flatnonzero(known.any(axis=0)))[:SAMPLED_COLUMNS].tolist()
    n_cells = SAMPLED_CELLS // (8 if len(table.visible.variance) else 1)  # a density needs a grid
    x = settle(x, table, n_steps=10)
    z, scores = table.hidden_input(x), []
    for c in columns:
        rows = rng.permutation(np.flatnonzero(known[:, c]))[: n_cells // len(columns)]
        scores.append(log_conditional(x[rows], z[rows], table, c).mean())
    return float(np.mean(scores or 0) * known.shape[1])
