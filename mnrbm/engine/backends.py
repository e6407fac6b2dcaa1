"""The few operations that keep training near the cost of its products, for NumPy and PyTorch.

NumPy and SciPy each bring a BLAS whose threads spin for a while after a call, so a loop that uses
both makes them fight for the cores. In the fast engine every dense product therefore goes through
a backend, or else runs on one thread.
"""

import math
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg.blas import get_blas_funcs
from threadpoolctl import ThreadpoolController

from mnrbm.backpropagation import LOGIT_LIMIT
from mnrbm.energy import Array, sigmoid
from mnrbm.engine.passes import Passes
from mnrbm.engine.randomness import fill_uniform
from mnrbm.engine.threads import blas_threads, one_blas_thread

FEW_ROWS = 256


@contextmanager
def threaded_map() -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` that spends the BLAS's threads on whole items, for products too small to share."""
    n_threads = min(8, blas_threads() or 1)

    def each(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        ahead: deque[Future[Any]] = deque()  # few, so that results do not pile up
        for item in items:
            ahead.append(pool.submit(function, item))
            if len(ahead) > 2 * n_threads:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)

    with one_blas_thread(), ThreadPoolExecutor(n_threads) as pool:
        yield each


@cache
def _prefers_columns() -> bool:
    """Whether a product of few rows pays for being stored by column, and then copied.

    With OpenBLAS's AVX-512 kernel it does. With its AVX2 kernel it takes up to twice as long.
    """
    return any(found.get("architecture") == "SkylakeX" for found in ThreadpoolController().info())


def aligned(size: int, dtype: Any = np.float32) -> Array:
    """An empty vector that starts on a cache line."""
    room = np.empty(size + 16, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size]


def blas_product(a: Array, b: Array, out: Array, scale: float, keep: float) -> None:
    """out ← scale · a b + keep · out, in one BLAS call. `out` must be contiguous."""
    if len(a) == 1:  # gemm would copy all of b for the sake of one row; gemv only reads it
        gemv, turn = get_blas_funcs("gemv", dtype=out.dtype), b.flags.f_contiguous
        gemv(scale, b if turn else b.T, a[0], keep, out[0], trans=turn, overwrite_y=True)
        return
    is_flat = len(a) <= FEW_ROWS <= min(b.shape) and _prefers_columns()
    if is_flat and not keep and not (out.flags.f_contiguous or b.flags.f_contiguous):
        by_column = np.empty_like(out, order="F")
        blas_product(a, b, by_column, scale, 0)
        out[:] = by_column
        return
    if not out.flags.f_contiguous:  # BLAS stores by column, so compute the transpose
        a, b, out = b.T, a.T, out.T
    turn_a, turn_b = not a.flags.f_contiguous, not b.flags.f_contiguous
    gemm = get_blas_funcs("gemm", dtype=out.dtype)
    gemm(scale, a.T if turn_a else a, b.T if turn_b else b, keep, out, turn_a, turn_b, True)


class NumpyBackend(Passes):
    """The few operations that training cannot write with operators, for NumPy arrays."""

    xp, precision = np, "float32"
    is_remote = False  # whether arrays live in another memory than NumPy's

    def __init__(self, dtype: Any = np.float32) -> None:
        self.dtype = dtype
        self._axpy, self._dot = get_blas_funcs(("axpy", "dot"), dtype=dtype)

    def asarray(self, array: Array) -> Array:
        return np.asarray(array, dtype=self.dtype)

    def indices(self, array: Array) -> Array:
        return array

    def to_numpy(self, array: Array) -> Array:
        return array

    def empty(self, *shape: int) -> Array:
        return aligned(math.prod(shape), self.dtype).reshape(shape)

    def take(self, rows: Array, indices: Array) -> Array:
        return rows.take(indices, axis=0)

    def rounded(self, array: Array) -> Array:
        """The array in the precision of the products: itself, or else a copy."""
        return array

    def unrounded(self) -> "Backend":
        """A backend for the same arrays, whose products round nothing."""
        return self

    def sparse(self, matrix: Any) -> Any:
        return matrix

    def product(self, a: Array, b: Array, out: Array, scale: float = 1, keep: float = 0) -> None:
        blas_product(a, b, out, scale, keep)

    def add_scaled(self, y: Array, scale: float, x: Array) -> None:
        """y ← y + scale · x, for two contiguous arrays of one layout."""
        self._axpy(x.ravel("K"), y.ravel("K"), a=scale)

    def dot(self, x: Array, y: Array) -> float:
        return float(self._dot(x, y))

    def sigmoid(self, z: Array, bias: Array) -> None:
        """z ← σ(z + bias), with no result below σ(-LOGIT_LIMIT)."""
        z += bias
        z[:] = sigmoid(z.clip(-LOGIT_LIMIT, LOGIT_LIMIT, out=z))

    def uniform(self, out: Array, rng: np.random.Generator) -> None:
        fill_uniform(out, rng)


def has_fast_bfloat16(torch: Any, device: Any) -> bool:
    """Whether the hardware multiplies bfloat16 itself, as far as this PyTorch can tell."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    if device.type != "cpu":
        return True
    if not torch.backends.mkldnn.is_available() or not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return False
    # That library also accepts any x86 processor with AVX-512, on which it emulates the type.
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    return platform.machine().lower() not in ("x86_64", "amd64") or has_instructions()


class TorchSparse:
    """A sparse matrix that multiplies a tensor on any device, as weighted sums of its rows."""

    def __init__(self, matrix: Any, backend: "TorchBackend") -> None:
        self._sum_rows = backend.xp.nn.functional.embedding_bag
        self._rows = backend.indices(matrix.indices)
        self._starts = backend.indices(matrix.indptr[:-1])
        self._factors = backend.asarray(matrix.data)

    def __matmul__(self, dense: Array) -> Array:
        return self._sum_rows(
            self._rows, dense, self._starts, mode="sum", per_sample_weights=self._factors
        )


class TorchBackend(Passes):
    """The same operations for float32 PyTorch tensors on one device."""

    dtype = np.float32

    def __init__(self, torch: Any, device: Any, precision: str = "float32") -> None:
        self.xp, self.device, self.is_remote = torch, device, device.type != "cpu"
        self.precision, self._operands = precision, getattr(torch, precision)
        self.is_emulated = precision == "bfloat16" and not has_fast_bfloat16(torch, device)

    def asarray(self, array: Array) -> Array:
        writable = np.require(array, self.dtype, "W")  # PyTorch has no read-only tensors
        return self.xp.from_numpy(writable).to(self.device)

    def indices(self, array: Array) -> Array:
        return self.xp.from_numpy(array.astype(np.int64)).to(self.device)

    def to_numpy(self, array: Array) -> Array:
        return array.cpu().numpy()

    def empty(self, *shape: int) -> Array:
        return self.xp.empty(shape, dtype=self.xp.float32, device=self.device)

    def take(self, rows: Array, indices: Array) -> Array:
        return rows.index_select(0, indices)

    def rounded(self, array: Array) -> Array:
        return array.to(self._operands)

    def unrounded(self) -> "Backend":
        return TorchBackend(self.xp, self.device)

    def sparse(self, matrix: Any) -> Any:
        return TorchSparse(matrix, self)

    def product(self, a: Array, b: Array, out: Array, scale: float = 1, keep: float = 0) -> None:
        """In bfloat16 if either factor has been rounded to that, and otherwise in float32."""
        # MPS's addmm_ miswrites a transposed or sliced output, and compiles anew for each alpha.
        if a.dtype == b.dtype == out.dtype and self.device.type != "mps":
            out.addmm_(a, b, alpha=scale, beta=keep)
        elif keep:
            self.add_scaled(out.mul_(keep), scale, self.rounded_product(a, b, like=out))
        else:
            out.copy_(self.rounded_product(a, b, like=out))
            if scale != 1:
                out *= scale

    def rounded_product(self, a: Array, b: Array, like: Array) -> Array:
        """a b, summed in float32 and then rounded, in the layout of another array."""
        a, b = self.rounded(a), self.rounded(b)
        if self.is_emulated:  # the same sums; PyTorch's own emulation is many times slower
            a, b = a.float(), b.float()
        return self.rounded(a @ b if like.is_contiguous() else (b.T @ a.T).T)

    def add_scaled(self, y: Array, scale: float, x: Array) -> None:
        y.add_(x, alpha=scale)

    def dot(self, x: Array, y: Array) -> float:
        return float(x @ y)

    def sigmoid(self, z: Array, bias: Array) -> None:
        z.add_(bias).clamp_(-LOGIT_LIMIT, LOGIT_LIMIT).sigmoid_()

    def uniform(self, out: Array, rng: np.random.Generator) -> None:
        if self.is_remote:  # draw on the device, from a seed that the host's stream supplies
            generator = self.xp.Generator(self.device).manual_seed(int(rng.integers(2**63)))
            out.uniform_(0, 1 - 2.0**-16, generator=generator)
        else:  # NumPy's numbers, so that one seed gives the same draws on both backends
            fill_uniform(out.numpy(), rng)


Backend = NumpyBackend | TorchBackend
