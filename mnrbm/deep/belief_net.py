# Exported from book/deep/belief_net.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 9e56eca824
"""A stack as a model of its data."""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from mnrbm.energy import Array, Parameters
from mnrbm.markov_chains import bernoulli
from mnrbm.stacking import Layer, propagate
from mnrbm.units.kinds import Units


def log_generated(x: Array, h: Array, theta: Parameters, units: Units) -> Array:
    """log p(x | h), for each row of `x` with the same row of `h`."""
    u = h @ theta.weights.T + theta.visible_bias
    return (x * u).sum(axis=1) - units.own_energy(x) - units.log_sum(u)


def entropy(q: Array) -> Array:
    """H(q) of independent binary units, for each row of their probabilities."""
    return (entr(q) + entr(1 - q)).sum(axis=1)


def directed_terms(
    x: Array,
    recognition: Sequence[Layer],
    thetas: Sequence[Parameters],
    units: Sequence[Units],
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """What the directed layers add to each row's bound, and the states that were drawn on top."""
    total = np.zeros(len(x))
    for layer, theta, own in zip(recognition, thetas, units, strict=True):
        q = propagate(x, [layer])
        h = bernoulli(q, rng)
        total, x = total + log_generated(x, h, theta, own) + entropy(q), h
    return total, x
