"""The twin of `block_gibbs` that works in place on a backend, for training and for long chains."""

from dataclasses import dataclass
from typing import Any

from mnrbm.energy import Array
from mnrbm.engine.backends import Backend
from mnrbm.engine.randomness import FastCoins
from mnrbm.stacking import Layer
from mnrbm.units.kinds import BERNOULLI, Units


def respond(
    other: Array,
    layer: Layer,
    units: Units,
    backend: Backend,
    mean: Array,
    states: Array = None,
    rng: Any = None,
    scale: float = 1,
) -> None:
    """Set a layer's `mean` given the other layer, and draw any `states` from it."""
    if units is BERNOULLI:  # the backend fuses their product, sigmoid and draw
        return backend.respond(other, layer, mean, states, rng, scale)
    backend.product(other, layer[0], mean, scale)
    mean += layer[1]
    on_host = units.respond(backend.to_numpy(mean))
    mean[:] = backend.asarray(on_host)
    if states is not None:
        states[:] = backend.asarray(units.draw(on_host, FastCoins(rng, "F")))


def layer_output(x: Array, layer: Layer, backend: Backend, units: Units = BERNOULLI) -> Array:
    """The layer's mean, as a new array."""
    respond(x, layer, units, backend, output := backend.empty(len(x), len(layer[1])))
    return output


@dataclass
class Chains:
    """The arrays of some chains, and the two halves of their step."""

    x: Array
    mean: Array  # of x
    h: Array
    p: Array  # the mean of h
    upward: Layer
    downward: Layer
    rng: Any
    backend: Backend
    visible: Units = BERNOULLI
    hidden: Units = BERNOULLI
    offset: Array = None  # what centring subtracts from x, in place, on the way up

    def up(self, draws: bool = True) -> None:
        """Set `p` given `x`, and draw `h` from it."""
        if self.offset is not None:
            self.x -= self.offset
        backend, (W, a) = self.backend, self.upward
        if a.ndim == 1:
            states = self.h if draws else None
            return respond(self.x, (W, a), self.hidden, backend, self.p, states, self.rng)
        self.p[:] = a  # each chain has hidden biases of its own, which only binary units can
        backend.product(self.x, W, self.p, keep=1)
        backend.sigmoid(self.p, 0 * a[0])
        backend.draw(self.p, self.h, self.rng)

    def down(self, draws: bool = True, beta: float = 1, bias: Array = None) -> None:
        """Draw `x` given `h`, or else set it to its mean. `beta` scales the weights."""
        layer = self.downward if bias is None else (self.downward[0], bias)
        mean, states = (self.mean, self.x) if draws else (self.x, None)
        respond(self.h, layer, self.visible, self.backend, mean, states, self.rng, beta)
