"""Photographs, as files or as arrays, one at a time and each at its own size."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mnrbm.io.framing import resize
from mnrbm.io.pixels import opened, scale_of, shades

LUMINANCE = np.array([[0.299], [0.587], [0.114]], np.float32)
FORMS = "an array (n, height, width) or (n, height, width, 3), or a list of images or of files"


def as_photos(X: Any) -> Sequence[Any]:
    """Something to index photographs in, with none of them read."""
    X = X.to_numpy() if hasattr(X, "iloc") else X
    is_list = isinstance(X, list | tuple)
    if not (is_list or getattr(X, "ndim", 0) in (1, 3, 4)) or not len(X):
        found = f"the shape {X.shape}" if hasattr(X, "shape") else f"{X!r:.40}"
        raise ValueError(f"X must be {FORMS}, and not {found}.")
    return X


def name_of(photos: Sequence[Any], index: int) -> str:
    is_file = isinstance(photos[index], str | os.PathLike)
    return str(photos[index]) if is_file else f"Image {index}"


def read_photo(photos: Sequence[Any], index: int, longest: int) -> np.ndarray:
    """One photograph as float32, height × width × 1 or 3, with no side above `longest`."""
    source = photos[index]
    if isinstance(source, str | os.PathLike):
        with opened(Path(source).expanduser()) as image:
            source = shades(image)
    elif isinstance(source, Image.Image):
        source = shades(source)
    pixels = np.asarray(source)
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size:
        raise ValueError(f"Image {index} has the shape {np.shape(source)}. X must be {FORMS}.")
    if not np.isfinite(pixels := pixels.astype(np.float32)).all():
        raise ValueError(f"Image {index} holds NaN or infinity.")
    if pixels.shape[2] in (2, 4):
        pixels = _opaque(pixels)
    if (factor := longest / max(pixels.shape[:2])) < 1:
        height, width = (max(1, round(side * factor)) for side in pixels.shape[:2])
        pixels = np.dstack([resize(own, (height, width)) for own in np.moveaxis(pixels, 2, 0)])
    return pixels


def _opaque(pixels: np.ndarray) -> np.ndarray:
    """Pixels whose last channel is their opacity, as the same image in a file would look."""
    if not np.ptp(pixels[..., -1]):
        return pixels[..., :-1]
    in_bytes = np.rint(255 * pixels / scale_of(pixels)[1]).clip(0, 255).astype(np.uint8)
    return np.atleast_3d(shades(Image.fromarray(in_bytes)))


def has_colour(pixels: np.ndarray) -> bool:
    return bool((pixels != pixels[..., :1]).any())


def with_channels(pixels: np.ndarray, n_channels: int) -> np.ndarray:
    """In grey, or in three channels."""
    if pixels.shape[2] == n_channels:
        return pixels
    return pixels @ LUMINANCE if n_channels == 1 else pixels.repeat(3, axis=2)
