# Exported from book/machine/markov_chains.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: e9a03d6952
"""Markov chains and Gibbs sampling."""

from typing import Any

import numpy as np

from mnrbm.energy import (
    Array,
    Parameters,
    all_states,
    hidden_probabilities,
    layer_probability,
    visible_probabilities,
)
from mnrbm.registry import register


def transition_matrix(theta: Parameters) -> Array:
    """The chance that a Gibbs step leads from each visible state to each, for a tiny RBM."""
    xs, hs = (all_states(n_units) for n_units in theta.weights.shape)
    up = layer_probability(hs[None], hidden_probabilities(xs, theta)[:, None])
    down = layer_probability(xs[None], visible_probabilities(hs, theta)[:, None])
    return up @ down


def bernoulli(p: Array, rng: np.random.Generator) -> Array:
    """A 1 with probability p and otherwise a 0, for each entry."""
    p = np.asarray(p)
    return (rng.random(p.shape) < p).astype(p.dtype)


@register
class BinaryUnits:
    """Visible units that are 0 or 1. Units of your own have the same three methods."""

    def mean(self, h: Array, theta: Parameters) -> Array:
        """The expected visible units, for each row of hidden states `h`: Eq. 4."""
        return visible_probabilities(h, theta)

    def draw(self, mean: Array, rng: np.random.Generator) -> Array:
        """Random states with that `mean`, from the generator `rng`."""
        return bernoulli(mean, rng)

    def energy(self, x: Array, theta: Parameters) -> Array:
        """The terms of Eq. 3 that hold no hidden unit, for each row of `x`."""
        return -x @ theta.visible_bias


BINARY = BinaryUnits()


def gibbs_step(
    x: Array,
    theta: Parameters,
    rng: np.random.Generator,
    sample_visible: bool = True,
    units: Any = BINARY,
) -> Array:
    """Draw h given x, then a new x given h (or only its mean)."""
    h = bernoulli(hidden_probabilities(x, theta), rng)
    mean = units.mean(h, theta)
    return units.draw(mean, rng) if sample_visible else mean


def complete(
    x: Array,
    theta: Parameters,
    rng: np.random.Generator,
    units: Any = BINARY,
    n_steps: int = 5,
) -> Array:
    """The rows, with each NaN drawn given the rest of its row."""
    unknown, x = np.isnan(x), np.nan_to_num(x)
    rows = unknown.any(axis=1)  # the others need no chain
    for _ in range(n_steps if rows.any() else 0):
        x[rows] = np.where(unknown[rows], gibbs_step(x[rows], theta, rng, units=units), x[rows])
    return x
