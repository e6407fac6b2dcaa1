"""Rows of input, scaled and passed through frozen layers a batch at a time, never all at once."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from mnrbm.energy import Array
from mnrbm.engine.backends import Backend
from mnrbm.engine.gibbs import layer_output
from mnrbm.engine.resampling import draw_rows, epoch_length, spaced_rows
from mnrbm.units.machine import Machine

CHUNK_VALUES = 2**21  # work on this many numbers at a time, however many rows there are
CACHE_BYTES = 2**29  # the largest layer input that is kept in main memory
DEVICE_CACHE_BYTES = 2**31  # and on a GPU

# The values that map to 0 and to 1: two numbers, or two a column. None leaves rows as they are.
Range = tuple[Array, Array] | None


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Slices of rows that each hold a modest number of values."""
    step = max(1, CHUNK_VALUES // width)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def affordable(n_rows: int, width: int) -> int:
    """The size of a sample of rows: as many as asked for, unless they are very wide."""
    return min(n_rows, max(100, 4 * CHUNK_VALUES // width))


def dense(rows: Any) -> Array:
    return rows.toarray() if sparse.issparse(rows) else np.asarray(rows)


def stays_sparse(rows: Any, input_range: Range) -> bool:
    """Whether the rows are a sparse matrix whose zeros map to 0."""
    return sparse.issparse(rows) and (input_range is None or not np.any(input_range[0]))


def is_very_sparse(rows: Any) -> bool:
    """Whether SciPy's own product beats the BLAS's on these rows."""
    return sparse.issparse(rows) and rows.nnz < 0.02 * math.prod(rows.shape)


def sparse_to_unit(rows: Any, input_range: Range, dtype: Any, clips: bool = True) -> Any:
    """What `to_unit` gives, for rows that stay sparse."""
    rows = sparse.csr_array(rows, copy=True)
    rows.sum_duplicates()
    if input_range is not None and np.ndim(input_range[1]):
        input_range = 0, input_range[1][rows.indices]
    rows.data = to_unit(rows.data, input_range, dtype, clips)
    return rows


def to_unit(rows: Any, input_range: Range, dtype: Any, clips: bool = True) -> Array:
    """A new dense array of these rows, with the range mapped to [0, 1]."""
    if stays_sparse(rows, input_range):
        return sparse_to_unit(rows, input_range, dtype, clips).toarray()
    if input_range is None:
        return np.array(dense(rows), dtype=dtype, order="C")
    low, high = input_range
    exact = np.result_type(rows.dtype, dtype)  # subtract before rounding to float32
    shifted = np.subtract(dense(rows), low, dtype=exact) if np.any(low) else dense(rows)
    # Not times a reciprocal: only division gives the bits of data that the user has scaled.
    unit = np.divide(shifted, high - low, dtype=exact, order="C")
    return (unit.clip(0, 1, out=unit) if clips else unit).astype(dtype, copy=False)


def from_unit(unit: Array, input_range: Range) -> Array:
    """Undo `to_unit`."""
    if input_range is None:
        return unit
    low, high = input_range
    return (low + unit * (high - low)).astype(unit.dtype, copy=False)


class Rows:
    """Checked rows, which become a layer's visible states only when a batch of them is needed.

    They are `source`, passed through any function `expand` to `width` columns, and then mapped
    from any `input_range` to [0, 1]. Under `clips`, what falls outside goes to the nearer end.
    """

    def __init__(
        self,
        source: Any,
        input_range: Range = None,
        expand: Callable[[Any], Array] | None = None,
        width: int | None = None,
        clips: bool = True,
    ) -> None:
        self.source, self.input_range, self.expand, self.clips = source, input_range, expand, clips
        self.shape = source.shape[0], width or source.shape[1]
        self.dtype: Any = np.float32 if source.dtype == np.float32 else np.float64

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> "Rows":
        return Rows(self.source[index], self.input_range, self.expand, self.shape[1], self.clips)

    def unscaled(self) -> Any:
        return self.expand(self.source) if self.expand else self.source

    def states(self, dtype: Any) -> Array:
        """All of them, as a new dense array."""
        return to_unit(self.unscaled(), self.input_range, dtype, self.clips)

    @property
    def stays_sparse(self) -> bool:
        return not self.expand and stays_sparse(self.source, self.input_range)

    def sparse_states(self, dtype: Any) -> Any:
        return sparse_to_unit(self.unscaled(), self.input_range, dtype, self.clips)

    def is_ready(self, dtype: Any) -> bool:
        """Whether the source holds the states, such that either backend can use it as it is."""
        X = self.source
        if self.expand or not (isinstance(X, np.ndarray) and X.dtype == dtype and X.flags.carray):
            return False
        is_unit = self.input_range is not None and np.array_equal(self.input_range, (0, 1))
        return self.input_range is None or (is_unit and bool(0 <= X.min() <= X.max() <= 1))

    def each(self, function: Callable[[Any], Array], width: int, as_sparse: bool = False) -> Array:
        """What a function, whose arrays are at most `width` wide, gives for the states."""
        result = None
        for chunk in chunks(len(self), width if as_sparse else max(width, self.shape[1])):
            rows = self[chunk]
            part = function((rows.sparse_states if as_sparse else rows.states)(self.dtype))
            if result is None:
                result = np.empty((len(self), *part.shape[1:]), self.dtype)
            result[chunk] = part
        return result

    def in_float64(self, function: Callable[[Array], Array], width: int) -> Array:
        """The same in double precision, whatever the source's."""
        parts = (self[chunk] for chunk in chunks(len(self), max(width, self.shape[1])))
        return np.concatenate([function(rows.states(float)) for rows in parts])


class LayerInput:
    """A layer's input on a backend: the states of some rows, passed up through the machines below.

    Any function `extend` first adds columns to the states. An epoch sees each row as often as
    `row_weights` says, or else once: `n_seen` rows in all.
    """

    def __init__(
        self,
        X: Rows,
        backend: Backend,
        below: Sequence[Machine] = (),
        row_weights: Array = None,
        extend: Callable[[Array], Array] | None = None,
    ) -> None:
        self.X, self.backend, self.extend = X, backend, extend
        self.below = [
            ((backend.asarray(W), backend.asarray(a)), hidden) for (W, _, a), _, hidden, _ in below
        ]
        widths = [
            self._scaled(slice(1)).shape[1] if extend else X.shape[1],
            *(len(machine.theta.hidden_bias) for machine in below),
        ]
        self.n_rows, self.width, self._widest = len(X), widths[-1], max(widths)
        self.row_weights = row_weights
        self._kept: Array = None

    @property
    def n_seen(self) -> int:
        return self.n_rows if self.row_weights is None else epoch_length(self.row_weights)

    def _scaled(self, index: Any) -> Array:
        x = self.X[index].states(self.backend.dtype)
        return self.extend(x) if self.extend else x

    def __getitem__(self, index: Any) -> Array:
        if self._kept is not None:
            return self._kept[index]
        x = self.backend.asarray(self._scaled(index))
        for layer, units in self.below:
            x = layer_output(x, layer, self.backend, units)
        return x

    def alike(self, X: Rows | None, row_weights: Array = None) -> Any:
        """Other rows, if there are any, scaled and passed up in the same way."""
        if X is None:
            return None
        other = copy.copy(self)
        other.X, other.n_rows, other.row_weights, other._kept = X, X.shape[0], row_weights, None
        return other

    def chunks(self) -> Iterator[slice]:
        return chunks(self.n_rows, self._widest)

    def keep_if_worthwhile(self) -> None:
        """Compute all rows once, if they are few, or if that saves products or transfers."""
        if self._kept is not None:
            return
        limit = DEVICE_CACHE_BYTES if self.backend.is_remote else CACHE_BYTES
        are_cheap = not (self.below or self.extend or self.backend.is_remote)
        if are_cheap and self.X.is_ready(self.backend.dtype):
            self._kept = self.backend.asarray(self.X.source)
        elif 4 * self.n_rows * self.width <= (4 * CHUNK_VALUES if are_cheap else limit):
            kept = self.backend.empty(self.n_rows, self.width)
            for chunk in self.chunks():
                kept[chunk] = self[chunk]
            self._kept = kept

    def mean(self, power: int = 1) -> Array:
        """The mean of each column's known cells, or of their powers, as a NumPy array."""
        if self.X.stays_sparse and not (self.below or self.extend):
            weights = np.ones(self.n_rows) if self.row_weights is None else self.row_weights
            x = self.X.sparse_states(self.backend.dtype)
            return weights @ x.power(power) / weights.sum()
        total = count = np.zeros(self.width)
        for chunk in self.chunks():
            x = self.backend.to_numpy(self[chunk]) ** power
            known = ~np.isnan(x)
            weights = None if self.row_weights is None else self.row_weights[chunk, None]
            x, seen = (x, known) if weights is None else (weights * x, weights * known)
            total, count = total + x.sum(0, dtype=float, where=known), count + seen.sum(0)
        return total / np.where(count > 0, count, 1)

    def probe(self, n_rows: int) -> Array:
        """Up to `n_rows` evenly spaced rows."""
        step = math.ceil(self.n_seen / affordable(n_rows, self.width))
        if self.row_weights is None:
            return self[::step]
        index = spaced_rows(self.row_weights)[::step].copy()
        return self[index if self._kept is None else self.backend.indices(index)]

    def shuffled(self, rng: np.random.Generator) -> Array:
        """The rows of one epoch, by number, in a random order."""
        if self.row_weights is None:
            return rng.permutation(self.n_rows)
        return rng.permutation(draw_rows(self.row_weights, rng))

    def batches(self, order: Array, batch_size: int) -> Iterator[tuple[slice, Array]]:
        """Each batch's place in `order`, and its rows.

        Leftover rows join the last batch. In one of their own, a stray row would move the
        weights as far as a hundred do.
        """
        if self._kept is not None:
            order = self.backend.indices(order)
        starts = [batch_size * i for i in range(count_batches(len(order), batch_size))]
        for start, stop in zip(starts, [*starts[1:], len(order)], strict=True):
            index = order[start:stop]
            x = self[index] if self._kept is None else self.backend.take(self._kept, index)
            yield slice(start, stop), x


def count_batches(n_rows: int, batch_size: int) -> int:
    return max(1, n_rows // batch_size)
