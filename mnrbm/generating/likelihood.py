# Exported from book/generating/likelihood.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 2ed1efde20
"""Judging a model."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mnrbm.energy import Array, Parameters, all_states, free_energy, sigmoid, softplus
from mnrbm.markov_chains import bernoulli


def exact_log_partition(theta: Parameters) -> float:
    """log Z, by listing the states of the smaller layer and summing the other one out."""
    W, b, a = (part.astype(float) for part in theta)
    theta = Parameters(W, b, a) if len(b) <= len(a) else Parameters(W.T, a, b)
    n_listed = len(theta.visible_bias)
    heads, tails = all_states(max(0, n_listed - 8)), all_states(min(8, n_listed))
    blocks = (np.hstack([np.tile(head, (len(tails), 1)), tails]) for head in heads)
    return float(logsumexp([logsumexp(-free_energy(block, theta)) for block in blocks]))


def ais_log_weights(
    theta: Parameters, base_bias: Array, n_chains: int, n_steps: int, rng: np.random.Generator
) -> Array:
    """For each chain, the logarithm of one unbiased estimate of Z."""
    W, b, a = theta
    x = bernoulli(np.tile(sigmoid(base_bias), (n_chains, 1)), rng)
    log_weights = np.full(n_chains, softplus(base_bias.astype(float)).sum() + len(a) * np.log(2))
    for k in range(1, n_steps + 1):
        before, beta, z = (k - 1) / n_steps, k / n_steps, x @ W + a
        log_weights += (beta - before) * (x @ (b - base_bias))
        log_weights += (softplus(beta * z) - softplus(before * z)).sum(axis=1, dtype=float)
        h = bernoulli(sigmoid(beta * z), rng)
        x = bernoulli(sigmoid(beta * (h @ W.T + b) + (1 - beta) * base_bias), rng)
    return log_weights


class Estimate(NamedTuple):
    """A `value` and its standard error `stderr`, which is 0 if the value is exact."""

    value: float
    stderr: float


def mean_of_weights(log_weights: Array) -> Estimate:
    """The logarithm of the chains' mean weight, which estimates log Z."""
    value = logsumexp(log_weights) - np.log(len(log_weights))
    relative = np.exp(log_weights - value)
    return Estimate(float(value), float(relative.std(ddof=1) / len(relative) ** 0.5))
