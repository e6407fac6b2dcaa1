"""Small fits on part of a table, which judge a machine by cells or rows that it has not seen."""

import math
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import clone

from mnrbm.energy import Array
from mnrbm.engine.batches import LayerInput, Rows, count_batches
from mnrbm.engine.flips import fast_pseudo_log_likelihood
from mnrbm.engine.randomness import random_stream
from mnrbm.fitting.defaults import PRIOR_ROWS
from mnrbm.fitting.hardware import training_backend
from mnrbm.fitting.loop import epochs_of, fresh_state, restore
from mnrbm.inputs.arguments import is_auto
from mnrbm.inputs.table import known_cells
from mnrbm.units.machine import Machine
from mnrbm.units.missing import settle

SIZES = 2, 10, 50, 250  # hidden units
MOST_ROWS, MOST_VALUES = 5000, 2**22  # of a trial
HIDDEN_SHARE = 0.1
PRIORS = 0.3, 1.0, 3.0, 6.0, 10.0, 20.0, 50.0
FEWEST_ROWS, MOST_HELD = 50, 1000  # of flags, for trials of the prior
FEWEST_UPDATES, TRIAL_UPDATES = 200, 2500


def some_states(rbm: Any, X: Any, sample_weight: Any) -> Array:
    """Rows in a random order, as the visible units of a machine that may not yet have seen any."""
    rows = rbm._input(X, sample_weight)
    index = rows.shuffled(random_stream(0))[: min(MOST_ROWS, max(100, MOST_VALUES // rows.width))]
    return rows.X[index].states(np.float32)


def trial(rbm: Any, x: Array, **changes: Any) -> Machine:
    """The machine of an RBM like this one, fitted to the states `x`."""
    return _fitted(rbm, LayerInput(Rows(x), training_backend(rbm)), **changes)


def _fitted(rbm: Any, rows: LayerInput, **changes: Any) -> Machine:
    other = clone(rbm).set_params(**changes)
    restore(other, rbm._reading() | fresh_state(rbm._progress_.seed))
    for _ in epochs_of(other._pretraining(rows)):
        pass
    return other._machine()


def best_prior(rbm: Any, rows: LayerInput) -> dict[str, float]:
    """The recipe's `prior`, if it has one, under which held-out rows score best.

    From the usual value it steps up, or else down, for as long as that gains.
    """
    n_batches = count_batches(rows.n_seen, rbm.batch_size)
    settings = rbm._settings(width=rows.width, n_rows=rows.n_seen, n_batches=n_batches)
    if "prior" not in settings or not is_auto(rbm.weight_decay) or rows.n_rows < FEWEST_ROWS:
        return {}
    order = random_stream(0).permutation(rows.n_rows)
    held, kept = np.split(order, [min(rows.n_rows // 5, MOST_HELD)])
    weights = rows.row_weights
    seen, x = rows.alike(rows.X[kept], None if weights is None else weights[kept]), rows.X[held]
    n_iter = min(settings["n_iter"] // 3, math.ceil(TRIAL_UPDATES / n_batches))
    changes = {"n_components": settings["n_components"], "n_iter": n_iter, "verbose": False}

    @cache
    def score(place: int) -> float:
        decay = PRIORS[place] / min(rows.n_seen, PRIOR_ROWS)
        machine = _fitted(rbm, seen, weight_decay=decay, **changes)
        scores = x.each(partial(fast_pseudo_log_likelihood, theta=machine.in_float64().theta), 1)
        return float(np.average(scores, weights=None if weights is None else weights[held]))

    best = PRIORS.index(settings["prior"])
    for step in (1, -1) if n_iter * n_batches >= FEWEST_UPDATES else ():
        while 0 <= best + step < len(PRIORS) and score(best + step) > score(best):
            best += step
    return {"prior": PRIORS[best]}


def cells_to_hide(units: Any, x: Array) -> Array:
    """A mask of the units of a fraction of the known cells. It is the same each time."""
    sizes = getattr(units, "sizes", None)
    known = ~np.isnan(x) if sizes is None else known_cells(x, units)
    chosen = known & (random_stream(0).random(known.shape) < HIDDEN_SHARE)
    return chosen if sizes is None else np.repeat(chosen, sizes, axis=1)


def misses(machine: Machine, x: Array, hidden: Array) -> Array:
    """The squared error of the best guess at each hidden unit of `x`."""
    guesses = settle(np.where(hidden, np.nan, x), machine)
    return (guesses - x)[hidden] ** 2


def best_size(template: Any, X: Any, sample_weight: Any) -> int:
    """The hidden units that best guess cells which are hidden from them. Ever more are tried."""
    reader = clone(template).set_params(n_components=SIZES[0])
    x = some_states(reader, X, sample_weight)
    hidden, errors = cells_to_hide(reader._visible_units(), x), {}
    for size in SIZES if hidden.any() else SIZES[:1]:
        machine = trial(reader, np.where(hidden, np.nan, x), n_components=size)
        errors[size] = misses(machine, x, hidden).sum()
        if errors[size] > 1.01 * min(errors.values()):
            break
    return min(errors, key=errors.__getitem__)
