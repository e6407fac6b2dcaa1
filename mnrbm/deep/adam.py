# Exported from book/deep/adam.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: b032fb1e62
"""Adam."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mnrbm.backpropagation import Criterion, Network, loss_and_gradient
from mnrbm.deep.dropout import draw_mask, thinned
from mnrbm.energy import Array

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8


def adam_update(
    vector: Array, gradient: Array, moments: Array, count: int, rate: float
) -> tuple[Array, Array]:
    """The parameters and the two running means after step number `count`, from 1."""
    m = BETA_1 * moments[0] + (1 - BETA_1) * gradient
    v = BETA_2 * moments[1] + (1 - BETA_2) * gradient**2
    mean, size = m / (1 - BETA_1**count), np.sqrt(v / (1 - BETA_2**count))
    return vector - rate * mean / (size + EPSILON), np.array([m, v])


WARM_UP = 0.05  # the share of the run over which the rate climbs to its peak


def cosine_schedule(progress: float) -> float:
    """The rate as a share of its peak, when that share of the run is done."""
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

    def __call__(
        self, vector: Array, network: Network, x: Array, targets: Array, criterion: Criterion
    ) -> Array:
        if self.prepare is not None:
            x, targets = self.prepare(x, targets, network)
        if any(self.dropout):
            x, network = thinned(x, network, self.dropout, self.mask)
        loss, gradient = loss_and_gradient(x, targets, network, criterion)
        self.update(vector, gradient, *next(self.steps))
        return loss

    def mask(self, shape: tuple[int, int], rate: float) -> Array:
        return draw_mask(shape, rate, self.rng)

    def update(self, vector: Array, gradient: Array, count: int, rate: float) -> None:
        vector[:], self.moments[:] = adam_update(vector, gradient, self.moments, count, rate)
