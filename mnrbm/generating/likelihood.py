# Exported from book/generating/likelihood.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: a00812441c
"""Judging a model."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mnrbm.energy import Array, Parameters, sigmoid, softplus
from mnrbm.markov_chains import bernoulli
from mnrbm.units.machine import Machine, block_gibbs, state_blocks


def n_listed(machine: Machine) -> float:
    """The units that a list of its visible states has. Only a binary layer can be listed."""
    return len(machine.theta.visible_bias) if machine.visible.is_binary else np.inf


def exact_log_partition(machine: Machine) -> float:
    """log Z, by listing the states of the smaller binary layer and summing the other one out."""
    machine = min(machine, machine.turned(), key=n_listed).in_float64()
    blocks = state_blocks(len(machine.theta.visible_bias))
    return float(logsumexp([logsumexp(-machine.free_energy(block)) for block in blocks]))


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
        model = Parameters(beta * W, beta * b + (1 - beta) * base_bias, beta * a)
        x = block_gibbs(x, Machine(model), rng, p=sigmoid(beta * z))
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
