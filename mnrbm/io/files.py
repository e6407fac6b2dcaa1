"""Open a file, compressed or not, and name it in any error."""

import bz2
import csv
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.io.limits import check_fits, check_unpacking

STDIN = Path("standard input")
UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# zipfile raises RuntimeError for a password or an unknown method.
DAMAGE = (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever reading a file raises into one line that starts with its name."""
    try:
        yield
    except ArgumentError as error:
        raise ArgumentError(f"{path}: ", *error.parts) from error
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {' '.join(str(error).splitlines())}") from error
    except MemoryError as error:
        raise ValueError(f"{path}: it does not fit in memory.") from error
    except DAMAGE as error:
        if isinstance(error, OSError) and error.filename:
            raise
        raise ValueError(
            f"{path}: it is damaged, cut short, or not what its name says ({error})."
        ) from error


@contextmanager
def library_reading(kind: str) -> Iterator[None]:
    """Give one kind of error for the many that another library's parser raises."""
    try:
        yield
    except (MemoryError, UnicodeError):
        raise
    except Exception as error:
        raise ValueError(f"it cannot be read as {kind}: {str(error)!r:.160}.") from error


def is_hidden(path: PurePath) -> bool:
    """Whether a relative path is, or lies in, something that a file manager hides."""
    return any(part.startswith(".") or part == "__MACOSX" for part in path.parts)


def zip_members(archive: zipfile.ZipFile, packed: int) -> list[zipfile.ZipInfo]:
    """The files of a zip archive of `packed` bytes, unless it is a bomb."""
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not is_hidden(PurePath(member.filename))
    ]
    check_unpacking(sum(member.file_size for member in members), packed)
    # zipfile stops only deflate at the size that a member declares.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ValueError("it uses an unusual kind of zip compression. Unpack it first.")
    return members


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[IO[bytes], int]]:
    """Open a file's unpacked bytes, and give their number."""
    suffix = path.suffix.lower()
    with ExitStack() as files:
        raw = sys.stdin.buffer if path is STDIN else files.enter_context(path.open("rb"))
        if path is STDIN or not raw.seekable():  # the readers look ahead, which a pipe forbids
            pipe, raw = raw, io.BytesIO()
            while raw.write(pipe.read(2**20)):
                check_fits(raw.tell(), "it")
        size = raw.seek(0, os.SEEK_END)
        raw.seek(0)
        if suffix == ".zip":
            with zipfile.ZipFile(raw) as archive:
                members = zip_members(archive, size)
                if len(members) != 1:
                    raise ValueError(f"it holds {len(members)} files, not one. Unpack it first.")
                with archive.open(members[0]) as member:
                    yield member, members[0].file_size
        elif suffix in UNPACKERS:
            with UNPACKERS[suffix](raw) as stream:
                size = 0
                while chunk := stream.read(2**20):  # a dry run, which keeps nothing
                    size += len(chunk)
                    check_unpacking(size, raw.tell())
                stream.seek(0)
                yield stream, size
        else:
            check_fits(size, "it")
            yield raw, size


@contextmanager
def decoded(stream: IO[bytes], encoding: str) -> Iterator[IO[str]]:
    """Read bytes as text."""
    try:
        text = io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)
    except (LookupError, TypeError) as error:
        raise ArgumentError(
            Argument("encoding", encoding), " is not a known text encoding."
        ) from error
    try:
        yield text
    except UnicodeError as error:
        raise ArgumentError(
            f"it is not {encoding} text. Save it as UTF-8, or give its encoding, such as ",
            Argument("encoding", "cp1252"),
            " or ",
            Argument("encoding", "utf-16"),
            ".",
        ) from error
