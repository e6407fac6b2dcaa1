"""IDX, .npy, .npz and LIBSVM files, and the limits on what they may claim."""

import bz2
import gzip
import io
import lzma
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from mnrbm.io import arrays, limits
from mnrbm.io.datasets import load_dataset

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 4, 5), dtype=np.uint8)
ROWS, LABELS = IMAGES.reshape(6, 20), np.array([3, 1, 4, 1, 5, 9], np.uint8)


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def assert_split(data):
    assert (data.X_train.dtype, data.y_train.dtype, data.image_shape) == (
        np.uint8,
        np.int64,
        (4, 5),
    )
    assert np.array_equal(np.vstack([data.X_train, data.X_test]), ROWS)
    assert (data.y_train.tolist(), data.y_test.tolist()) == ([3, 1, 4, 1], [5, 9])


def test_idx_folder(tmp_path):
    (tmp_path / "train-images.idx3-ubyte").write_bytes(idx(IMAGES[:4]))
    (tmp_path / "train-labels.idx1-ubyte").write_bytes(idx(LABELS[:4]))
    (tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(IMAGES[4:])))
    (tmp_path / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(LABELS[4:])))
    (tmp_path / "._train-images.idx3-ubyte").write_bytes(b"left by macOS")
    assert_split(load_dataset(tmp_path))
    assert load_dataset(tmp_path / "t10k-images-idx3-ubyte.gz").y_train.tolist() == [5, 9]
    (tmp_path / "train-labels.idx1-ubyte").write_bytes(idx(LABELS))
    with pytest.raises(ValueError, match="4 rows, but the labels"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    "keys", ["x_train y_train x_test y_test", "train_images train_labels test_images test_labels"]
)
def test_npz_with_a_split(tmp_path, keys):
    values = IMAGES[:4], LABELS[:4], IMAGES[4:], LABELS[4:]
    np.savez_compressed(tmp_path / "d.npz", **dict(zip(keys.split(), values, strict=True)))
    assert_split(load_dataset(tmp_path / "d.npz"))


@pytest.mark.parametrize(
    "y", [LABELS, LABELS[:, None], LABELS * 1.0, np.eye(10)[LABELS], LABELS.astype("S")]
)
def test_npz_labels(tmp_path, y):
    np.savez(tmp_path / "d.npz", X=IMAGES[..., None], y=y)
    data = load_dataset(tmp_path / "d.npz")
    assert (data.y_train.tolist(), data.image_shape) == (LABELS.tolist(), (4, 5))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"X": ROWS, "y": LABELS.astype(object)}, "pickled"),
        ({"X": ROWS, "kinds": LABELS}, "named X, kinds"),
        ({"X": [[1, 2], [3, np.nan]]}, "row 1 .* NaN"),
        ({"X": LABELS}, r"shape \(6,\)"),
        ({"X": ROWS.astype(str)}, "real numbers"),
        ({"X_train": ROWS, "X_test": ROWS.T}, "differ in shape"),
    ],
)
def test_npz_faults(tmp_path, content, message):
    np.savez(tmp_path / "d.npz", **content)
    with pytest.raises(ValueError, match=message):
        load_dataset(tmp_path / "d.npz")


def test_large_npy_is_mapped(tmp_path, monkeypatch):
    np.save(tmp_path / "d.npy", IMAGES)
    assert not isinstance(load_dataset(tmp_path / "d.npy").X_train, np.memmap)
    monkeypatch.setattr(arrays, "MAPPED_FROM", 100)
    X = load_dataset(tmp_path / "d.npy").X_train
    assert isinstance(X, np.memmap) and np.array_equal(X, ROWS)


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm(tmp_path, zero_based):
    X = np.array([[0.5, 0, -2], [0, 0, 0], [0, 3, 0]])
    train, test = str(tmp_path / "train"), str(tmp_path / "test")
    dump_svmlight_file(X, [1, -1, 1], train, zero_based=zero_based, comment="Made for a test")
    dump_svmlight_file(X[2:], [1], test, zero_based=zero_based)
    data = load_dataset(train)
    assert (data.X_train.tolist(), data.y_train.tolist()) == (X.tolist(), [1, -1, 1])
    assert load_dataset(test, like=data).X_train.tolist() == [[0, 3, 0]]
    assert load_dataset(train, n_features=5).X_train.shape == (3, 5)
    with pytest.raises(ValueError, match="3 features, but 2"):
        load_dataset(train, n_features=2)


@pytest.mark.parametrize("line", ["1 2:x", "1 2:nan", "1 2:1 2:3", "2:1", "1 -2:1"])
def test_libsvm_faults_name_the_line(tmp_path, line):
    (tmp_path / "d").write_text(f"+1 1:1 2:2 3:3\n{line}\n")
    with pytest.raises(ValueError, match="line 2"):
        load_dataset(tmp_path / "d")


def zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def lying_npy():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**3)}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    return buffer.getvalue() + bytes(80)


LYING_IDX = struct.pack(">4I", 0x803, 10**6, 28, 28) + bytes(80)
ZEROS = bytes(2**24)
REFUSED = {
    "lie.idx": (lambda: LYING_IDX, "header claims 784,000,000"),
    "lie.idx.gz": (lambda: gzip.compress(LYING_IDX), "header claims"),
    "lie.npy": (lying_npy, "cut short"),
    "lie.npz": (lambda: zipped("X.npy", lying_npy()), "cut short"),
    "index.svm": (lambda: b"1 99999999999999999999:1\n", "over the limit"),
    "bomb.csv.gz": (lambda: gzip.compress(ZEROS), "bomb"),
    "bomb.csv.bz2": (lambda: bz2.compress(ZEROS), "bomb"),
    "bomb.csv.xz": (lambda: lzma.compress(ZEROS, preset=0), "bomb"),
    "bomb.zip": (lambda: zipped("t.csv", ZEROS), "bomb"),
    "bomb.npz": (lambda: zipped("X.npy", ZEROS), "bomb"),
    "book.ods": (lambda: b"PK", "Save it as .xlsx or CSV"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused_before_allocation(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 2**20)
    content, message = REFUSED[name]
    (tmp_path / name).write_bytes(content())
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            load_dataset(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < len(ZEROS) / 2
    finally:
        tracemalloc.stop()
