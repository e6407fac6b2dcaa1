"""The backend of Gibbs steps in NumPy, whose products skip zeros."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mnrbm.energy import Array
from mnrbm.engine.backends import Backend, aligned
from mnrbm.engine.compiled import (
    MAY_START_THREADS,
    CompiledNumpy,
    carry_for,
    fastest,
    numba_threads,
)
from mnrbm.engine.threads import blas_threads, one_blas_thread
from mnrbm.stacking import Layer

MOST_DENSITY = 0.5  # above this fraction of non-zeros, the BLAS is the faster
LEAST_SIDE = 16  # a thinner product is not worth sharing out
NO_BITS = np.empty((0, 0), np.uint16)
_HOME = os.getpid()  # a forked child must not touch its parent's threads
_CORES = threading.Lock()  # and not every pool of Numba's can serve two callers at once


@contextmanager
def for_gibbs_steps(backend: Backend, work: float) -> Iterator[Backend]:
    """The fastest backend for so many rows × weights. Meanwhile it may have the BLAS's cores.

    Two pools of threads that spin would fight, so the BLAS keeps to one thread, and our own
    threads share out its products too.
    """
    backend = fastest(backend, work)
    if not isinstance(backend, CompiledNumpy):
        yield backend
        return
    # Apple's BLAS is not among these. It has matrix hardware of its own, and keeps all products.
    n_threads = blas_threads()
    if n_threads > 1 and MAY_START_THREADS and os.getpid() == _HOME and _CORES.acquire(False):
        try:
            with numba_threads(n_threads) as n_threads, one_blas_thread():
                yield SparseNumpy(n_threads)
        finally:
            _CORES.release()
    else:
        yield SparseNumpy(1) if n_threads == 1 else backend


def _lines(array: Array) -> Array:
    return array if array.flags.c_contiguous else array.T


class SparseNumpy(CompiledNumpy):
    """All its passes and products run on Numba's threads, unless there is to be only one."""

    def __init__(self, n_threads: int) -> None:
        from mnrbm.engine.products import Loops

        super().__init__()
        self._n_threads, self._is_parallel = n_threads, n_threads > 1
        self._loops = Loops(self._is_parallel)

    def factor(self, array: Array) -> Array:
        """A copy whose rows start on cache lines, so that its tiles can be read where they lie."""
        width = (-(-array.shape[1] // 16) | 1) * 16  # an odd number of lines spreads over the cache
        copy = aligned(len(array) * width).reshape(-1, width)[:, : array.shape[1]]
        copy[:] = array
        return copy

    def _densities(self, a: Array, b: Array) -> tuple[float, float] | None:
        """Those of each half of the columns of `a`, unless our loops do not suit the product."""
        is_suited = min(*a.shape, *b.shape) >= LEAST_SIDE and 4 in a.strides and 4 in b.strides
        return self._loops.densities(a) if is_suited else None

    def product(self, a: Array, b: Array, out: Array, scale: float = 1, keep: float = 0) -> None:
        if not (densities := self._densities(a, b)):
            super().product(a, b, out, scale, keep)
        elif sum(densities) < 2 * MOST_DENSITY:
            self._loops.sparse(
                a, b, scale, self._n_threads, lines := _lines(out), lines is not out, keep
            )
        else:
            a, b, out = (a, b, out) if out.strides[0] == 4 else (b.T, a.T, out.T)
            self._loops.dense(a, b, scale, self._n_threads, out, keep)

    def respond(
        self,
        a: Array,
        layer: Layer,
        out: Array,
        states: Array = None,
        rng: Any = None,
        scale: float = 1,
    ) -> None:
        if not sum(self._densities(a, layer[0]) or (1, 1)) < 2 * MOST_DENSITY:
            return super().respond(a, layer, out, states, rng, scale)
        lines, draws = _lines(out), (NO_BITS, _lines(out))
        if states is not None:
            draws = self._bits(out.size, rng).reshape(lines.shape), _lines(states)
        self._loops.respond(
            a, layer[0], scale, self._n_threads, lines, lines is not out, layer[1], *draws
        )

    def accelerate(
        self, W: Array, V: Array, rounded: Array, factors: Any, rate: float, mu: float, decay: float
    ) -> None:
        (a, b), (first, second) = factors, self._densities(*factors) or (1, 1)
        if first < MOST_DENSITY < second:  # sparse data, stacked on their reconstruction
            half, carry = len(b) // 2, carry_for(mu)
            self.product(a[:, half:], b[half:], V, rate / carry, mu / carry)
            a, b, mu = a[:, :half], b[:half], carry
        elif first + second >= 2 * MOST_DENSITY:
            return super().accelerate(W, V, rounded, factors, rate, mu, decay)
        self._loops.move(a, b, rate, self._n_threads, V.T, W.T, mu, decay)
