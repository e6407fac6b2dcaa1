# Exported from book/deep/joint_training.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 78e3426bf3
"""Training a deep Boltzmann machine."""

from collections.abc import Sequence
from typing import Any

from mnrbm.backpropagation import Arithmetic
from mnrbm.deep.labels import Steps, contrast
from mnrbm.deep.mean_field import DeepMachine, conditional
from mnrbm.energy import Array, Parameters
from mnrbm.generating.tempering import Scaled
from mnrbm.units.machine import Machine


def run_chains(
    states: Sequence[Array], machine: DeepMachine, n_steps: int, steps: Steps
) -> tuple[list[Array], list[Array]]:
    """The chains' new states, and the same with the odd layers at their probabilities."""
    states, smooth = list(states), list(states)
    for _ in range(n_steps):
        for depth in [*range(0, len(states), 2), *range(1, len(states), 2)]:
            mean = conditional(depth, states, machine, steps.ops)
            states[depth] = steps.draw(mean) if depth else machine.units.draw(mean, steps.rng)
            smooth[depth] = mean if depth % 2 else states[depth]
    return states, smooth


def shifted_biases(
    weights: Sequence[Array], biases: Sequence[Array], offsets: Sequence[Array], sign: int
) -> list[Array]:
    """From the plain biases to the centred ones (+1), or back (-1)."""
    shifted = [bias.copy() for bias in biases]
    for depth, W in enumerate(weights):
        shifted[depth] += sign * (W @ offsets[depth + 1])
        shifted[depth + 1] += sign * (offsets[depth] @ W)
    return shifted


def joint_gradient(
    means: Sequence[Array], chains: Sequence[Array], offsets: Sequence[Array], ops: Arithmetic
) -> tuple[list[Array], list[Array]]:
    """The updates of the weights and of the centred biases."""
    data, model = ([s - o for s, o in zip(own, offsets, strict=True)] for own in (means, chains))
    layers = zip(data, data[1:], model, model[1:], strict=False)
    pairs = [contrast(*states, ops) for states in layers]
    return [W for W, _, _ in pairs], [pairs[0].visible_bias, *(a for _, _, a in pairs)]


def doubled(machine: Machine, factors: tuple[int, int]) -> Machine:
    """The RBM whose inputs are multiplied by `factors`: one upwards, one downwards."""
    up, down = factors
    return Machine(machine.theta, Scaled(machine.visible, down), Scaled(machine.hidden, up))


def joined(thetas: Sequence[Parameters], units: Any) -> DeepMachine:
    """The machine of these RBMs. A layer that two of them share gets the biases of both."""
    above = [theta.visible_bias for theta in thetas[1:]] + [0]
    biases = [theta.hidden_bias + b for theta, b in zip(thetas, above, strict=True)]
    return DeepMachine(
        [theta.weights for theta in thetas], [thetas[0].visible_bias, *biases], units
    )
