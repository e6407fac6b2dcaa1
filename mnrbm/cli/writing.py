"""Check where a result will go, and write it there."""

import csv
import io
import os
import re
import stat
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from mnrbm.cli.messages import escaped, printable
from mnrbm.io.downloads import data_folder
from mnrbm.io.images import SUFFIXES
from mnrbm.io.marks import NUMBER
from mnrbm.store.kinds import Kind, is_free_for, kind_of, occupied
from mnrbm.store.writing import PathLike, followed, is_stream, replacing

FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
STANDARD_OUTPUT = Path("-")


def destination(text: str) -> Path:
    """The path of an output. `-` is standard output, and `./-` a file of that name."""
    path = Path(text).expanduser()
    return path.absolute() if path == STANDARD_OUTPUT and text != "-" else path


def add_output(parser: ArgumentParser, metavar: str, meaning: str) -> None:
    """Add --out and --force."""
    parser.add_argument("--out", type=destination, metavar=metavar, help=meaning)
    parser.add_argument("--force", action="store_true", help="overwrite a file of another kind")


def _status(file: Path | IO[str] | None) -> os.stat_result | None:
    """What the system knows of a path or an open stream, if it is a real file."""
    try:
        return os.stat(file if isinstance(file, Path) else file.fileno()) if file else None
    except (OSError, ValueError):
        return None


def _are_same(one: os.stat_result, other: os.stat_result) -> bool:
    return bool(one.st_ino) and os.path.samestat(one, other)  # Windows numbers every pipe 0


def is_standard_output(path: Path | None) -> bool:
    """Whether this stands for standard output, or is another name of it."""
    if path is None or path == STANDARD_OUTPUT:
        return True
    named, ours = _status(path), _status(sys.stdout)
    return bool(named and ours and _are_same(named, ours))


def check_output(
    flag: str,
    path: Path | None,
    *inputs: PathLike | None,
    kind: Kind | None = None,
    force: bool = False,
) -> None:
    """Refuse, before any work is done, an output that cannot be written or would destroy something.

    `force` lets it replace a file that is not of its `kind`, but never one that the command reads.
    """
    if path is None:
        return
    name, sources = f"{flag} {path}", [source for source in inputs if source]
    for source in sources:
        if _are_one(path, source):
            read = "standard input" if source == "-" else source
            raise ValueError(f"{name} would overwrite {read}. Choose another file.")
    if path != STANDARD_OUTPUT and path.is_dir():
        raise ValueError(f"{name} is a folder. Give the name of a file.")
    if kind is Kind.CHECKPOINT and (is_standard_output(path) or is_stream(path)):
        raise ValueError(f"{name}: a checkpoint is read back, so it must be a plain file.")
    if is_standard_output(path):
        if kind is Kind.MODEL and sys.stdout.isatty():
            raise ValueError(f"{name}: a model is not text. Redirect it, or name a file.")
        return
    found = kind_of(path)
    if found is Kind.OTHER and _may_be_read(path, sources):
        raise ValueError(f"{name} would overwrite what may be part of the data. Choose another.")
    if kind and not force and not is_free_for(kind, found):
        raise occupied(name, kind, found)
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"{name} is read-only. Choose another file.")
    if not is_stream(path):  # opening a pipe waits for its reader, and closing it ends the data
        _rehearse(flag, path)


def _are_one(path: Path, source: PathLike) -> bool:
    """Whether an output is that input, under any name. The text `-` is standard input."""
    given = Path(source).expanduser()
    written = _status(sys.stdout if path == STANDARD_OUTPUT else path)
    read = _status(sys.stdin if source == "-" else given)
    if written and read:  # a terminal or a socket can serve as both
        is_two_way = stat.S_ISCHR(read.st_mode) or stat.S_ISSOCK(read.st_mode)
        return _are_same(written, read) and not is_two_way
    return path != STANDARD_OUTPUT and source != "-" and followed(path) == followed(given)


def _may_be_read(path: Path, sources: list[PathLike]) -> bool:
    """Files are read without being named: from a folder, or as the labels beside the images."""
    folders = [followed(Path(source).expanduser()) for source in (*sources, data_folder())]
    return any(
        file.suffix.lower() in SUFFIXES
        or "ubyte" in file.name
        or any(folder in file.parents for folder in folders)
        for file in (followed(path.parent) / path.name, followed(path))
    )


def _rehearse(flag: str, path: Path) -> None:
    folder = followed(path).parent if path.is_symlink() else path.parent
    if not folder.is_dir():
        raise ValueError(f"{flag} {path}: there is no folder {folder}. Make it first.")
    try:
        with replacing(path) as stream:
            stream.write(b"0")
            stream.flush()
            raise _Rehearsed
    except _Rehearsed:
        pass
    except OSError as error:
        raise type(error)(f"{error} Choose another {flag}.") from error


class _Rehearsed(Exception):
    """Abandons a trial write, so that the real file stays as it was."""


@contextmanager
def binary_output(path: Path) -> Iterator[IO[bytes]]:
    """A stream to a file, which is written whole or not at all, or to standard output."""
    with nullcontext(sys.stdout.buffer) if is_standard_output(path) else replacing(path) as stream:
        yield stream
        stream.flush()


def printing_beside(path: Path) -> AbstractContextManager[Any]:
    """If this output takes up standard output, `print` goes to standard error meanwhile."""
    return redirect_stdout(sys.stderr) if is_standard_output(path) else nullcontext()


def as_cell(value: Any) -> Any:
    """A value that a spreadsheet will not run as a formula."""
    if isinstance(value, str) and FORMULA.match(value) and not NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def write_csv(path: Path | None, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table to a file, whole or not at all, or else to standard output."""

    def write(text: IO[str]) -> None:
        shown = escaped if text.isatty() else str
        # Lines end in LF, but a writer that is told so leaves a CR within a cell unquoted.
        lines = SimpleNamespace(write=lambda line: text.write(shown(line[:-2]) + "\n"))
        writer = csv.writer(lines)
        writer.writerow(map(as_cell, header))
        writer.writerows(map(as_cell, row) for row in rows)
        text.flush()

    if path is None or is_standard_output(path):
        return write(sys.stdout)
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="")
        write(text)
        text.detach()


def write_page(path: Path, page: str) -> None:
    """Write text as UTF-8, whatever the locale, since that is what the page declares."""
    with binary_output(path) as stream:
        text = "\n".join(map(escaped, page.split("\n"))) if stream.isatty() else page
        stream.write(text.encode(errors="backslashreplace"))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns."""
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
