# Exported from book/deep/dropout.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 2c70e79611
"""Dropout."""

from collections.abc import Callable

import numpy as np

from mnrbm.backpropagation import Activation, Arithmetic, Network, Slope, sigmoid_units
from mnrbm.energy import Array
from mnrbm.markov_chains import bernoulli


def draw_mask(shape: tuple[int, int], rate: float, rng: np.random.Generator) -> Array:
    """For each row and unit, 0 with probability `rate` and otherwise 1 / (1 - rate)."""
    return bernoulli(np.full(shape, 1 - rate), rng) / (1 - rate)


Draw = Callable[[tuple[int, int], float], Array]  # from a shape and a rate to a mask


def masked_sigmoid(mask: Array) -> Activation:
    def activation(z: Array, bias: Array, ops: Arithmetic) -> tuple[Array, Slope]:
        h = ops.logistic(z, bias)
        output = h * mask
        return output, lambda delta: ops.through_sigmoid(delta, output, h)

    return activation


def thinned(
    x: Array, network: Network, rates: tuple[float, float], draw: Draw
) -> tuple[Array, Network]:
    """A batch and a network under new masks. `rates` are the input's and the hidden layers'."""
    x, activations = x * draw(x.shape, rates[0]), list(network.activations)
    for depth, (_, bias) in enumerate(network.layers):
        if activations[depth] is sigmoid_units:
            activations[depth] = masked_sigmoid(draw((len(x), len(bias)), rates[1]))
    return x, network._replace(activations=activations)
