"""What the deep models' own epochs need of a NumPy backend: binary units, and steps of Adam."""

from collections.abc import Sequence

import numpy as np

from mnrbm.deep.labels import Steps
from mnrbm.energy import Array, Parameters
from mnrbm.engine.backends import Backend
from mnrbm.engine.gibbs import layer_output
from mnrbm.units.kinds import BinaryColumns

Parts = Sequence[Sequence[Array]]  # a model's arrays, such as a `Parameters` for each layer


class FastBinary(BinaryColumns):
    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def respond(self, u: Array) -> Array:
        return self.backend.logistic(u, np.zeros(u.shape[1], np.float32))

    def mean(self, h: Array, theta: Parameters) -> Array:
        return layer_output(h, (theta.weights.T, theta.visible_bias), self.backend)

    def draw(self, mean: Array, rng: np.random.Generator) -> Array:
        states = self.backend.empty(*mean.shape)
        self.backend.draw(np.ascontiguousarray(mean), states, rng)
        return states


class FastSteps(Steps):
    def __init__(self, rng: np.random.Generator, backend: Backend) -> None:
        super().__init__(rng, backend, FastBinary(backend))
        self.backend = backend

    def summed_out(self, z: Array, bias: Array) -> tuple[Array, Array]:
        p = np.array(z, order="F")
        return self.backend.anneal(p, bias, 0, 1), p


def ascend(
    parts: Parts,
    updates: Parts,
    moments: list[Array],
    step: tuple[int, float],
    decay: float,
    backend: Backend,
) -> None:
    """Move each array along its update by Adam, in place. Matrices also decay.

    `moments` is empty at first. `step` is this one's number, from 1, and its rate.
    """
    pairs = [pair for own in zip(parts, updates, strict=True) for pair in zip(*own, strict=True)]
    moments += [np.zeros((2, array.size), np.float32) for array, _ in pairs[len(moments) :]]
    for (array, update), own in zip(pairs, moments, strict=True):
        update = np.ascontiguousarray(update, np.float32)
        if decay and array.ndim == 2:
            backend.add_scaled(update, -decay, array)
        backend.adam(array.ravel(), update.ravel(), own, step[0], -step[1])
