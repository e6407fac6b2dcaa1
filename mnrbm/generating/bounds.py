# Exported from book/generating/bounds.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: d4e11a8678
"""Reverse AIS: the likelihood from both sides."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mnrbm.energy import Array, Parameters
from mnrbm.units.categorical import TableUnits
from mnrbm.units.machine import Machine, block_gibbs
from mnrbm.units.surprise import one_column


def intermediate(beta: float, machine: Machine) -> Machine:
    """The machine that lies the fraction `beta` of the way from the base-rate model to ours."""
    (W, b, a), visible, hidden, base_bias = machine
    variance = 1 / (beta / visible.variance + 1 - beta)
    blend = Parameters(beta * W, beta * b + (1 - beta) * base_bias, beta * a)
    return Machine(blend, visible.with_variance(variance), hidden)


def anneal(x: Array, betas: Sequence[float], machine: Machine, rng: np.random.Generator) -> Array:
    """The logarithm of each chain's weight, after it has gone from `x` along these betas."""
    log_weights, here = np.zeros(len(x)), intermediate(betas[0], machine)
    for beta in betas[1:]:
        x, there = block_gibbs(x, here, rng), intermediate(beta, machine)
        log_weights += here.free_energy(x) - there.free_energy(x)
        here = there
    return log_weights


def log_partitions_by_annealing(
    x: Array,
    downwards: bool,
    n_steps: int,
    machine: Machine,
    rng: np.random.Generator,
    anneal: Callable[..., Array] = anneal,
) -> Array:
    """Each chain's estimate of log Z: it tends to be low upwards, and high downwards from data."""
    (_, b, a), visible, hidden, _ = intermediate(0, machine).in_float64()
    log_base = visible.log_sum(b[None]) + hidden.log_sum(np.atleast_2d(a))
    betas = [k / n_steps for k in range(n_steps + 1)]
    if downwards:
        return log_base - anneal(x, betas[::-1], machine, rng)
    return log_base + anneal(x, betas, machine, rng)


def machine_of_missing(x: Array, machine: Any) -> tuple[Machine, Array]:
    """For rows of a table with NaN in the same columns: their machine, and each row's constant.

    It has a row of hidden biases for each row of `x`.
    """
    theta, units, hidden, base_bias = machine
    is_missing, known = np.isnan(x[0]), np.nan_to_num(x)
    columns = np.flatnonzero(is_missing[np.cumsum(units.sizes) - 1]).tolist()
    kinds, sizes = [units.kinds[c] for c in columns], [units.sizes[c] for c in columns]
    by_kind = sorted(columns, key=lambda c: units.kinds[c])
    variance = np.concatenate([one_column(units, c)[1].variance for c in by_kind])
    W, b, _ = theta
    fewer = Parameters(W[is_missing], b[is_missing], machine.hidden_input(known))
    smaller = Machine(fewer, TableUnits(kinds, sizes, variance), hidden, base_bias[is_missing])
    return smaller, -units.energy(known, theta)
