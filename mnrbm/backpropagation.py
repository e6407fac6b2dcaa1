# Exported from book/network/backpropagation.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: eaa4064522
"""Softmax and back-propagation."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mnrbm.energy import Array, sigmoid
from mnrbm.stacking import Layer


def log_probabilities(scores: Array, xp: Any = np) -> Array:
    """The logarithm of the softmax: of each class's probability, for each row."""
    shifted = scores - xp.amax(scores, 1)[:, None]
    return shifted - xp.log(xp.exp(shifted).sum(1))[:, None]


Criterion = Callable[[Array, Array, Any], tuple[Array, Array]]
LOGIT_LIMIT = 30.0  # e⁻³⁰ ≈ 1e-13: nothing to a model, and its square is still a normal float32


def cross_entropy(scores: Array, targets: Array, xp: Any = np) -> tuple[Array, Array]:
    """The mean loss of a batch with one-hot `targets`, and its derivative by each score."""
    log_p = log_probabilities(scores, xp)
    loss = -(targets * log_p).sum() / len(targets)
    return loss, (xp.exp(log_p.clip(min=-LOGIT_LIMIT)) - targets) / len(targets)


class Arithmetic:
    """The operations that take a network's time. A backend's may overwrite `z` and `delta`."""

    xp: Any = np

    def empty(self, *shape: int) -> Array:
        return np.empty(shape)

    def matmul(self, a: Array, b: Array, out: Array = None) -> Array:
        return np.matmul(a, b, out=out)

    def dot(self, x: Array, y: Array) -> float:
        return float(x @ y)

    def logistic(self, z: Array, bias: Array) -> Array:
        return sigmoid(z + bias)

    def through_sigmoid(self, delta: Array, h: Array) -> Array:
        """`delta` times the slope of sigmoid units whose output is `h`."""
        return delta * h * (1 - h)


PLAIN = Arithmetic()


Slope = Callable[[Array], Array]
Activation = Callable[[Array, Array, Arithmetic], tuple[Array, Slope]]


def sigmoid_units(z: Array, bias: Array, ops: Arithmetic) -> tuple[Array, Slope]:
    h = ops.logistic(z, bias)
    return h, lambda delta: ops.through_sigmoid(delta, h)


def linear_units(z: Array, bias: Array, ops: Arithmetic) -> tuple[Array, Slope]:
    return z + bias, lambda delta: delta


def pack(layers: Sequence[Layer], xp: Any = np) -> Array:
    """All weights and biases as one vector."""
    return xp.concatenate([part.ravel() for layer in layers for part in layer])


def unpack(vector: Array, sizes: Sequence[int]) -> list[Layer]:
    """The layers of a network with these sizes, as views into one vector."""
    layers, start = [], 0
    for n_in, n_out in pairwise(sizes):
        middle, stop = start + n_in * n_out, start + (n_in + 1) * n_out
        layers.append((vector[start:middle].reshape(n_in, n_out), vector[middle:stop]))
        start = stop
    return layers


class Network(NamedTuple):
    layers: Sequence[Layer]
    activations: Sequence[Activation]
    ops: Arithmetic = PLAIN

    @property
    def sizes(self) -> list[int]:
        return [len(self.layers[0][0]), *(len(bias) for _, bias in self.layers)]

    def at(self, vector: Array) -> "Network":
        """The same network, with its parameters in `vector`."""
        return self._replace(layers=unpack(vector, self.sizes))


def sigmoid_network(layers: Sequence[Layer], ops: Arithmetic = PLAIN) -> Network:
    """Sigmoid layers under a linear one, which gives the scores."""
    return Network(layers, [sigmoid_units] * (len(layers) - 1) + [linear_units], ops)


def sweep_up(x: Array, network: Network) -> tuple[list[Array], list[Slope]]:
    """The input and each layer's output, and each layer's slope."""
    outputs, slopes, ops = [x], [], network.ops
    for (weights, bias), activation in zip(network.layers, network.activations, strict=True):
        output, slope = activation(ops.matmul(outputs[-1], weights), bias, ops)
        outputs.append(output)
        slopes.append(slope)
    return outputs, slopes


def loss_and_gradient(
    x: Array, targets: Array, network: Network, criterion: Criterion = cross_entropy
) -> tuple[Array, Array]:
    """The mean loss of a batch, and its gradient as one vector."""
    (outputs, slopes), ops = sweep_up(x, network), network.ops
    loss, delta = criterion(outputs[-1], targets, ops.xp)
    gradient = ops.empty(sum((n_in + 1) * n_out for n_in, n_out in pairwise(network.sizes)))
    for depth, (of_weights, of_bias) in reversed(list(enumerate(unpack(gradient, network.sizes)))):
        delta = slopes[depth](delta)
        ops.matmul(outputs[depth].T, delta, out=of_weights)
        of_bias[:] = delta.sum(0)
        if depth > 0:
            weights, _ = network.layers[depth]
            delta = ops.matmul(delta, weights.T)
    return loss, gradient
