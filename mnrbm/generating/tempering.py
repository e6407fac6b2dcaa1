# Exported from book/generating/tempering.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: d3fa83c44f
"""Parallel tempering."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mnrbm.energy import Array, Parameters
from mnrbm.registry import register
from mnrbm.units.kinds import BERNOULLI, Units
from mnrbm.units.machine import Machine, block_gibbs


class Scaled(Units):
    """Other units, whose input is multiplied by a factor."""

    def __init__(self, units: Units, factor: float) -> None:
        self.units, self.factor, self.draw = units, factor, units.draw

    def with_scaled_bias(self, theta: Parameters) -> Parameters:
        return theta._replace(visible_bias=self.factor * theta.visible_bias)

    def respond(self, u: Array) -> Array:
        return self.units.respond(self.factor * u)

    def log_sum(self, u: Array) -> Array:
        return self.units.log_sum(self.factor * u)

    def mean(self, h: Array, theta: Parameters) -> Array:
        return self.units.mean(self.factor * h, self.with_scaled_bias(theta))

    def energy(self, x: Array, theta: Parameters) -> Array:
        return self.units.energy(x, self.with_scaled_bias(theta))


def tempered(machine: Machine, beta: float) -> Machine:
    """The machine on the rung `beta`."""
    return Machine(machine.theta, Scaled(machine.visible, beta), Scaled(machine.hidden, beta))


def swap_chance(x: Array, z: Array, rungs: list[Machine]) -> Array:
    """The chance that each chain of one rung swaps with its partner on the other."""

    def cost(state: int, rung: int) -> Array:
        return rungs[rung].free_energy(x[state], z[state])

    log_ratio = cost(0, 0) + cost(1, 1) - cost(1, 0) - cost(0, 1)
    return np.exp(np.minimum(log_ratio, 0))


@register
@dataclass
class Tempering:
    """The sampler of parallel tempering: persistent chains that swap states along a ladder.

    Parameters
    ----------
    n_temperatures : int
        The rungs, at least 2. Their β are evenly spaced from 1, which is the model, to 0.
    n_chains : int
        The chains on each rung.
    n_steps : int
        The sweeps for each batch. Each offers swaps, and takes a Gibbs step on every rung.
    """

    n_temperatures: int = 10
    n_chains: int = 100
    n_steps: int = 1
    persistent: ClassVar[bool] = True

    def run(
        self,
        x: Array,
        chains: Any,
        theta: Parameters,
        units: Any,
        rng: np.random.Generator,
        hidden: Units = BERNOULLI,
    ) -> tuple[Array, Any]:
        """The chains at β = 1, and the state: every rung's chains, and a tally of the swaps."""
        machine, betas = Machine(theta, units, hidden), np.linspace(1, 0, self.n_temperatures)
        rungs = [tempered(machine, beta) for beta in betas.tolist()]
        if chains is None:
            ladder = np.tile(x[np.arange(self.n_chains) % len(x)], (len(betas), 1, 1))
            chains = ladder, np.zeros(len(betas) - 1), np.zeros(len(betas) - 1), 0
        ladder, taken, offered = (np.array(part) for part in chains[:3])
        for sweep in range(chains[3], chains[3] + self.n_steps):
            z = machine.hidden_input(ladder)
            for rung in range(sweep % 2, len(betas) - 1, 2):
                pair = slice(rung, rung + 2)
                chance = swap_chance(ladder[pair], z[pair], rungs[pair])
                swapped = rng.random(len(chance)) < chance
                z[pair, swapped] = z[pair, swapped][::-1]  # the step needs z alone
                taken[rung] += swapped.mean()
                offered[rung] += 1
            for rung, own in enumerate(rungs):
                ladder[rung] = block_gibbs(None, own, rng, p=own.hidden.respond(z[rung]))
        return ladder[0].copy(), (ladder, taken, offered, sweep + 1)

    def swap_rates(self, chains: Any) -> Array:
        """The fraction of swaps that each pair of neighbouring rungs has accepted, from β = 1 on.

        Parameters
        ----------
        chains : tuple
            The state that `run` returned.
        """
        return chains[1] / np.maximum(chains[2], 1)
