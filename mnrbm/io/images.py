"""Read an image file, or a folder of them with one subfolder a class."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from os.path import commonprefix
from pathlib import Path
from typing import Any

import numpy as np

from mnrbm.io.files import is_hidden
from mnrbm.io.framing import centre_in_box, fill_frame, resize
from mnrbm.io.limits import check_fits
from mnrbm.io.pixels import Scale, common_scale, read_grey
from mnrbm.io.progress import progress_bar
from mnrbm.io.rows import Rows, normalise_text
from mnrbm.io.scans import find_ink, light_on_dark, mid_tones, remove_lines
from mnrbm.io.splits import part_of, pick_parts

SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp"}
SUFFIXES |= {".pbm", ".pgm", ".ppm", ".pnm"}
STRAYS = {".db", ".ini", ".txt", ".md", ".csv", ".json", ".xml"}
MOST_MID_TONES = 0.2  # of a scan


def read_images(path: Path, size: tuple[int, int], framing: str, scale: Scale) -> list[Rows]:
    """Read and frame the images at a path: a training part, then any test part.

    Files of over 8 bits get this scale, or else one that is chosen for the training part.
    """
    root, parts = (path, _parts(path)) if path.is_dir() else (path.parent, [[Path(path.name)]])
    found = []
    for files in parts:
        scale = scale or (None if framing == "photo" else common_scale(root / f for f in files))
        layout = {"file_range": scale} if scale else {}
        found.append(replace(_read(root, files, size, framing, scale), layout=layout))
    return found


def _parts(path: Path) -> list[list[Path]]:
    files = [file.relative_to(path) for file in _walk(path)]
    if not (images := [file for file in files if file.suffix.lower() in SUFFIXES]):
        raise ValueError(f"{path} holds no images or IDX files. For a table, give the file itself.")
    odd = [file for file in files if file.suffix.lower() not in SUFFIXES | STRAYS]
    _warn(odd, "Passed over files that are not images of a known kind")
    return _split(path, images)


def usual_framing(path: Path) -> str:
    """ "mnist" if a sample of the images at a path is ink on paper, and otherwise "resize"."""
    files = [f for f in (_walk(path) if path.is_dir() else [path]) if f.suffix.lower() in SUFFIXES]
    shares = [mid_tones(read_grey(file)) for file in files[:: len(files) // 15 + 1]]
    return "resize" if shares and np.median(shares) > MOST_MID_TONES else "mnist"


def _split(root: Path, images: list[Path]) -> list[list[Path]]:
    """The training images, then any test images, by the first folders in which they differ."""
    depth = len(commonprefix([file.parts[:-1] for file in images]))
    folders: dict[str, list[Path]] = {}
    for file in images:
        folders.setdefault("".join(file.parts[:-1][depth : depth + 1]), []).append(file)
    named = [name for name in folders if part_of(name)[0]]
    parts = {str(part_of(name)[0]): folders[name] for name in named}
    # A "train" beside "car" and "plane" is a class. A part has a fellow, or classes of its own.
    alike = len(named) == len(folders) or len({part_of(name)[1] for name in named}) == 1
    nested = any(all(len(file.parts) > depth + 2 for file in part) for part in parts.values())
    if not ((alike or nested) if len(parts) > 1 else nested and len(folders.keys() - {""}) < 3):
        return [images]
    if len(named) > len(parts):
        raise ValueError(f"{root} has several folders for one part: {', '.join(named)}. Keep one.")
    outside = [file for name in folders if name not in named for file in folders[name]]
    _warn(outside, f"Passed over files that lie outside {' and '.join(named)}")
    return [part for part in pick_parts(parts) if part]


def _walk(folder: Path, *above: Path) -> Iterator[Path]:
    """The visible files under a folder, in order. Links are followed, but not in circles."""
    for entry in sorted(folder.iterdir(), key=_by_number):
        if not is_hidden(Path(entry.name)) and entry.resolve() not in above:
            yield from _walk(entry, folder.resolve(), *above) if entry.is_dir() else [entry]


def _by_number(path: Path) -> tuple[list[Any], str]:
    """The order of a file manager, in which 2.png comes before 10.png."""
    pieces = re.split(r"([0-9]+)", path.name)
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], path.name


def _warn(files: list[Path], what: str) -> None:
    if files:
        warnings.warn(f"{what}: {len(files)}, such as {files[0]}.", stacklevel=2)


def _classes(root: Path, files: list[Path]) -> np.ndarray | None:
    """The class folders, which lie below any that name the part, as in seg_train/seg_train/."""
    shared = commonprefix([file.parts[:-1] for file in files])
    depth = max((at for at, name in enumerate(shared, 1) if part_of(name)[0]), default=0)
    loose = [file for file in files if len(file.parts) == depth + 1]
    if 0 < len(loose) < len(files):
        raise ValueError(f"{root / loose[0]} lies beside the class folders. Move it into one.")
    return None if loose else np.array([normalise_text(file.parts[depth]) for file in files])


def _read(root: Path, files: list[Path], size: tuple[int, int], framing: str, scale: Scale) -> Rows:
    if framing == "photo":  # they are read when they are used
        paths = np.array([str(root / file) for file in files])
        return Rows(paths, _classes(root, files), [file.as_posix() for file in files])
    check_fits(4 * len(files) * size[0] * size[1], f"{len(files):,} images of size {size}")
    X, y, doubtful = np.empty((len(files), *size), np.float32), _classes(root, files), []
    shown = progress_bar(files, "Reading images", delay=2, leave=False, disable=None)
    for row, file in enumerate(shown):
        grey = read_grey(root / file, scale)
        if framing == "resize" or (framing == "fill" and grey.shape == size):
            X[row] = resize(grey, size) if framing == "resize" else light_on_dark(grey)
            continue
        grey, in_doubt = remove_lines(grey)
        doubtful += [file] if in_doubt else []
        image = (centre_in_box if framing == "mnist" else fill_frame)(find_ink(grey), size)
        # Pale ink, and a thin stroke once shrunk, are brought up to full strength.
        X[row] = image / image.max() if 0 < image.max() < 0.95 else image
    _warn(doubtful, "Crop away any frame or ruled line. Images that seem to keep one")
    return Rows(X, y, [file.as_posix() for file in files], (0, 1))
