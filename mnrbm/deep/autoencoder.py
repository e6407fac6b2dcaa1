# Exported from book/deep/autoencoder.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 014502b701
"""The deep autoencoder."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mnrbm.backpropagation import PLAIN, Arithmetic, Criterion, Network, linear_units, sigmoid_units
from mnrbm.deep.labels import Function, Steps, cd_gradient
from mnrbm.energy import Array, Parameters
from mnrbm.stacking import Layer


def linear_gradient(x: Array, theta: Parameters, push: Function, steps: Steps) -> Parameters:
    """CD-1 for binary visible units, and Gaussian hidden units of variance 1."""

    def up(states: Array) -> Array:
        return steps.ops.matmul(states, theta.weights) + theta.hidden_bias

    def down(means: Array) -> Array:
        noise = steps.rng.standard_normal(means.shape, dtype=np.float32)
        return steps.binary.mean(means + noise, theta)

    return cd_gradient(x, up, down, push, 1, steps.ops)[0]


def unrolled(thetas: Sequence[Parameters]) -> list[Layer]:
    """The layers of the encoder, and then those of the decoder."""
    return [(W, a) for W, _, a in thetas] + [(W.T, b) for W, b, _ in reversed(thetas)]


def autoencoder(layers: Sequence[Layer], ops: Arithmetic = PLAIN) -> Network:
    """Each half is sigmoid layers under a linear one."""
    half = [sigmoid_units] * (len(layers) // 2 - 1) + [linear_units]
    return Network(layers, 2 * half, ops)


def reconstruction(respond: Callable[[Array], Array]) -> Criterion:
    """The derivative of -log p(x | u) by u, for units whose mean is `respond(u)`.

    Adam needs no loss, so the figure that goes with it is the squared error of a row.
    """

    def criterion(u: Array, x: Array, xp: Any = np) -> tuple[Array, Array]:
        error = respond(u) - x
        return (error * error).sum() / len(x), error / len(x)

    return criterion
