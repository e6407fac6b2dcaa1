"""A block of a product whose left side is sparse. The book's appendix on the fused step explains
it. Arrays are float32, and stored by row or by column."""

from typing import Any

import numba
import numpy as np
from numpy import float32, intp, uint64

from mnrbm.energy import Array
from mnrbm.engine.kernels import OPTIONS
from mnrbm.engine.vectors import (
    BLOCK,
    PANEL,
    WORD,
    copy_block,
    load,
    lowest_bit,
    nonzeros,
    number,
    plus_product,
    store,
    turn_block,
    use_whole_vectors,
    zeros,
)

MOST_ROWS = 400  # of a block, so that its sums stay in the second cache
LINE, CACHE_LINE = 4 * PANEL, 64  # bytes
Block = tuple[int, int, int, int]  # top, bottom, left, right
helper = numba.njit(**OPTIONS)


@helper
def _aligned(n_rows: int) -> Array:
    """A panel that starts on a cache line. A load across two of those takes twice as long."""
    room = np.empty(n_rows * PANEL + 16, float32)
    start = -intp(room.ctypes.data) % 64 // 4
    return room[start : start + n_rows * PANEL].reshape(n_rows, PANEL)


@helper
def copy(source: Array, target: Array, keep: Any) -> None:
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
def mark(a: Array, masks: Array) -> None:
    """A mask of the non-zeros in each row of `a`, which has at most WORD columns."""
    use_whole_vectors()
    start, (down, right) = intp(a.ctypes.data), a.strides
    is_by_row = right == 4 and a.shape[1] == WORD
    for i in range(len(a)):
        masks[i] = nonzeros(start + i * down) if is_by_row else uint64(0)
    for k in range(0 if is_by_row else a.shape[1]):
        column, bit = start + k * right, uint64(1) << uint64(k)
        for i in range(len(a) if down == 4 else 0):  # a constant step lets the compiler vectorise
            masks[i] |= bit if number(column + 4 * i) != 0 else uint64(0)
        for i in range(0 if down == 4 else len(a)):
            masks[i] |= bit if a[i, k] != 0 else uint64(0)


@helper
def blocks(n_rows: int, n_columns: int, share: int, n_shares: int) -> list[Block]:
    """One thread's blocks of the result. The shares are equal."""
    height = -(-n_rows // BLOCK)  # a panel's, counted in squares
    total, found = height * -(-n_columns // PANEL), []
    here, end = share * total // n_shares, (share + 1) * total // n_shares
    while here < end:
        top, left = here % height, here // height * PANEL
        size = min(end - here, height - top, MOST_ROWS // BLOCK)
        bottom, right = min(n_rows, (top + size) * BLOCK), min(n_columns, left + PANEL)
        found.append((top * BLOCK, bottom, left, right))
        here += size
    return found


@helper
def block_product(a: Array, masks: Array, b: Array, scale: Any, block: Block) -> Array:
    """That block of scale · a b, in the first columns of a panel. `masks` is words × rows."""
    use_whole_vectors()
    (top, bottom, left, right), (down, along) = block, a.strides
    tile, totals = _aligned(WORD), _aligned(bottom - top)
    for k in range(WORD if right - left < PANEL else 0):
        store(zeros(), intp(tile.ctypes.data) + k * LINE)
    for word in range(len(masks)):
        rows = b[word * WORD : (word + 1) * WORD, left:right]
        origin, step = intp(rows.ctypes.data), rows.strides[0]
        if rows.strides[1] != 4 or right - left < PANEL or (origin | step) % CACHE_LINE:
            copy(rows, tile[: len(rows), : right - left], float32(0))
            origin, step = intp(tile.ctypes.data), LINE
        for i in range(top, bottom):
            own = intp(totals.ctypes.data) + (i - top) * LINE
            factors = intp(a.ctypes.data) + i * down + word * WORD * along
            sums, mask = load(own) if word else zeros(), masks[word, uint64(i)]
            while mask:
                k = lowest_bit(mask)
                sums = plus_product(sums, number(factors + k * along), load(origin + k * step))
                mask &= mask - uint64(1)
            store(plus_product(zeros(), scale, sums) if word == len(masks) - 1 else sums, own)
    tile[0, 0] = 0  # raw addresses do not keep an array alive
    return totals
