"""Small fits on part of a table, which judge a machine by cells or rows that it has not seen."""

from typing import Any

import numpy as np
from sklearn.base import clone

from mnrbm.energy import Array
from mnrbm.engine.batches import LayerInput, Rows
from mnrbm.engine.randomness import random_stream
from mnrbm.fitting.hardware import training_backend
from mnrbm.fitting.loop import epochs_of, fresh_state, restore
from mnrbm.inputs.table import known_cells
from mnrbm.units.machine import Machine
from mnrbm.units.missing import settle

SIZES = 2, 10, 50, 250  # hidden units
MOST_ROWS, MOST_VALUES = 5000, 2**22  # of a trial
HIDDEN_SHARE = 0.1


def some_states(rbm: Any, X: Any, sample_weight: Any) -> Array:
    """Rows in a random order, as the visible units of a machine that may not yet have seen any."""
    rows = rbm._input(X, sample_weight)
    index = rows.shuffled(random_stream(0))[: min(MOST_ROWS, max(100, MOST_VALUES // rows.width))]
    return rows.X[index].states(np.float32)


def trial(rbm: Any, x: Array, **changes: Any) -> Machine:
    """The machine of an RBM like this one, fitted to the states `x`."""
    other = clone(rbm).set_params(**changes)
    restore(other, rbm._reading() | fresh_state(rbm._progress_.seed))
    for _ in epochs_of(other._pretraining(LayerInput(Rows(x), training_backend(other)))):
        pass
    return other._machine()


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
