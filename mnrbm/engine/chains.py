"""Long Gibbs chains of binary units, in place on a backend: for samples, filling in, and AIS."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from mnrbm.energy import Array, Parameters
from mnrbm.engine.backends import Backend
from mnrbm.engine.batches import chunks
from mnrbm.engine.gibbs import Chains
from mnrbm.engine.randomness import random_stream
from mnrbm.engine.sparse import for_gibbs_steps
from mnrbm.units.machine import Machine

STRETCH = 250  # steps of AIS whose weights are summed on the backend, in float32


def chains_at(x: Array, theta: Parameters, rng: np.random.Generator, backend: Backend) -> Chains:
    """Chains that start at these visible states."""
    W, b, a = map(backend.asarray, (np.asfortranarray(theta.weights), *theta[1:]))
    h, p = (backend.empty(W.shape[1], len(x)).T for _ in range(2))
    layers = (backend.factor(W), a), (backend.factor(W.T), b)
    rng = random_stream(int(rng.integers(2**63)))  # not every generator has 64 raw bits
    states = backend.asarray(np.array(x, order="C"))
    return Chains(states, backend.empty(*x.shape), h, p, *layers, rng, backend)


def _blocks(
    x: Array, theta: Parameters, n_steps: int, rng: np.random.Generator, backend: Backend
) -> Iterator[tuple[slice, Chains]]:
    """Chains from the states `x`, so few at a time that they stay in the processor's cache."""
    # A fit shares the cost of loading Numba among its epochs. One call needs ten times the work.
    with for_gibbs_steps(backend, len(x) * n_steps * theta.weights.size / 10) as fast:
        for block in chunks(len(x), 4 * max(theta.weights.shape)):
            a = theta.hidden_bias
            own = theta._replace(hidden_bias=a if a.ndim == 1 else np.asfortranarray(a[block]))
            yield block, chains_at(x[block], own, rng, fast)


def hidden_ends(
    x: Array, theta: Parameters, n_steps: int, rng: np.random.Generator, backend: Backend
) -> Array:
    """The hidden states after `n_steps` passes up, from each row of the states `x`."""
    ends = []
    for _, chains in _blocks(x, theta, n_steps, rng, backend):
        for _ in range(n_steps - 1):
            chains.up()
            chains.down()
        chains.up()
        ends.append(backend.to_numpy(chains.h))
    return np.concatenate(ends)


def filled_in(
    known: Array,
    missing: Array,
    mean: Array,
    machine: Machine,
    n_steps: int,
    rng: np.random.Generator,
    backend: Backend,
) -> Array:
    """What the book's `fill_in` gives. `missing` has the shape of `known`."""
    filled, n_skipped = np.empty(known.shape, np.float32), n_steps // 2
    for block, chains in _blocks(mean, machine.theta, n_steps, rng, backend):
        parts = missing[block], np.where(missing[block], 0, known[block]), 0 * mean[block]
        free, fixed, total = (backend.asarray(np.ascontiguousarray(part)) for part in parts)
        chains.mean[:] = chains.x
        chains.backend.draw(chains.mean, chains.x, chains.rng)
        for k in range(n_steps):
            chains.x *= free
            chains.x += fixed
            chains.up()
            chains.down()
            if k >= n_skipped:
                total += chains.mean
        filled[block] = backend.to_numpy(total) / (n_steps - n_skipped)
    return filled


def anneal(
    x: Array, betas: Sequence[float], machine: Machine, rng: np.random.Generator, backend: Backend
) -> Array:
    """What the book's `anneal` gives."""
    blocks = _blocks(x, machine.theta, len(betas) - 1, rng, backend)
    return np.concatenate([_log_weights(own, betas, machine.base_bias) for _, own in blocks])


def _log_weights(chains: Chains, betas: Sequence[float], base_bias: Array) -> Array:
    """One product serves both a step's weight and its next draw."""
    backend, log_weights = chains.backend, np.zeros(len(chains.x))
    (W, a), base = chains.upward, backend.asarray(base_bias)
    rise, visible_gain = chains.downward[1] - base, backend.empty(1, len(chains.x))
    backend.product(chains.x, W, chains.p)
    backend.anneal(chains.p, a, betas[0], betas[0])
    for first in range(0, len(betas) - 1, STRETCH):
        total = 0
        for before, beta in pairwise(betas[first : first + STRETCH + 1]):
            backend.draw(chains.p, chains.h, chains.rng)
            chains.down(beta=before, bias=base + before * rise)
            backend.product(rise[None], chains.x.T, visible_gain, scale=beta - before)
            backend.product(chains.x, W, chains.p)
            total = total + visible_gain[0] + backend.anneal(chains.p, a, before, beta)
        log_weights += backend.to_numpy(total)
    return log_weights
