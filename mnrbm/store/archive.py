"""The container of models and checkpoints: a versioned, checksummed .npz without pickle."""

import hashlib
import io
import json
import os
import zipfile
import zlib
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np

from mnrbm.io.arrays import read_npy
from mnrbm.io.files import zip_members
from mnrbm.store.writing import PathLike, replacing

FORMAT, VERSION = "mnrbm", 2


def digest(array: np.ndarray) -> str:
    """The SHA-256 of an array's type, shape, layout and values."""
    by_column = array.ndim > 1 and array.flags.f_contiguous and not array.flags.c_contiguous
    sha = hashlib.sha256(f"{array.dtype.str} {array.shape} {'F' if by_column else 'C'}".encode())
    sha.update(array.ravel("F" if by_column else "C").view(np.uint8).data)
    return sha.hexdigest()


def write_archive(
    path: PathLike | IO[bytes], content: dict[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    """Write JSON `content`, and `arrays` under their digests."""
    text = json.dumps({"format": FORMAT, "version": VERSION} | content | {"arrays": list(arrays)})
    header = np.frombuffer(text.encode(), dtype=np.uint8)
    members: dict[str, Any] = {"header": header, "header_digest": digest(header)} | arrays
    np.savez(whole := io.BytesIO(), **members)  # it seeks back, which a pipe or a device cannot
    with (
        replacing(Path(path))
        if isinstance(path, str | os.PathLike)
        else nullcontext(path) as stream
    ):
        stream.write(whole.getbuffer())


def _members(path: Path) -> dict[str, np.ndarray]:
    """The arrays of an .npz with a header, and none of any other file."""
    with path.open("rb") as stream:
        if not b"PK\x03\x04".startswith(stream.read(4)):
            return {}
        with zipfile.ZipFile(stream) as archive:
            if "header_digest.npy" not in archive.namelist():
                return {}
            arrays = {}
            for member in zip_members(archive, path.stat().st_size):
                with archive.open(member) as entry:
                    arrays[member.filename.removesuffix(".npy")] = read_npy(entry, member.file_size)
            return arrays


def read_archive(path: PathLike) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The content and the arrays, or an error that says what is wrong with the file."""
    path = Path(path)
    altered = f"{path} has been altered or damaged since it was saved. Get a fresh copy."
    with path.open("rb"):
        pass  # a missing or forbidden file is reported as just that
    try:
        arrays = _members(path)
        content = json.loads(arrays["header"].tobytes()) if arrays else {}
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        cut = f"{path} is cut short: its end is missing. Copy or save it again."
        raise ValueError(altered if zipfile.is_zipfile(path) else cut) from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"{path} is not an mnrbm model. Give a file that mnrbm saved.")
    if isinstance(content.get("version"), int) and content["version"] > VERSION:
        raise ValueError(
            f"{path} was saved by a newer mnrbm, in format version {content['version']}; this "
            f"one reads up to version {VERSION}. Upgrade mnrbm."
        )
    header_digest = str(arrays.pop("header_digest"))
    arrays[header_digest] = arrays.pop("header")
    if any(name != digest(array) for name, array in arrays.items()):
        raise ValueError(altered)
    if not set(content["arrays"]) <= set(arrays):
        raise ValueError(altered)
    return content, arrays
