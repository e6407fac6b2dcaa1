"""Read binary arrays: IDX, .npy and .npz."""

import math
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from mnrbm.io.choices import Choices
from mnrbm.io.columns import listing
from mnrbm.io.errors import BLANK, Argument, ArgumentError, doubt
from mnrbm.io.files import library_reading, naming, unpacked, zip_members
from mnrbm.io.limits import check_table
from mnrbm.io.rows import Rows, is_one_hot
from mnrbm.io.splits import WORDS, part_of, pick_parts

MAPPED_FROM = 64 * 2**20  # bytes
NPY = "a whole .npy array with no pickled objects"
IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
IDX_IMAGES = re.compile(r"(?!\.)(.*)images[-._]idx3[-._]ubyte(\.gz|\.bz2|\.xz|\.zip)?")
NPZ_ROWS = ("x", "images", "data", "features", "arr0", "fea", "")
NPZ_LABELS = ("y", "labels", "label", "target", "targets", "arr1", "gnd")


def is_idx(start: bytes) -> bool:
    """Whether a file's first bytes are those of IDX."""
    return len(start) >= 4 and start[:2] == b"\0\0" and start[2] in IDX_TYPES and start[3] > 0


def read_idx(stream: IO[bytes], size: int) -> np.ndarray:
    """Read an IDX array from a stream of `size` bytes."""
    start = stream.read(4)
    if not is_idx(start) or size < 4 + 4 * start[3]:
        raise ValueError("it does not start with an IDX header.")
    shape = tuple(int.from_bytes(stream.read(4)) for _ in range(start[3]))
    dtype = np.dtype(IDX_TYPES[start[2]])
    if (claimed := math.prod(shape) * dtype.itemsize) != (held := size - stream.tell()):
        raise _cut_short(claimed, held)
    return np.frombuffer(stream.read(), dtype).reshape(shape).astype(dtype.newbyteorder("="))


def read_idx_pair(images: Path, labels: Path | None = None) -> Rows:
    """Read IDX images and their labels, by default from the matching file beside them."""
    if labels is None and (match := IDX_IMAGES.fullmatch(images.name)):
        beside = [p for p in images.parent.iterdir() if p.name.startswith(f"{match[1]}labels")]
        labels = min((p for p in beside if "idx1" in p.name and p.is_file()), default=None)
    arrays = []
    for path in filter(None, (images, labels)):
        with naming(path), unpacked(path) as (stream, size):
            arrays.append(read_idx(stream, size))
    with naming(images):
        return as_rows(*arrays)


def read_idx_folder(folder: Path) -> list[Rows]:
    """Read a folder laid out as MNIST's is. The list is empty if it has no IDX images."""
    # Backwards, so that an unpacked file wins over its packed twin.
    files = sorted(filter(Path.is_file, folder.iterdir()), reverse=True)
    found = {match[1]: path for path in files if (match := IDX_IMAGES.fullmatch(path.name))}
    test = [path for prefix, path in found.items() if re.search("t10k|test", prefix)]
    train = [path for path in found.values() if path not in test]
    if len(train) > 1 or len(test) > 1:
        raise ValueError(f"{folder} holds several sets of IDX files. Give each its own folder.")
    return [read_idx_pair(path) for path in train + test]


def _check_header(stream: IO[bytes], size: int) -> None:
    """NumPy would first allocate what the header claims."""
    with library_reading(NPY):
        is_first = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    claimed, held = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if claimed > held and not dtype.hasobject:
        raise _cut_short(claimed, held)
    stream.seek(0)


def _cut_short(claimed: int, held: int) -> ValueError:
    fault = f"its header claims {claimed:,} bytes of data, but it holds {held:,}"
    return ValueError(f"{fault}. It is cut short or damaged: get it again.")


def read_npy(stream: IO[bytes], size: int) -> np.ndarray:
    """Read a .npy array from a stream of `size` bytes."""
    _check_header(stream, size)
    with library_reading(NPY):
        return npy.read_array(stream, allow_pickle=False)


def map_npy(path: Path) -> np.ndarray:
    """Read a .npy file, or map it into memory if it is large."""
    with path.open("rb") as stream:
        _check_header(stream, path.stat().st_size)
    with library_reading(NPY):
        mapped = npy.open_memmap(path, "r")
    return mapped if mapped.nbytes >= MAPPED_FROM else np.array(mapped)


def read_sparse(stream: IO[bytes]) -> Any:
    """Read what `scipy.sparse.save_npz` wrote."""
    with library_reading("a sparse matrix"):
        return sparse.load_npz(stream)


def _checked_sparse(X: Any) -> Any:
    check_table(1, X.shape[1])
    check_table(X.shape[0], 2)  # its own index, and a label or a result
    with library_reading("a sparse matrix"):
        if hasattr(X, "check_format"):  # SciPy trusts the indices unless it is asked
            X.check_format()
    X = sparse.csr_array(X)
    if X.dtype.kind not in "buif" or not np.isfinite(X.data).all() or 0 in X.shape:
        raise ValueError("its sparse matrix must have rows, and hold only finite real numbers.")
    return X


def _checked_dense(X: np.ndarray) -> np.ndarray:
    if X.dtype.kind not in "buif":
        raise ValueError(f"the rows must be real numbers, not {X.dtype}.")
    if X.ndim < 2 or not X.size:
        raise ValueError(f"the array has shape {X.shape}, not (rows, features) or (rows, h, w).")
    if X.dtype.kind == "f" and not np.isfinite([X.min(), X.max()]).all():
        row = next(i for i, values in enumerate(X) if not np.isfinite(values).all())
        raise ValueError(f"row {row} (counting from 0) holds NaN or infinity. Fill or remove it.")
    if X.ndim == 4 and 1 in (X.shape[1], X.shape[3]):
        X = X.squeeze(3 if X.shape[3] == 1 else 1)
    elif X.ndim > 3:
        X = X.reshape(len(X), -1)
    return X.view(np.uint8) if X.dtype == bool else X


def as_rows(X: Any, y: np.ndarray | None = None) -> Rows:
    """Check an array of rows or images, or a sparse matrix, and its labels."""
    X = _checked_sparse(X) if sparse.issparse(X) else _checked_dense(X)
    return Rows(X, y if y is None else as_labels(y, X.shape[0]))


def as_labels(y: np.ndarray, n_rows: int) -> np.ndarray:
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    elif y.ndim == 2 and is_one_hot(y):
        y = y.argmax(1)
    if y.shape[:1] != (n_rows,) or y.dtype.kind not in {1: "buifSU", 2: "buif"}.get(y.ndim, ""):
        raise ValueError(
            f"there are {n_rows:,} rows, but the labels are {y.dtype} of shape {y.shape}. "
            "Give one number or word a row."
        )
    if y.dtype.kind == "f" and np.isnan(y).any():
        row = np.isnan(y).nonzero()[0][0]
        raise ValueError(f"the label of row {row} (counting from 0) is NaN.")
    return np.char.decode(y) if y.dtype.kind == "S" else y


def read_npz(path: Path | IO[bytes], size: int = 0, choices: Choices | None = None) -> list[Rows]:
    """Read the rows and labels of a .npz file, or of a stream of `size` bytes."""
    with zipfile.ZipFile(path) as archive:
        members = zip_members(archive, path.stat().st_size if isinstance(path, Path) else size)
        named = {member.filename.removesuffix(".npy"): member for member in members}

        def read(name: str) -> np.ndarray:
            with archive.open(named[name]) as stream:
                return read_npy(stream, named[name].file_size)

        return read_arrays([*named], read, choices or Choices())


def read_arrays(
    names: list[str], read: Callable[[str], np.ndarray], choices: Choices, arrange: Any = as_rows
) -> list[Rows]:
    """Find the rows and labels of each part among named arrays, and warn of any other."""
    keys = {(part or "", stem): name for name in names for part, stem in [part_of(name)]}
    keys = {("", "x"): names[0]} if len(names) == 1 else keys

    def find(part: str, given: Any, usual: tuple[str, ...]) -> str | None:
        stems = usual if given is None or given is False else [part_of(str(given))[1]]
        places = [(p, stem) for p in (part, "")[: 1 + (part == "train")] for stem in stems]
        return next((keys[place] for place in places if place in keys), None)

    pairs = {
        part: (X, find(part, choices.label, NPZ_LABELS))
        for part in WORDS
        if (X := find(part, choices.columns, NPZ_ROWS))
    }
    rest = [name for name in names if not any(name in pair for pair in pairs.values())]
    choose = ". Choose the rows with ", Argument("columns", BLANK), " and the labels with"
    # An array left over beside unlabelled rows may well be their labels.
    unlabelled = choices.label is not False and not any(y for _, y in pairs.values())
    if not pairs or (unlabelled and (rest or choices.label)):
        raise ArgumentError(f"its arrays are named {', '.join(names[:10])}", *choose, label=BLANK)
    if rest:
        doubt(f"Passed over the arrays {listing(rest)}", *choose, label=BLANK)
    if choices.label is False:
        pairs = {part: (X, None) for part, (X, _) in pairs.items()}
    return [
        replace(arrange(read(X), y and read(y)), decisions={"array": X, "label": y})
        for X, y in filter(None, pick_parts(pairs))
    ]
