# Exported from book/deep/wake_sleep.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 3fbbe7e402
"""Wake-sleep: a network that draws a given class."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mnrbm.deep.labels import Steps
from mnrbm.energy import Array, Parameters
from mnrbm.stacking import Layer


class Directed(NamedTuple):
    """A layer with untied weights. Both matrices are lower units × upper units."""

    up_weights: Array
    up_bias: Array
    down_weights: Array
    down_bias: Array

    @property
    def recognition(self) -> Layer:
        return self.up_weights, self.up_bias

    @property
    def generative(self) -> Parameters:
        return Parameters(self.down_weights, self.down_bias, self.up_bias)


def untied(theta: Parameters) -> Directed:
    W, b, a = theta
    return Directed(W.copy(), a.copy(), W.copy(), b.copy())


def wake(x: Array, layers: Sequence[Directed], steps: Steps) -> tuple[list[Array], list[Array]]:
    """The states of all layers, drawn upwards from the data, and the hidden ones' probabilities."""
    states, chances = [x], []
    for layer in layers:
        chances.append(steps.up(states[-1], layer.recognition))
        states.append(steps.draw(chances[-1]))
    return states, chances


def sleep(
    top: Array, layers: Sequence[Directed], units: Sequence[Any], steps: Steps
) -> list[Array]:
    """The states of all layers, drawn downwards from those on top."""
    states = [top]
    for layer, own in zip(layers[::-1], units[::-1], strict=True):
        states.insert(0, own.draw(own.mean(states[0], layer.generative), steps.rng))
    return states


def delta_rules(
    layer: Directed,
    awake: Sequence[Array],
    asleep: Sequence[Array],
    units: Any,
    steps: Steps,
    shift: Array,
) -> Directed:
    """A layer's update, from the states (below, above) of each phase, and a penalty's shift."""
    (x, h), (x_dream, h_dream), ops = awake, asleep, steps.ops
    down_error = (x - units.mean(h, layer.generative)) / len(x)
    up_error = (h_dream - steps.up(x_dream, layer.recognition)) / len(x_dream)
    if shift.any():
        x_dream, up_error = np.vstack([x_dream, x]), np.vstack([up_error, shift / len(x)])
    up = ops.matmul(x_dream.T, up_error), up_error.sum(axis=0)
    return Directed(*up, ops.matmul(down_error.T, h), down_error.sum(axis=0))
