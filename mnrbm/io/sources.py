"""Tell which kind of data a file holds, and hand it to that kind's reader."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from mnrbm.io import arrays, formats
from mnrbm.io.arff import read_arff
from mnrbm.io.choices import Choices
from mnrbm.io.errors import doubt
from mnrbm.io.fasta import is_fasta, read_fasta
from mnrbm.io.files import decoded, naming, unpacked, zip_members
from mnrbm.io.libsvm import is_libsvm, read_libsvm
from mnrbm.io.marks import is_number
from mnrbm.io.matlab import read_mat
from mnrbm.io.rows import Rows, normalise_text
from mnrbm.io.table_layout import split_into_cells
from mnrbm.io.text import read_text

HEAD = 40  # lines with something on them, which show what kind of text it is
FOREIGN = {
    ".xls .ods .numbers": "Save it as .xlsx or CSV",
    ".feather .json .jsonl": "Save it as CSV",
    ".h5 .hdf5 .pkl .pickle .pt": "Save its arrays with numpy.savez",
    ".pdf .heic .svg": "Save it as PNG",
    ".tar .tgz .7z .rar": "Unpack it first",
}
AS_FASTA = "Convert it to aligned FASTA"
# Text that would pass for a table: how it begins, and what to do with it.
FOREIGN_TEXT = {
    "Clustal": (r"(CLUSTAL|MUSCLE|PROBCONS|MAFFT)\b.*(alignment|format)|CLUSTAL\b", AS_FASTA),
    "PHYLIP": (r"\d+[ \t]+\d+( +[IS])?\s*\n.{1,40}?[A-Za-z?.-]{4}[A-Za-z?*. -]*\n", AS_FASTA),
    "Stockholm": (r"# STOCKHOLM", AS_FASTA),
    "NEXUS": (r"(?i)#NEXUS", AS_FASTA),
    "MSF": (r"PileUp|!![AN]A_MULTIPLE", AS_FASTA),
    "PIR": (r">(P1|F1|[DR][LC]|N[13]);", AS_FASTA),
    "GenBank": (r"LOCUS {3}", AS_FASTA),
    "FASTQ": (r"@.*\n[A-Za-z]+\n\+", "Align the reads, and save them as FASTA"),
    "VCF": (r"##fileformat=VCF", "Save its genotypes as a table, with a row for each sample"),
    "Matrix Market": (r"%%MatrixMarket", "Save it with scipy.sparse.save_npz"),
}


def read_file(
    path: Path,
    *,
    label: Any = None,
    like: Any = None,
    encoding: str = "utf-8",
    n_features: int | None = None,
    **more: Any,
) -> list[Rows]:
    """Read a file's training part, then any test part. `more` are further `Choices`."""
    choices, suffix = Choices(label, like or {}, n_features, **more), path.suffix.lower()
    with naming(path):
        for suffixes, mend in FOREIGN.items():
            if suffix in suffixes.split() or (path.stem.endswith(".tar") and ".tar" in suffixes):
                raise ValueError(f"this kind of file is not read. {mend}.")
        if suffix == ".npy" and path.is_file():
            return [arrays.as_rows(arrays.map_npy(path))]
        with unpacked(path) as (stream, size):
            start = stream.read(8)
            stream.seek(0)
            if start.startswith(b"PK\3\4") or suffix in (".npz", ".xlsx"):
                members = zip_members(zipfile.ZipFile(stream), size)
                if any(member.filename.startswith("xl/") for member in members):
                    return formats.read_workbook(stream, size, choices)
                if {"format.npy", "shape.npy", "data.npy"} <= {m.filename for m in members}:
                    stream.seek(0)
                    return [arrays.as_rows(arrays.read_sparse(stream))]
                return arrays.read_npz(stream, size, choices)
            if start.startswith(b"\x93NUMPY"):
                return [arrays.as_rows(arrays.read_npy(stream, size))]
            if start.startswith(b"PAR1\x15") or suffix == ".parquet":
                return [formats.read_parquet(stream, size, choices)]
            if start in (b"MATLAB 5", b"MATLAB 7") or suffix == ".mat":
                return read_mat(stream, size, choices)
            if not arrays.is_idx(start):
                with decoded(stream, encoding) as text:
                    return [_read_text(text, choices, ".arff" in path.name.lower())]
            if not path.is_file():  # a pipe has no labels beside it
                return [arrays.as_rows(arrays.read_idx(stream, size))]
    return [arrays.read_idx_pair(path)]


def read_labels(path: Path, n_rows: int, encoding: str) -> np.ndarray:
    """Read a file of labels: a .npy array, or one a line, below any heading."""
    with naming(path), unpacked(path) as (stream, size):
        if ".npy" in path.suffixes:
            return arrays.as_labels(arrays.read_npy(stream, size), n_rows)
        with decoded(stream, encoding) as text:
            rows = [row.cells for row in split_into_cells(text, ",") if row.cells]
        if any(row[1:] for row in rows):
            raise ValueError("it has several columns. A file of labels has one a line.")
        if len(rows) - n_rows not in (0, 1):
            raise ValueError(f"it has {len(rows):,} labels, but there are {n_rows:,} rows.")
    if len(rows) > n_rows and (is_number(rows[0][0]) or rows[0] in rows[1:]):
        doubt(f"The first line of {path}, {rows[0][0]!r:.40}, is taken as a heading.")
    return np.array([normalise_text(label) for (label,) in rows[-n_rows:]])


def _read_text(text: IO[str], choices: Choices, is_arff: bool) -> Rows:
    head = text.readlines(2**20)
    lines, filled = _without_nul(chain(head, text)), [x for x in head if x.strip(" \t\n,;")]
    if is_arff or any(line.lower().startswith("@relation") for line in filled):
        return read_arff(lines, choices)
    for name, (start, mend) in FOREIGN_TEXT.items():
        if re.match(start, "".join(line[:2000].strip() + "\n" for line in filled[:3])):
            raise ValueError(f"it is in the {name} format, which is not read. {mend}.")
    if is_fasta(filled):
        return read_fasta(lines)
    if is_libsvm(filled[:HEAD]):
        width = choices.n_features or choices.like.get("source_features")
        return read_libsvm(lines, width, choices.like, choices.first_index)
    return read_text(lines, choices)


def _without_nul(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if "\0" in line:  # as UTF-16 has, when it is read as UTF-8
            raise UnicodeError
        yield line
