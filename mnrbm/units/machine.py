# Exported from book/units/machine.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 8dff89ee20
"""Any units in either layer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mnrbm.energy import Array, Parameters, all_states
from mnrbm.stacking import Layer
from mnrbm.units.kinds import BERNOULLI, Units


class Machine(NamedTuple):
    """An RBM: its parameters, and the units of each layer."""

    theta: Parameters
    visible: Units = BERNOULLI
    hidden: Units = BERNOULLI
    base_bias: Array = None

    def turned(self) -> "Machine":
        """The same machine, with its hidden layer as the visible one."""
        W, b, a = self.theta
        return Machine(Parameters(W.T, a, b), self.hidden, self.visible)

    def down(self, h: Array) -> Array:
        """The mean of the visible layer, given each row of hidden states."""
        return self.visible.mean(h, self.theta)

    def up(self, x: Array) -> Array:
        """The mean of the hidden layer, given each row of visible states."""
        return self.turned().down(x)

    def hidden_input(self, x: Array) -> Array:
        return x @ self.theta.weights + self.theta.hidden_bias

    def free_energy(self, x: Array, z: Array = None) -> Array:
        """F(x) for each row. `z` is their hidden input, if the caller has it already."""
        z = self.hidden_input(x) if z is None else z
        return self.visible.energy(x, self.theta) - self.hidden.log_sum(z)

    def given(self, x: Array) -> "Machine":
        """The machine of chains that stand for the rows `x`, if there are any."""
        return self if x is None else self._replace(visible=self.visible.given(x))

    def in_float64(self) -> "Machine":
        return self._replace(theta=Parameters(*(part.astype(float) for part in self.theta)))


def block_gibbs(
    x: Array,
    machine: Machine,
    rng: np.random.Generator,
    sample_visible: bool = True,
    p: Array = None,
) -> Array:
    """Draw h given x, then a new x (or only its mean). `p` is `machine.up(x)`, if it is known."""
    h = machine.hidden.draw(machine.up(x) if p is None else p, rng)
    mean = machine.down(h)
    return machine.visible.draw(mean, rng) if sample_visible else mean


def pass_up(x: Array, layers: Sequence[Layer], units: Sequence[Units]) -> Array:
    """The means of the last of these layers, each of which has the units beside it."""
    for (weights, bias), own in zip(layers, units, strict=False):
        x = own.respond(x @ weights + bias)
    return x


def state_blocks(n_units: int) -> Iterator[Array]:
    """The rows of `all_states`, at most 256 at a time."""
    heads, tails = all_states(max(0, n_units - 8)), all_states(min(8, n_units))
    return (np.hstack([np.tile(head, (len(tails), 1)), tails]) for head in heads)
