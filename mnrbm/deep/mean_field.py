# Exported from book/deep/mean_field.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 00105fb2cd
"""The deep Boltzmann machine."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mnrbm.backpropagation import PLAIN, Arithmetic
from mnrbm.deep.belief_net import entropy
from mnrbm.energy import Array, Parameters
from mnrbm.markov_chains import BINARY


class DeepMachine(NamedTuple):
    """Layer 0 is visible. `weights[l]` joins layer l to layer l + 1."""

    weights: Sequence[Array]
    biases: Sequence[Array]
    units: Any = BINARY  # of layer 0

    @property
    def bottom(self) -> Parameters:
        return Parameters(self.weights[0], self.biases[0], self.biases[1])


def deep_energy(states: Sequence[Array], machine: DeepMachine) -> Array:
    """E for each row, from the states of every layer."""
    total = machine.units.energy(states[0], machine.bottom)
    for depth, W in enumerate(machine.weights, 1):
        inputs = states[depth - 1] @ W + machine.biases[depth]
        total = total - (inputs * states[depth]).sum(axis=1)
    return total


def conditional(
    depth: int,
    states: Sequence[Array],
    machine: DeepMachine,
    ops: Arithmetic = PLAIN,
    below: Array = None,
) -> Array:
    """A layer's mean, given its neighbours. `below` is its input from below, if that is known."""
    W, b, units = machine
    if depth == 0:
        return units.mean(states[1], machine.bottom)
    z = ops.matmul(states[depth - 1], W[depth - 1]) if below is None else below.copy()
    if depth < len(W):
        z += ops.matmul(states[depth + 1], W[depth].T)
    return ops.logistic(z, b[depth])


def as_rbm(machine: DeepMachine) -> Parameters:
    """The same machine, with the even layers as its visible units and the odd ones as hidden."""
    W, b, _ = machine
    blocks = [[np.zeros((len(even), len(odd)), W[0].dtype) for odd in b[1::2]] for even in b[::2]]
    for depth, weights in enumerate(W):
        blocks[(depth + 1) // 2][depth // 2] = weights.T if depth % 2 else weights
    return Parameters(np.block(blocks), np.concatenate(b[::2]), np.concatenate(b[1::2]))


def mean_field(
    x: Array, machine: DeepMachine, start: Sequence[Array], n_steps: int, ops: Arithmetic = PLAIN
) -> list[Array]:
    """`x`, and then each hidden layer's μ. `start` has a first guess for each hidden layer."""
    means = [x, *map(np.atleast_2d, start)]
    from_data = ops.matmul(x, machine.weights[0])  # which is the same in every step
    for _ in range(n_steps):
        for depth in range(1, len(means)):
            means[depth] = conditional(
                depth, means, machine, ops, from_data if depth == 1 else None
            )
    return means


def mean_field_terms(means: Sequence[Array], machine: DeepMachine) -> Array:
    """Each row's bound on log p(x), but for the term -log Z."""
    return sum(entropy(mu) for mu in means[1:]) - deep_energy(means, machine)
