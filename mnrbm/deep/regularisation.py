# Exported from book/deep/regularisation.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 3553b6b285
"""Dropout, label smoothing and Adam."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mnrbm.backpropagation import (
    Activation,
    Arithmetic,
    Criterion,
    Network,
    Slope,
    linear_units,
    loss_and_gradient,
    unpack,
)
from mnrbm.energy import Array
from mnrbm.markov_chains import bernoulli


def draw_mask(shape: tuple[int, int], rate: float, rng: np.random.Generator) -> Array:
    """For each row and unit, 0 with probability `rate` and otherwise 1 / (1 - rate)."""
    return bernoulli(np.full(shape, 1 - rate), rng) / (1 - rate)


Draw = Callable[[tuple[int, int], float], Array]  # from a shape and a rate to a mask


def masked(activation: Activation, mask: Array) -> Activation:
    def with_mask(z: Array, bias: Array, ops: Arithmetic) -> tuple[Array, Slope]:
        h, slope = activation(z, bias, ops)
        return h * mask, lambda delta: slope(delta * mask)

    return with_mask


def thinned(
    x: Array, network: Network, rates: tuple[float, float], draw: Draw
) -> tuple[Array, Network]:
    """A batch and a network under new masks. `rates` are the input's and the hidden layers'."""
    x, activations = x * draw(x.shape, rates[0]), list(network.activations)
    for depth, (_, bias) in enumerate(network.layers):
        if activations[depth] is not linear_units:
            activations[depth] = masked(activations[depth], draw((len(x), len(bias)), rates[1]))
    return x, network._replace(activations=activations)


def smoothed(targets: Array, fraction: float) -> Array:
    """Rows of targets, with that fraction of each spread evenly over the classes."""
    return (1 - fraction) * targets + fraction / targets.shape[1]


BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8


def adam_update(vector: Array, gradient: Array, moments: Array, count: int, rate: float) -> None:
    """Take step number `count`, from 1. It moves the parameters and both running means in place."""
    m, v = moments
    m *= BETA_1
    m += (1 - BETA_1) * gradient
    v *= BETA_2
    v += (1 - BETA_2) * gradient**2
    root = (1 - BETA_2**count) ** 0.5
    vector -= m / (v**0.5 + EPSILON * root) * (rate * root / (1 - BETA_1**count))


WARM_UP = 0.05  # the fraction of the run over which the rate climbs to its peak


def cosine_schedule(progress: float) -> float:
    """The rate relative to its peak, when that fraction of the run is done."""
    return float(min(progress / WARM_UP, (1 + np.cos(np.pi * progress)) / 2))


Prepare = Callable[[Array, Array, Network], tuple[Array, Array]]


@dataclass
class Adam:
    """One step on each batch. `steps` yields each one's number and learning rate."""

    moments: Array
    steps: Iterator[tuple[int, float]]
    dropout: tuple[float, float]
    rng: np.random.Generator
    prepare: Prepare | None = None
    decay: float = 0.0

    def __call__(
        self, vector: Array, network: Network, x: Array, targets: Array, criterion: Criterion
    ) -> Array:
        if self.prepare is not None:
            x, targets = self.prepare(x, targets, network)
        if any(self.dropout):
            x, network = thinned(x, network, self.dropout, self.mask)
        loss, gradient = loss_and_gradient(x, targets, network, criterion)
        if self.decay:
            pairs = zip(unpack(gradient, network.sizes), network.layers, strict=True)
            for (of_weights, _), (weights, _) in pairs:
                of_weights += self.decay * weights
        self.update(vector, gradient, *next(self.steps))
        return loss

    def mask(self, shape: tuple[int, int], rate: float) -> Array:
        return draw_mask(shape, rate, self.rng)

    def update(self, vector: Array, gradient: Array, count: int, rate: float) -> None:
        adam_update(vector, gradient, self.moments, count, rate)
