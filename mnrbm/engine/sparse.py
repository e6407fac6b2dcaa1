"""The backend of Gibbs steps in NumPy, whose products skip zeros."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from mnrbm.energy import Array
from mnrbm.engine.backends import Backend
from mnrbm.engine.compiled import CompiledNumpy, fastest

MOST_DENSITY = 0.4  # above this share of non-zeros, the BLAS is the faster
LEAST_SIDE = 16  # a thinner product is not worth sharing out
_HOME = os.getpid()  # a forked child must not touch its parent's threads
_CORES = threading.Lock()  # and not every pool of Numba's can serve two callers at once


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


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
    n_threads = min((library.num_threads for library in _blas().lib_controllers), default=1)
    may_share = sys.platform == "linux" and os.getpid() == _HOME  # see `_shares_threads`
    if n_threads > 1 and may_share and _CORES.acquire(blocking=False):
        numba = _started_numba()
        before = numba.get_num_threads()
        try:
            numba.set_num_threads(n_threads := min(n_threads, numba.config.NUMBA_NUM_THREADS))
            with _blas().limit(limits=1):
                yield SparseNumpy(n_threads)
        finally:
            numba.set_num_threads(before)
            _CORES.release()
    else:
        yield SparseNumpy(1) if n_threads == 1 else backend


@cache
def _started_numba() -> Any:
    import numba

    with ThreadpoolController().limit(limits=None):  # which puts OpenMP's count back afterwards
        numba.get_num_threads()
    return numba


class SparseNumpy(CompiledNumpy):
    """All its passes and products run on Numba's threads, unless there is to be only one."""

    def __init__(self, n_threads: int) -> None:
        from mnrbm.engine.products import compiled_for

        super().__init__()
        self._n_threads, self._is_parallel = n_threads, n_threads > 1
        self._densities, self._sparse, self._dense = compiled_for(self._is_parallel)

    def product(self, a: Array, b: Array, out: Array, scale: float = 1, keep: float = 0) -> None:
        if min(*a.shape, *b.shape) < LEAST_SIDE or not all(4 in m.strides for m in (a, b, out)):
            return super().product(a, b, out, scale, keep)
        first, second = self._densities(a)
        if first + second < 2 * MOST_DENSITY:
            return self._sparse(a, b, out, scale, keep)
        if first < MOST_DENSITY and second > 0.9:  # sparse data, stacked on their reconstruction
            half = len(b) // 2
            self._sparse(a[:, :half], b[:half], out, scale, keep)
            a, b, keep = a[:, half:], b[half:], 1
        a, b, out = (a, b, out) if out.strides[0] == 4 else (b.T, a.T, out.T)
        self._dense(a, b, out, scale, keep, self._n_threads)
