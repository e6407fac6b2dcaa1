# Exported from book/deep/labels.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 21fca2bf61
"""An RBM that sees the label."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mnrbm.backpropagation import PLAIN, Arithmetic, log_probabilities
from mnrbm.energy import Array, Parameters, sigmoid, softplus
from mnrbm.stacking import Layer
from mnrbm.units.kinds import BERNOULLI, Units
from mnrbm.units.machine import Machine, block_gibbs


def split(theta: Parameters, n_left: int) -> tuple[Parameters, Parameters]:
    """The machine of the first `n_left` visible units, and that of the others."""
    W, b, a = theta
    return Parameters(W[:n_left], b[:n_left], a), Parameters(W[n_left:], b[n_left:], a)


@dataclass
class SideBySide(Units):
    """A visible layer whose first `n_left` units are of one kind, and the others of another."""

    left: Units
    right: Units
    n_left: int

    def mean(self, h: Array, theta: Parameters) -> Array:
        first, second = split(theta, self.n_left)
        return np.hstack([self.left.mean(h, first), self.right.mean(h, second)])

    def draw(self, mean: Array, rng: np.random.Generator) -> Array:
        first, second = np.hsplit(mean, [self.n_left])
        return np.hstack([self.left.draw(first, rng), self.right.draw(second, rng)])

    def energy(self, x: Array, theta: Parameters) -> Array:
        (first, second), (left, right) = split(theta, self.n_left), np.hsplit(x, [self.n_left])
        return self.left.energy(left, first) + self.right.energy(right, second)


def given_label(theta: Parameters, y: Array) -> Parameters:
    """The RBM of the other visible units, while the label's units are held at `y`."""
    (W, b, a), (U, _, _) = split(theta, len(theta.weights) - y.shape[-1])
    return Parameters(W, b, a + y @ U)


@dataclass
class Steps:
    """Steps through a binary layer. The estimators give it faster `ops` and `binary` units."""

    rng: np.random.Generator
    ops: Arithmetic = PLAIN
    binary: Units = BERNOULLI

    def up(self, x: Array, layer: Layer) -> Array:
        return self.ops.logistic(self.ops.matmul(x, layer[0]), layer[1])

    def summed_out(self, z: Array, bias: Array) -> tuple[Array, Array]:
        """Each row's Σ softplus(z + bias), give or take a constant, and σ(z + bias)."""
        return softplus(z + bias).sum(axis=1), sigmoid(z + bias)

    def draw(self, p: Array) -> Array:
        return self.binary.draw(p, self.rng)


def classify(x: Array, theta: Parameters, steps: Steps) -> tuple[Array, list[Array]]:
    """log p(y | x) as rows × labels, and the hidden probabilities under each label."""
    (W, _, a), (U, d, _) = split(theta, x.shape[1])
    z = steps.ops.matmul(x, W)
    sums, chances = zip(*(steps.summed_out(z, a + row) for row in U), strict=True)
    return log_probabilities(d + np.column_stack(sums)), list(chances)


def contrast(x: Array, p: Array, x_tilde: Array, p_tilde: Array, ops: Arithmetic) -> Parameters:
    """Eq. 9–11 from the states of both phases, by one product."""
    hidden = np.vstack([p / len(p), p_tilde / -len(p_tilde)])
    weights = ops.matmul(np.vstack([x, x_tilde]).T, hidden)
    return Parameters(weights, x.mean(axis=0) - x_tilde.mean(axis=0), hidden.sum(axis=0))


Function = Callable[[Array], Array]


def cd_gradient(
    x: Array,
    machine: Machine,
    shift: Function,
    n_steps: int,
    steps: Steps,
    start: Array = None,
    sample_visible: bool = True,
) -> tuple[Parameters, Array]:
    """The update of CD-k, and the ends of its chains. `shift` gives what a penalty adds to p."""
    p = machine.up(x)
    x_tilde, p_tilde = (x, p) if start is None else (start, machine.up(start))
    for _ in range(n_steps):
        x_tilde = block_gibbs(x_tilde, machine, steps.rng, sample_visible, p_tilde)
        p_tilde = machine.up(x_tilde)
    return contrast(x, p + shift(p), x_tilde, p_tilde, steps.ops), x_tilde


RESTART = 0.05  # the chance that a chain goes back to the data, at each batch


def labelled_gradient(
    x: Array,
    y: Array,
    chains: Array,
    theta: Parameters,
    units: SideBySide,
    shift: Function,
    n_steps: int,
    steps: Steps,
) -> tuple[Parameters, Array]:
    """The update for log p(x, y), and the chains for the next batch. At first they are None."""
    if (lack := ~y.any(axis=1)).any():
        y = y.copy()
        y[lack] = units.right.draw(np.exp(classify(x[lack], theta, steps)[0]), steps.rng)
    data = start = np.hstack([x, y])
    if chains is not None:
        restarts = steps.rng.random((len(x), 1)) < RESTART
        start = np.where(restarts, data, np.resize(chains, data.shape))
    return cd_gradient(data, Machine(theta, units, steps.binary), shift, n_steps, steps, start)


def discriminative_gradient(x: Array, y: Array, theta: Parameters, steps: Steps) -> Parameters:
    """The exact gradient of the mean log p(y | x). A row of zeros in `y` adds nothing."""
    log_p, chances = classify(x, theta, steps)
    errors = (y - y.sum(axis=1, keepdims=True) * np.exp(log_p)).astype(x.dtype) / len(x)
    of_inputs: Array = sum(error[:, None] * p for error, p in zip(errors.T, chances, strict=True))
    of_labels = [error @ p for error, p in zip(errors.T, chances, strict=True)]
    weights = np.vstack([steps.ops.matmul(x.T, of_inputs), of_labels])
    return Parameters(weights, np.pad(errors.sum(axis=0), (x.shape[1], 0)), of_inputs.sum(axis=0))
