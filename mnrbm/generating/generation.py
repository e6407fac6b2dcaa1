# Exported from book/generating/generation.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 0fd7615308
"""Generating."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mnrbm.energy import Array, Parameters, hidden_probabilities
from mnrbm.markov_chains import BINARY, BinaryUnits, bernoulli, gibbs_step


def descend(
    h: Array, thetas: Sequence[Parameters], units: Sequence[Any], rng: np.random.Generator
) -> Array:
    """From states above these layers, sample downwards. Returns the input's means."""
    for theta, own in zip(thetas[:0:-1], units[:0:-1], strict=True):
        h = own.draw(own.mean(h, theta), rng)
    return units[0].mean(h, thetas[0])


def sample_stack(
    start: Array,
    thetas: Sequence[Parameters],
    units: Sequence[Any],
    n_steps: int,
    rng: np.random.Generator,
) -> Array:
    """Run a chain in the top RBM from each row of the means `start`, and then descend."""
    x = units[-1].draw(start, rng)
    for _ in range(n_steps - 1):
        x = gibbs_step(x, thetas[-1], rng, units=units[-1])
    return descend(bernoulli(hidden_probabilities(x, thetas[-1]), rng), thetas, units, rng)


def fill_in(
    known: Array,
    missing: Array,
    mean: Array,
    theta: Parameters,
    n_steps: int,
    rng: np.random.Generator,
    units: BinaryUnits = BINARY,
) -> Array:
    """The expected values of the `missing` entries, by a chain that starts from `mean`."""
    total, n_skipped = 0.0, n_steps // 2
    for k in range(n_steps):
        x = np.where(missing, units.draw(mean, rng), known)
        mean = gibbs_step(x, theta, rng, sample_visible=False, units=units)
        if k >= n_skipped:
            total = total + mean
    return total / (n_steps - n_skipped)
