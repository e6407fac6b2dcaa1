"""The data sets that are known by name."""

from pathlib import Path

import numpy as np
from scipy import sparse

from mnrbm.io.arrays import read_idx_pair, read_npz
from mnrbm.io.downloads import data_folder, fetch, find
from mnrbm.io.files import naming
from mnrbm.io.rows import Rows, as_dense, settle_labels
from mnrbm.io.sources import read_file

NAMES = ("mnist", "fashion-mnist", "usps", "digits", "mnist-sample", "photo-sample", "word-sample")
MIRRORS = {
    "mnist": [
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    ],
    "fashion-mnist": ["https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/"],
    "usps": ["https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/"],
}
IDX_FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)
FILES = {"mnist": IDX_FILES, "fashion-mnist": IDX_FILES, "usps": ("usps.bz2", "usps.t.bz2")}
SHA256 = {
    "mnist": (
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    ),
    "fashion-mnist": (
        "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
        "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
        "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
        "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
    ),
    "usps": (
        "3771e9dd6ba685185f89867b6e249233dd74652389f263963b3b741e994b034f",
        "a9c0164e797d60142a50604917f0baa604f326e9a689698763793fa5d12ffc4e",
    ),
}


def read_named(name: str) -> list[Rows]:
    """Read a named set: its training part, then any test part."""
    if name == "digits":
        from sklearn.datasets import load_digits

        digits = load_digits()
        return [Rows(digits.images.astype(np.float32), digits.target, pixel_range=(0, 16))]
    if name == "usps":
        return _read_usps()
    if name == "word-sample":
        return _read_words()
    if name.endswith("-sample"):
        parts = read_npz(Path(__file__).parent / "data" / f"{name}.npz")
    else:
        paths = _fetch(name)
        parts = [read_idx_pair(*paths[:2]), read_idx_pair(*paths[2:])]
    for part in parts:
        part.pixel_range = (0, 255)
    return parts


def _read_words() -> list[Rows]:
    with np.load(Path(__file__).parent / "data/word-sample.npz") as stored:
        layout = {"feature_names": stored["words"].tolist()}
        return [
            Rows(sparse.csr_array(stored[f"X_{part}"]), stored[f"y_{part}"], layout=layout)
            for part in ("train", "test")
        ]


def _fetch(name: str) -> list[Path]:
    checksums = dict(zip(FILES[name], SHA256[name], strict=True))
    return fetch(data_folder() / name, checksums, MIRRORS[name])


def _read_usps() -> list[Rows]:
    """Read the tables of The Elements of Statistical Learning, or else LIBSVM's files."""
    folder = data_folder() / "usps"
    tables = [path for part in ("train", "test") if (path := find(folder, f"zip.{part}.gz"))]
    paths, label, first = (tables, 0, 0) if len(tables) == 2 else (_fetch("usps"), None, 1)
    parts = []
    for path in paths:
        (rows,) = read_file(path, label=label, n_features=256, first_index=1)
        with naming(path):
            if settle_labels([rows], None) != "int" or rows.y is None or rows.X.shape[1] != 256:
                raise ValueError("it is not USPS, whose rows are a digit and 256 values.")
        images = ((as_dense(rows.X) + 1) / 2).astype(np.float32).reshape(-1, 16, 16)
        parts.append(Rows(images, rows.y - first, pixel_range=(0, 1)))
    return parts
