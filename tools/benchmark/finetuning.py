"""Contenders for the gradient evaluations of fine-tuning."""

from functools import partial
from itertools import pairwise

import numpy as np

from mnrbm.backpropagation import cross_entropy, loss_and_gradient, sigmoid_network, unpack
from mnrbm.conjugate_gradient import minimise
from mnrbm.energy import Array
from mnrbm.engine.adam import FusedAdam
from mnrbm.engine.compiled import fastest
from mnrbm.engine.randomness import random_stream
from mnrbm.fitting.hardware import get_backend
from tools.benchmark.timing import Work


def floor(x: Array, sizes: list[int], n_evaluations: int) -> Work:
    """Each layer's three products, but for the one below the first, into existing arrays."""
    rng = np.random.default_rng(0)
    weights = [rng.random(shape, dtype=np.float32) / shape[0] for shape in pairwise(sizes)]
    outputs = [x, *(np.empty((len(x), size), np.float32) for size in sizes[1:])]
    deltas, gradients = [np.ones_like(out) for out in outputs], [W.copy() for W in weights]

    def evaluations() -> None:
        for _ in range(n_evaluations):
            for depth, W in enumerate(weights):
                np.matmul(outputs[depth], W, out=outputs[depth + 1])
            for depth in reversed(range(len(weights))):
                np.matmul(outputs[depth].T, deltas[depth + 1], out=gradients[depth])
                if depth:
                    np.matmul(deltas[depth + 1], weights[depth].T, out=deltas[depth])

    return evaluations


def ours(vector: Array, x: Array, targets: Array, sizes: list[int], name: str) -> tuple[Work, int]:
    """One batch's three line searches, and how many evaluations they take."""
    backend = fastest(get_backend(name), np.inf)
    vector, x, targets = map(backend.asarray, (vector, x, targets))
    network, count = sigmoid_network(unpack(vector, sizes), backend), 0

    def objective(point: Array) -> tuple[Array, Array]:
        return loss_and_gradient(x, targets, network.at(point))

    def counted(point: Array) -> tuple[Array, Array]:
        nonlocal count
        count += 1
        return objective(point)

    minimise(counted, vector, 3, backend)
    return partial(minimise, objective, vector, 3, backend), count


def adam(
    vector: Array, x: Array, targets: Array, sizes: list[int], n_steps: int, **hardware: str
) -> Work:
    """Steps of Adam with dropout, on one batch."""
    backend = fastest(get_backend(hardware["backend"], "cpu", hardware["precision"]), np.inf)
    given = vector.copy(), x, targets, np.zeros((2, len(vector)))
    (vector, x, targets, moments), rng = map(backend.asarray, given), random_stream(0)

    network = sigmoid_network(unpack(vector, sizes), backend)

    def steps() -> None:
        rates = ((count, 1e-4) for count in range(1, n_steps + 1))
        solver = FusedAdam(moments, rates, (0.2, 0.2), rng, backend=backend)
        for _ in range(n_steps):
            solver(vector, network, x, targets, cross_entropy)

    return steps
