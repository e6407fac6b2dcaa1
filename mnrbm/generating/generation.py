# Exported from book/generating/generation.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 5c0a07624b
"""Generating."""

from collections.abc import Sequence

import numpy as np

from mnrbm.energy import Array
from mnrbm.units.machine import Machine, block_gibbs


def descend(h: Array, machines: Sequence[Machine], rng: np.random.Generator) -> Array:
    """From hidden states of the last machine, sample downwards. Returns the input's means."""
    for machine in reversed(machines[1:]):
        h = machine.visible.draw(machine.down(h), rng)
    return machines[0].down(h)


def sample_stack(
    x: Array, machines: Sequence[Machine], n_steps: int, rng: np.random.Generator
) -> Array:
    """Run a chain in the top RBM from each row of its visible states `x`, and then descend."""
    top = machines[-1]
    for _ in range(n_steps - 1):
        x = block_gibbs(x, top, rng)
    return descend(top.hidden.draw(top.up(x), rng), machines, rng)


def fill_in(
    known: Array,
    missing: Array,
    mean: Array,
    machine: Machine,
    n_steps: int,
    rng: np.random.Generator,
) -> Array:
    """The expected values of the `missing` entries, by a chain that starts from `mean`."""
    total, n_skipped = 0.0, n_steps // 2
    for k in range(n_steps):
        x = np.where(missing, machine.visible.draw(mean, rng), known)
        mean = block_gibbs(x, machine, rng, sample_visible=False)
        if k >= n_skipped:
            total = total + mean
    return total / (n_steps - n_skipped)
