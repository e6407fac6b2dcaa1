"""Read the matrices of a MATLAB file."""

import struct
import zlib
from typing import IO, Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.io import loadmat

from mnrbm.io.arrays import as_rows, read_arrays
from mnrbm.io.choices import Choices
from mnrbm.io.files import library_reading
from mnrbm.io.limits import check_unpacking
from mnrbm.io.rows import Rows, as_dense, dense_if_cheap

COMPRESSED = 15  # the tag of a variable that zlib has packed


def read_mat(stream: IO[bytes], size: int, choices: Choices) -> list[Rows]:
    """Read rows and labels, found by their names as in a .npz file."""
    _check_unpacked_size(stream, size)
    with library_reading("a MATLAB file, which must be saved with -v7 or below"):
        found = {k: v for k, v in loadmat(stream).items() if not k.startswith("__")}

    def read(name: str) -> Any:
        if (array := found[name]).dtype.kind not in "OU":
            return array
        cells = [np.squeeze(cell) for cell in array.ravel()]
        if not any(cell.ndim for cell in cells):  # words, which may be padded, or numbers
            return np.array([str(cell).strip() for cell in cells])
        if len(shapes := sorted({cell.shape for cell in cells})) > 1:
            fault = f"the cells of {name!r} differ in shape, as {shapes[0]} and {shapes[1]} do"
            raise ValueError(f"{fault}. Resize them, or save them as a folder of image files.")
        return _Examples(np.array(cells))

    return read_arrays([*found], read, choices, _by_row)


class _Examples(NamedTuple):
    """An array whose first axis is known to count the examples."""

    array: np.ndarray


def _by_row(X: Any, y: Any) -> Rows:
    """MATLAB counts examples along the last axis, and Python along the first. The labels tell
    which; failing those, a matrix has rows, and a stack is MATLAB's unless its images say not."""
    y = y.array if isinstance(y, _Examples) else as_dense(y)
    X, ends = (X.array, [0]) if isinstance(X, _Examples) else (X, [0, -1])
    if X.ndim > 2 and not X.shape[0] != X.shape[1] == X.shape[2]:
        ends.reverse()
    counts = () if y is None else [n for n in y.shape if n > 1] or [1]
    if next((end for end in ends if X.shape[end] in counts), ends[0]):
        X = X.T if X.ndim == 2 else np.moveaxis(X, -1, 0)
    if y is not None and len(y) != X.shape[0]:
        y = y.T
    return as_rows(dense_if_cheap(X) if sparse.issparse(X) else np.ascontiguousarray(X), y)


def _check_unpacked_size(stream: IO[bytes], size: int) -> None:
    """A dry run, which keeps nothing: SciPy would unpack each variable whatever its size."""
    order, total = {b"IM": "<", b"MI": ">"}.get(stream.read(128)[-2:]), 0
    while order and len(tag := stream.read(8)) == 8:
        kind, length = struct.unpack(f"{order}II", tag)
        packed, unpacker = stream.read(min(length, size)), zlib.decompressobj()
        for start in range(0, len(packed) * (kind == COMPRESSED), 2**12):
            total += len(unpacker.decompress(packed[start : start + 2**12]))
            check_unpacking(total, size)
    stream.seek(0)
