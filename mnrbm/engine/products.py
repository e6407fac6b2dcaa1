"""Matrix products as loops for Numba, one share for each thread, with the passes that follow them.

Arrays are float32. A result is contiguous and arrives as `lines`: itself if it is stored by row,
and its transpose if it is stored `by_column`.
"""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import prange, types
from numba.extending import get_cython_function_address
from numpy import float32, intp, uint64

from mnrbm.energy import Array
from mnrbm.engine.kernels import COIN, ZERO, compiled, logistic
from mnrbm.engine.tiles import Block, block_product, blocks, copy, helper, mark
from mnrbm.engine.vectors import PANEL, WORD, use_whole_vectors

PLAIN, TURNED = b"NT"

add_symbol("mnrbm_sgemm", get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))
sgemm = types.ExternalFunction("mnrbm_sgemm", types.void(*[types.intp] * 13))


@helper
def _put(sums: Array, lines: Array, by_column: bool, block: Block, keep: Any) -> Block:
    """Add a block's sums to keep · the result. Returns the block's place among the lines."""
    top, bottom, left, right = block
    place = (left, right, top, bottom) if by_column else block
    part = lines[place[0] : place[1], place[2] : place[3]]
    copy(sums[:, : right - left], part.T if by_column else part, keep)
    return place


@helper
def _respond(
    sums: Array,
    bias: Array,
    lines: Array,
    by_column: bool,
    block: Block,
    bits: Array,
    states: Array,
) -> None:
    use_whole_vectors()
    own = np.zeros(PANEL, float32)
    for j in range(block[3] - block[2]):
        own[j] = bias[block[2] + j]
    for i in range(len(sums)):
        for j in range(PANEL):
            sums[i, j] = logistic(sums[i, j] + own[j])
    first, last, start, stop = _put(sums, lines, by_column, block, ZERO)
    for i in range(first, last if len(bits) else first):
        p, coins, drawn = lines[i, start:stop], bits[i, start:stop], states[i, start:stop]
        for j in range(len(p)):
            drawn[j] = np.floor(p[j] + float32(coins[j]) * COIN)


@helper
def _move(sums: Array, V: Array, W: Array, block: Block, carry: Any, decay: Any) -> None:
    use_whole_vectors()
    first, last, start, stop = _put(sums, V, True, block, carry)
    for i in range(first, last):
        velocity, weights = V[i, start:stop], W[i, start:stop]
        for j in range(len(weights)):
            velocity[j] -= decay * weights[j]
            weights[j] += velocity[j]


def sparse_product(
    a: Array, b: Array, scale: Any, n_shares: int, lines: Array, by_column: bool, keep: Any
) -> None:
    """result ← scale · a b + keep · result, at a cost that follows the non-zeros of `a`."""
    masks = np.empty((-(-len(b) // WORD), len(a)), uint64)
    for word in prange(len(masks)):
        mark(a[:, word * WORD : (word + 1) * WORD], masks[word])
    for share in prange(n_shares):
        for block in blocks(len(a), b.shape[1], intp(share), n_shares):
            _put(block_product(a, masks, b, scale, block), lines, by_column, block, keep)


def sparse_response(
    a: Array,
    b: Array,
    scale: Any,
    n_shares: int,
    lines: Array,
    by_column: bool,
    bias: Array,
    bits: Array,
    states: Array,
) -> None:
    """result ← σ(scale · a b + bias). If there are random `bits`, `states` are drawn from it."""
    masks = np.empty((-(-len(b) // WORD), len(a)), uint64)
    for word in prange(len(masks)):
        mark(a[:, word * WORD : (word + 1) * WORD], masks[word])
    for share in prange(n_shares):
        for block in blocks(len(a), b.shape[1], intp(share), n_shares):
            sums = block_product(a, masks, b, scale, block)
            _respond(sums, bias, lines, by_column, block, bits, states)


def sparse_move(
    a: Array, b: Array, scale: Any, n_shares: int, V: Array, W: Array, carry: Any, decay: Any
) -> None:
    """V ← carry · V + scale · a b - decay · W, and then W ← W + V. Both are stored by column."""
    masks = np.empty((-(-len(b) // WORD), len(a)), uint64)
    for word in prange(len(masks)):
        mark(a[:, word * WORD : (word + 1) * WORD], masks[word])
    for share in prange(n_shares):
        for block in blocks(len(a), b.shape[1], intp(share), n_shares):
            _move(block_product(a, masks, b, scale, block), V, W, block, carry, decay)


@helper
def _gemm(a: Array, b: Array, out: Array, scale: Any, keep: Any) -> None:
    """One call of the BLAS, for an `out` that is stored by column."""
    turns = np.array(
        (PLAIN if a.strides[0] == 4 else TURNED, PLAIN if b.strides[0] == 4 else TURNED), np.uint8
    )
    leads = max(a.strides) // 4, max(b.strides) // 4, max(out.strides) // 4
    # A BLAS reads sizes of 32 or of 64 bits. With the low bytes first, these serve as either.
    sizes = np.array((len(out), out.shape[1], len(b), *leads), np.int64)
    numbers = np.array([scale, keep], float32)
    t, s, n = intp(turns.ctypes.data), intp(sizes.ctypes.data), intp(numbers.ctypes.data)
    sgemm(
        t,
        t + 1,
        s,
        s + 8,
        s + 16,
        n,
        intp(a.ctypes.data),
        s + 24,
        intp(b.ctypes.data),
        s + 32,
        n + 4,
        intp(out.ctypes.data),
        s + 40,
    )
    turns[0] = sizes[0] = numbers[0] = 0  # raw addresses do not keep an array alive


def dense_product(a: Array, b: Array, scale: Any, n_shares: int, out: Array, keep: Any) -> None:
    """The same by the BLAS. `out` is stored by column, and its longer side is shared out."""
    size = -(-max(out.shape) // n_shares)
    for share in prange(-(-max(out.shape) // size)):
        first = share * size
        if len(out) >= out.shape[1]:
            _gemm(a[first : first + size], b, out[first : first + size], scale, keep)
        else:
            _gemm(a, b[:, first : first + size], out[:, first : first + size], scale, keep)


def densities(a: Array) -> tuple[float, float]:
    """The fraction of non-zeros in each half of the columns, judged by every seventh row."""
    rows, half = a[::7], a.shape[1] // 2
    counts = np.count_nonzero(rows[:, :half]), np.count_nonzero(rows[:, half:])
    return 2 * counts[0] / rows.size, 2 * counts[1] / rows.size


_ANY = types.Array(types.float32, 2, "A", readonly=True)
_LINES, _NUMBER = types.float32[:, ::1], types.float32
_FACTORS = _ANY, _ANY, _NUMBER, types.intp
_BIAS = types.Array(types.float32, 1, "A", readonly=True)


class Loops:
    """The loops, each compiled once for all layouts, and not for each mix of them."""

    def __init__(self, parallel: bool) -> None:
        result, draws = (_LINES, types.boolean), (types.uint16[:, ::1], _LINES)
        self.densities = compiled(densities, False, (_ANY,))
        self.dense = compiled(dense_product, parallel, (*_FACTORS, types.float32[:, :], _NUMBER))
        self.sparse = compiled(sparse_product, parallel, (*_FACTORS, *result, _NUMBER))
        self.respond = compiled(sparse_response, parallel, (*_FACTORS, *result, _BIAS, *draws))
        self.move = compiled(sparse_move, parallel, (*_FACTORS, _LINES, _LINES, _NUMBER, _NUMBER))
