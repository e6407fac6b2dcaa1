# Exported from book/units/missing.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 737c9f85cf
"""Missing cells."""

from collections.abc import Callable

import numpy as np

from mnrbm.energy import Array
from mnrbm.units.machine import Machine, block_gibbs


def clamped(x: Array, step: Callable[[Array], Array], n_steps: int) -> Array:
    """The rows after so many steps, each of which changes only the cells that were NaN."""
    unknown, x = np.isnan(x), np.nan_to_num(x)
    rows = unknown.any(axis=1)
    for _ in range(n_steps if rows.any() else 0):
        x[rows] = np.where(unknown[rows], step(x[rows]), x[rows])
    return x


def draw_missing(x: Array, machine: Machine, rng: np.random.Generator, n_steps: int = 5) -> Array:
    """The rows, with each NaN drawn given the rest of its row."""
    return clamped(x, lambda rows: block_gibbs(rows, machine, rng), n_steps)


def settle(x: Array, machine: Machine, n_steps: int = 40) -> Array:
    """The rows, with each NaN at its mean-field estimate."""
    return clamped(x, lambda rows: machine.down(machine.up(rows)), n_steps)
