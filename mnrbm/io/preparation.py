"""Decide how a source's rows are prepared, as a plain dict, and prepare rows by such a dict."""

import re
from math import isqrt, prod
from typing import Any

import numpy as np

from mnrbm.io.errors import BLANK, Argument, ArgumentError, Placeholder
from mnrbm.io.framing import border, find_framing, frame
from mnrbm.io.limits import check_fits
from mnrbm.io.rows import Rows, as_dense

KEYS = (
    *("n_features", "size", "framing", "pixel_range", "scan_framing"),
    *("source_features", "source_size", "feature_names"),
    *("label", "label_position", "label_type", "first_index"),
)
IMAGE_SHAPE = Argument("image_shape", (Placeholder("height"), Placeholder("width")))
MNIST_SIZE = (28, 28)
USUAL_RANGES = ((0, 255), (0, 1), (-1, 1), (0, 16))
SAMPLE = 500  # rows that show what kind of images a set holds

Size = tuple[int, int]


def plan(rows: Rows, size: Size | None, framing: str | None, shape: Size | None) -> dict[str, Any]:
    """The preparation of training rows; `shape` is that of the images, if the user gave it."""
    width = prod(rows.X.shape[1:])
    if shape and prod(shape) != width:
        raise ArgumentError(
            Argument("image_shape", shape), f" does not fit rows of {width:,} values."
        )
    shape = shape or _image_shape(rows, insist=bool(size or framing))
    if shape:
        rows.X = as_dense(rows.X)
    preparation = (
        dict.fromkeys(KEYS) | rows.layout | {"n_features": width, "source_features": width}
    )
    if not shape:
        if size or framing:
            asked = Argument("size", BLANK), " and ", Argument("framing", BLANK)
            fault = f" need images, but rows of {width:,} values are not square. Give "
            raise ArgumentError(*asked, fault, IMAGE_SHAPE, ".")
        return preparation
    framing = framing or ("resize" if size else None)
    size = size or (MNIST_SIZE if framing else shape)
    low, high = rows.pixel_range or _usual_range(rows.X) or _extremes(rows.X)
    sample = (rows.X[:SAMPLE].reshape(-1, *shape).astype(np.float32) - low) / (high - low)
    return preparation | {
        "n_features": prod(size),
        "size": list(size),
        "framing": framing,
        "pixel_range": [low, high],
        "scan_framing": "mnist" if framing == "mnist" else find_framing(sample),
        "source_size": list(shape),
    }


def plan_scans(size: Size | None, framing: str) -> dict[str, Any]:
    """The preparation of image files, which have no size or scale in common."""
    if framing == "photo":
        if size:
            raise ArgumentError("Photographs keep their size. Leave out ", Argument("size", BLANK))
        return dict.fromkeys(KEYS) | {"framing": framing}
    size = size or MNIST_SIZE
    return dict.fromkeys(KEYS) | {
        "n_features": prod(size),
        "size": list(size),
        "framing": framing,
        "pixel_range": [0, 255],
        "scan_framing": framing,
        "source_features": prod(size),
        "source_size": list(size),
    }


def prepare(
    rows: Rows, preparation: dict[str, Any], shape: Size | None = None, framed: bool = False
) -> np.ndarray:
    """Flat rows of the preparation's size, framing and pixel scale.

    `shape` is that of the images, if the user gave it. `framed` rows need at most resizing.
    """
    if preparation["framing"] == "photo":
        return rows.X
    size, source = preparation["size"], preparation["source_size"]
    X = as_dense(rows.X) if size else rows.X
    width = prod(X.shape[1:])
    if size and X.ndim == 2:
        shape = shape or next((s for s in (source, size) if prod(s) == width), None)
    shape = shape or (X.shape[1:] if X.ndim == 3 else None)  # a table is never resized on a guess
    if not size or not shape or prod(shape) != width or np.isnan(X.min()):
        if width != preparation["n_features"]:
            wanted = preparation["source_features"]
            fault = f"its rows have {width:,} values, but the training rows had {wanted:,}. "
            label, ignore = Argument("label", BLANK), Argument("ignore", BLANK)
            mend = "Name a label with ", label, ", or other columns with ", ignore, "."
            resize = (" For images of another size, give ", IMAGE_SHAPE, ".") if size else ()
            raise ArgumentError(fault, *mend, *resize)
        return X.reshape(X.shape[0], width)

    size, shape = tuple(size), (shape[0], shape[1])
    framing = preparation["framing"] or (preparation["scan_framing"] if shape != size else None)
    framing = "mnist" if framing == "mnist" and not framed else "resize"
    target = given = tuple(preparation["pixel_range"])
    if rows.pixel_range or target in USUAL_RANGES:
        given = rows.pixel_range or _usual_range(X) or target
    eight_bit = target == (0, 255) and (given != target or _is_eight_bit(X))
    if framing == "resize" and shape == size and given == target:
        X = X.reshape(len(X), width)
        return X.astype(np.uint8, copy=False) if eight_bit and not isinstance(X, np.memmap) else X

    dtype = np.dtype(np.uint8 if eight_bit else np.float32)
    check_fits(len(X) * prod(size) * dtype.itemsize, f"{len(X):,} images of size {size}")
    out = np.empty((len(X), prod(size)), dtype)
    images = X.reshape(-1, *shape)
    sample, middle = images[:SAMPLE], sum(given) / 2
    if framing == "mnist" and min(np.median(border(sample)), np.median(sample)) > middle:
        given = given[::-1]  # dark ink on light paper
    for row, image in enumerate(images):
        unit = (image.astype(np.float32) - given[0]) / (given[1] - given[0])
        unit = frame(unit.clip(0) if framing == "mnist" else unit, size, framing)
        values = unit.ravel() * (target[1] - target[0]) + target[0]
        out[row] = np.rint(values) if eight_bit else values
    return out


def _extremes(X: np.ndarray) -> tuple[float, float]:
    low, high = float(X.min()), float(X.max())
    return low, high if high > low else low + 1


def _is_whole(X: np.ndarray) -> bool:
    blocks = (X[start : start + SAMPLE] for start in range(0, len(X), SAMPLE))
    return X.dtype.kind in "iu" or all((block == np.rint(block)).all() for block in blocks)


def _is_eight_bit(X: np.ndarray) -> bool:
    return X.dtype == np.uint8 or bool(X.min() >= 0 and X.max() <= 255 and _is_whole(X))


def _usual_range(X: np.ndarray) -> tuple[float, float] | None:
    """The scale of these pixels, if their values leave no doubt."""
    low, high = X.min(), X.max()
    if high >= 128 and _is_eight_bit(X):
        return 0, 255
    if low in (0, -1) and 0.5 <= high <= 1 and not _is_whole(X):
        return int(low), 1
    return None


def _image_shape(rows: Rows, insist: bool) -> Size | None:
    """The shape of a stack's images, or of flat rows that look like square images."""
    X, side = rows.X, isqrt(rows.X.shape[1])
    if X.ndim == 3:
        return X.shape[1], X.shape[2]
    if side**2 != X.shape[1] or X.dtype == object or np.isnan(X.min()):
        return None
    stems = {re.sub(r"\d+", "", name) for name in rows.layout.get("feature_names") or ()}
    sample = as_dense(X[: min(SAMPLE, 2**23 // side**2 + 1)])
    pixels = _is_eight_bit(sample) or -1 <= sample.min() <= sample.max() <= 1
    # In a picture, a line of pixels is more like the next line than like one far away.
    lines = sample.reshape(-1, side, side).astype(np.float32)
    near, far = (np.abs(lines - np.roll(lines, step, axis=1)).mean() for step in (1, side // 2))
    is_picture = side >= 8 and len(stems) <= 1 and pixels and near <= 0.9 * far
    return (side, side) if insist or is_picture else None
