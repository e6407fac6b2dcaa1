"""Matrix products as loops for Numba, one share for each thread. The book's appendix on the fused
step explains them. Arrays are float32, and stored by row or by column."""

from typing import Any

import numba
import numpy as np
from llvmlite.binding import add_symbol
from numba import prange, types
from numba.extending import get_cython_function_address
from numpy import float32, intp

from mnrbm.energy import Array
from mnrbm.engine.kernels import OPTIONS, compiled
from mnrbm.engine.vectors import (
    BLOCK,
    PANEL,
    copy_block,
    load,
    plus_product,
    store,
    turn_block,
    zeros,
)

DEPTH = 112  # the rows of a tile, which then takes 28 kB and stays in the nearest cache
LINE = 4 * PANEL  # bytes
PLAIN, TURNED = b"NT"
helper = numba.njit(**OPTIONS)

add_symbol("mnrbm_sgemm", get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))
sgemm = types.ExternalFunction("mnrbm_sgemm", types.void(*[types.intp] * 13))


@helper
def _aligned(n_rows: int) -> Array:
    """A panel that starts on a cache line. A load across two of those takes twice as long."""
    room = np.empty(n_rows * PANEL + 16, float32)
    start = -intp(room.ctypes.data) % 64 // 4
    return room[start : start + n_rows * PANEL].reshape(n_rows, PANEL)


@helper
def _copy(source: Array, target: Array, keep: Any) -> None:
    """target ← source + keep · target, whichever way each is stored."""
    n_rows, n_columns = source.shape
    rows, columns = n_rows - n_rows % BLOCK, n_columns - n_columns % BLOCK
    (down, right), (lower, further) = source.strides, target.strides
    step, stride, turns = max(down, right), max(lower, further), (down < right) != (lower < further)
    if down < right or lower < further:  # follow the memory of the large array
        down, right, lower, further, rows, columns = right, down, further, lower, columns, rows
    for i in range(0, rows, BLOCK):
        for j in range(0, columns, BLOCK):
            read = intp(source.ctypes.data) + i * down + j * right
            written = intp(target.ctypes.data) + i * lower + j * further
            if turns:
                turn_block(read, step, written, stride, keep)
            else:
                copy_block(read, step, written, stride, keep)
    for i in range(n_rows):
        for j in range(
            n_columns - n_columns % BLOCK if i < n_rows - n_rows % BLOCK else 0, n_columns
        ):
            target[i, j] = source[i, j] + (keep * target[i, j] if keep else float32(0))


@helper
def _list_row(row: Array, scale: Any, places: Array, values: Array, ends: Array) -> None:
    """A row's non-zeros, each with its place in its tile, and where each tile's list ends."""
    count = np.uintp(0)
    for tile in range(len(ends) - 1):
        part = row[tile * DEPTH : (tile + 1) * DEPTH]
        for k in range(len(part)):  # with no branch, which the processor could not foresee
            places[count], values[count] = k, scale * part[k]
            count += np.uintp(part[k] != 0)
        ends[tile + 1] = count


@helper
def _panel(lists: Any, b: Array, out: Array, keep: Any) -> None:
    """The product for up to PANEL columns."""
    (places, values, ends), width = lists, b.shape[1]
    tile, totals = _aligned(DEPTH), _aligned(len(out))
    if width < PANEL:
        tile[:] = 0
    for t in range(ends.shape[1] - 1):
        rows = b[t * DEPTH : (t + 1) * DEPTH]
        _copy(rows, tile[: len(rows), :width], float32(0))
        for i in range(len(out)):
            own = intp(totals.ctypes.data) + i * LINE
            sums = load(own) if t else zeros()
            for n in range(ends[i, t], ends[i, t + 1]):
                row = load(intp(tile.ctypes.data) + intp(places[i, np.uintp(n)]) * LINE)
                sums = plus_product(sums, values[i, np.uintp(n)], row)
            store(sums, own)
    _copy(totals[:, :width], out, keep)
    tile[0, 0] = 0  # raw addresses do not keep an array alive


def sparse_product(a: Array, b: Array, out: Array, scale: Any, keep: Any) -> None:
    """out ← scale · a b + keep · out, at a cost that follows the non-zeros of `a`."""
    places, values = (
        np.empty((len(a), len(b) + 1), np.uint8),
        np.empty((len(a), len(b) + 1), float32),
    )
    ends = np.empty((len(a), 1 - (-len(b) // DEPTH)), intp)
    for i in prange(len(a)):
        ends[i, 0] = 0
        _list_row(a[i], scale, places[i], values[i], ends[i])
    for panel in prange(-(-b.shape[1] // PANEL)):
        first = panel * PANEL
        _panel(
            (places, values, ends), b[:, first : first + PANEL], out[:, first : first + PANEL], keep
        )


@helper
def _gemm(a: Array, b: Array, out: Array, scale: Any, keep: Any) -> None:
    """One call of the BLAS, for an `out` that is stored by column."""
    turns = np.array(
        (PLAIN if a.strides[0] == 4 else TURNED, PLAIN if b.strides[0] == 4 else TURNED), np.uint8
    )
    leads = max(a.strides) // 4, max(b.strides) // 4, max(out.strides) // 4
    sizes = np.array((len(out), out.shape[1], len(b), *leads), np.int32)
    numbers = np.array([scale, keep], float32)
    t, s, n = intp(turns.ctypes.data), intp(sizes.ctypes.data), intp(numbers.ctypes.data)
    sgemm(
        t,
        t + 1,
        s,
        s + 4,
        s + 8,
        n,
        intp(a.ctypes.data),
        s + 12,
        intp(b.ctypes.data),
        s + 16,
        n + 4,
        intp(out.ctypes.data),
        s + 20,
    )
    turns[0] = sizes[0] = numbers[0] = 0  # raw addresses do not keep an array alive


def dense_product(a: Array, b: Array, out: Array, scale: Any, keep: Any, n_shares: int) -> None:
    """The same by the BLAS. `out` is stored by column, and its longer side is shared out."""
    size = -(-max(out.shape) // n_shares)
    for share in prange(-(-max(out.shape) // size)):
        first = share * size
        if len(out) >= out.shape[1]:
            _gemm(a[first : first + size], b, out[first : first + size], scale, keep)
        else:
            _gemm(a, b[:, first : first + size], out[:, first : first + size], scale, keep)


def densities(a: Array) -> tuple[float, float]:
    """The share of non-zeros in each half of the columns, judged by every seventh row."""
    rows, half = a[::7], a.shape[1] // 2
    counts = np.count_nonzero(rows[:, :half]), np.count_nonzero(rows[:, half:])
    return 2 * counts[0] / rows.size, 2 * counts[1] / rows.size


def compiled_for(parallel: bool) -> tuple[Any, Any, Any]:
    """The three loops. Each is compiled once for all layouts, and not for each mix of them."""
    read = types.Array(types.float32, 2, "A", readonly=True)
    product = read, read, types.float32[:, :], types.float32, types.float32
    return (
        compiled(densities, False, (read,)),
        compiled(sparse_product, parallel, product),
        compiled(dense_product, parallel, (*product, types.intp)),
    )
