"""Backends whose element-wise passes are compiled loops, for large jobs when Numba is installed."""

import math
import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from mnrbm.deep.regularisation import BETA_1, BETA_2, EPSILON
from mnrbm.energy import Array
from mnrbm.engine.backends import Backend, NumpyBackend, TorchBackend
from mnrbm.engine.passes import Passes
from mnrbm.overlap import MixedNorm

LEAST_WORK = 1e9  # rows × weights. A smaller job is over before Numba has been loaded.
MAY_START_THREADS = sys.platform != "darwin"  # where a second OpenMP library can crash the first
SCALARS = int, float, np.generic


@cache
def _kernels() -> Any:
    """Our loops, or None if Numba is missing or is turned off."""
    try:
        from mnrbm.engine import kernels
    except ImportError:
        return None
    return None if kernels.numba.config.DISABLE_JIT else kernels


def fastest(backend: Backend, work: float) -> Backend:
    """The same backend, compiled if that pays for a job of so many rows × weights."""
    if work < LEAST_WORK or backend.is_remote or backend.dtype != np.float32 or not _kernels():
        return backend
    if isinstance(backend, TorchBackend):
        return CompiledTorch(backend.xp, backend.device, backend.precision)
    return CompiledNumpy()


def carry_for(momentum: float) -> float:
    """A BLAS scales its output in a pass of its own. So it only adds, and ours scales by this."""
    return momentum if momentum > 0.01 else 1.0


@cache
def _threading_layer() -> str:
    """Start Numba's threads, and name their library."""
    start_method = multiprocessing.get_start_method(allow_none=True)
    # Numba would leave OpenMP's count changed, and the user no longer free to choose the method.
    with ThreadpoolController().select(user_api="openmp").limit(limits=None):
        _kernels().numba.get_num_threads()
    multiprocessing.set_start_method(start_method, force=True)
    return _kernels().numba.threading_layer()


@contextmanager
def numba_threads(n_threads: int) -> Iterator[int]:
    """Let the loops have up to so many threads for a while."""
    _threading_layer()
    numba = _kernels().numba
    before, n_threads = numba.get_num_threads(), min(n_threads, numba.config.NUMBA_NUM_THREADS)
    numba.set_num_threads(n_threads)
    try:
        yield n_threads
    finally:
        numba.set_num_threads(before)


class Compiled(Passes):
    """Each method does what the one that it replaces does, up to rounding."""

    _groups: tuple[MixedNorm, Any, Any] | None = None
    _is_parallel = False

    def _view(self, array: Array) -> Array:
        """A NumPy array with the same memory."""
        return array

    def _run(self, name: str, *arguments: Any) -> None:
        kernels = _kernels()
        kernels.compiled(getattr(kernels, name), self._is_parallel)(*arguments)

    def _run_flat(self, name: str, *arguments: Any) -> None:
        """Run a loop over arrays of one layout, entry by entry."""
        self._run(name, *map(self._flat, arguments))

    def _flat(self, value: Any) -> Any:
        return np.float32(value) if isinstance(value, SCALARS) else self._view(value).ravel("K")

    def _bits(self, size: int, rng: np.random.Generator) -> Array:
        """What `random_bits` gives for a `random_stream`, without a call for each number."""
        state, draws = rng.bit_generator.state, np.empty((size + 3) // 4, np.uint64)
        _kernels().compiled(_kernels().sfc64, False)(state["state"]["state"], draws)
        rng.bit_generator.state = state
        return draws.view(np.uint16)[:size]

    def sigmoid(self, z: Array, bias: Array) -> None:
        z, bias = self._view(z), self._view(bias)
        if z.flags.c_contiguous:
            self._run("sigmoid_with_column_bias", z, bias)
        else:
            self._run("sigmoid_with_row_bias", z.T, bias)

    def draw(self, p: Array, out: Array, rng: np.random.Generator) -> None:
        self._run_flat("draw", p, self._bits(math.prod(p.shape), rng), out)

    def dropout_mask(self, out: Array, rate: float, rng: np.random.Generator) -> None:
        self._run_flat("dropout_mask", self._bits(math.prod(out.shape), rng), 1 - rate, out)

    def penalise(self, p: Array, penalty: Any, gain: Any, shift: Any, out: Array) -> None:
        if type(penalty) is not MixedNorm:
            return super().penalise(p, penalty, gain, shift, out)
        pool, spread = self._membership(penalty)
        p, weights = self._view(p).T, penalty.weights.astype(np.float32)
        inverses = np.empty((len(weights), p.shape[1]), np.float32)
        self._run("inverse_norms", p, pool.indptr, pool.indices, weights, inverses)
        gain, shift = (np.full(len(p), self._view(term), np.float32) for term in (gain, shift))
        stack = self._view(out).T
        self._run("penalise", p, inverses, spread.indptr, spread.indices, gain, shift, stack)

    def put_below(self, p: Array, factor: float, out: Array) -> None:
        self._run("put_last", self._view(p).T, np.float32(factor), self._view(out).T)

    def _membership(self, penalty: MixedNorm) -> tuple[Any, Any]:
        if self._groups is None or self._groups[0] is not penalty:
            members = np.concatenate(penalty.groups)
            starts = np.cumsum([0, *map(len, penalty.groups)])
            shape = len(penalty.groups), penalty.n_units
            pool = sparse.csr_array((np.ones(len(members)), members, starts), shape=shape)
            self._groups = penalty, pool, pool.T.tocsr()
        return self._groups[1:]

    def accelerate(
        self, W: Array, V: Array, rounded: Array, factors: Any, rate: float, mu: float, decay: float
    ) -> None:
        if rounded is not W:
            update = self.rounded_product(*factors, like=V)
            return self._run_flat("move_and_round", W, V, update, rate, mu, decay, rounded)
        carry = carry_for(mu)
        self.product(*factors, V, scale=rate / carry, keep=mu / carry)
        self._run_flat("move", W, V, carry, decay)

    def adam(self, vector: Array, gradient: Array, moments: Array, count: int, rate: float) -> None:
        root = (1 - BETA_2**count) ** 0.5
        numbers = 1 - BETA_1, 1 - BETA_2, EPSILON * root, rate * root / (1 - BETA_1**count)
        self._run_flat("adam", vector, gradient, *moments, *numbers)

    def through_sigmoid(self, delta: Array, h: Array) -> Array:
        self._run_flat("through_sigmoid", delta, h)
        return delta

    def anneal(self, z: Array, bias: Array, before: float, beta: float) -> Array:
        z, bias = self._view(z).T, self._view(bias)
        shape = 2, math.ceil(len(z) / _kernels().BLOCK), z.shape[1]
        gains, ratios = np.empty(shape, np.float32)
        self._run("anneal", z, bias, np.float32(before), np.float32(beta), gains, ratios)
        return self.asarray((gains + np.log(ratios)).sum(axis=0))


class CompiledNumpy(Compiled, NumpyBackend):
    """The loops run on one thread. More would fight the BLAS's, which spin between its calls."""


class CompiledTorch(Compiled, TorchBackend):
    """The loops run on PyTorch's own threads, if Numba can share them."""

    def __init__(self, torch: Any, device: Any, precision: str) -> None:
        super().__init__(torch, device, precision)
        # Only on Linux is Numba's OpenMP the very library that PyTorch has loaded.
        may_share = sys.platform == "linux" and torch.get_num_threads() > 1
        self._is_parallel = may_share and _threading_layer() == "omp"

    def _view(self, array: Array) -> Array:
        if not isinstance(array, self.xp.Tensor):
            return array
        if array.dtype == self.xp.bfloat16:
            return array.view(self.xp.int16).numpy().view(np.uint16)
        return array.numpy()

    def _run(self, name: str, *arguments: Any) -> None:
        with numba_threads(self.xp.get_num_threads()) if self._is_parallel else nullcontext():
            super()._run(name, *arguments)
