"""Encoded rows with a machine's best guess in the place of each missing cell."""

from collections.abc import Callable

import numpy as np

from mnrbm.energy import Array
from mnrbm.engine.batches import Rows, chunks
from mnrbm.units.machine import Machine
from mnrbm.units.missing import settle


def with_unseen(x: Array, machine: Machine) -> Array:
    """The states, with NaN for the visible units that a deep model's machine has beyond them."""
    n_unseen = len(machine.theta.visible_bias) - x.shape[1]
    return np.pad(x, [(0, 0), (0, n_unseen)], constant_values=np.nan)


def settled(x: Array, get_machine: Callable[[], Machine]) -> Array:
    """The states, completed. The machine is asked for only if one of them is missing."""
    if not (holes := np.isnan(x).any(axis=1)).any():
        return x
    machine, x = get_machine(), x.copy()
    x[holes] = settle(with_unseen(x[holes], machine), machine)[:, : x.shape[1]]
    return x


def filled(rows: Rows, machine: Machine) -> Rows:
    """The same for all rows: at once if their states are held, and otherwise batch by batch."""

    def guess(some: Rows) -> Array:
        return settled(some.states(some.dtype), lambda: machine)

    if rows.expand:
        return Rows(rows, expand=guess)
    if not np.isnan(rows.source).any():
        return rows
    states = np.empty(rows.shape, rows.dtype)
    for chunk in chunks(len(rows), max(machine.theta.weights.shape)):
        states[chunk] = guess(rows[chunk])
    return Rows(states)
