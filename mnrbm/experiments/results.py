"""Result files: one JSON file a run."""

import base64
import glob
import json
from collections.abc import Callable, Iterator
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pandas as pd

from mnrbm.experiments.runs import file_word
from mnrbm.store.released.arguments import with_added
from mnrbm.store.writing import PathLike, replacing

VERSION = 1
MOST_LISTED_ROWS = 300  # more wrong rows than this are stored as one bit a test row


def _origins() -> Iterator[Path]:
    """The folder from which pip installed the package, if it was one."""
    for installed in distributions(name="mnrbm"):
        url = urlparse(json.loads(installed.read_text("direct_url.json") or "{}").get("url", ""))
        if url.scheme == "file":
            yield Path(url2pathname(url.path))


def published_folder() -> Path:
    """The book's results, in a clone that holds the package or the user, or that it came from."""
    for folder in Path(__file__).resolve().parents[2], Path.cwd(), *Path.cwd().parents, *_origins():
        if (folder / "book/results").is_dir():
            return folder / "book/results"
    raise FileNotFoundError(
        "The book's results are in the folder book/results of mnrbm's repository, and not in the "
        "package. Work inside a clone of it, or give that folder to read_results."
    )


def _with_rows(record: dict[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    return record | {key: convert(record[key]) for key in record if key.startswith("wrong_rows")}


def _packed(rows: list[int]) -> list[int] | str:
    if len(rows) <= MOST_LISTED_ROWS:
        return rows
    return base64.b64encode(np.packbits(np.bincount(rows)).tobytes()).decode()


def _unpacked(rows: list[int] | str) -> list[int]:
    if isinstance(rows, list):
        return rows
    return np.flatnonzero(np.unpackbits(np.frombuffer(base64.b64decode(rows), np.uint8))).tolist()


def write_result(path: Path, record: dict[str, Any]) -> None:
    """Write a record atomically, one key a line."""
    entries = ({"version": VERSION} | _with_rows(record, _packed)).items()
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in entries)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        stream.write(f"{{\n{lines}\n}}\n".encode())


def read_result(path: Path) -> dict[str, Any]:
    """One run's record."""
    try:
        record = json.loads(path.read_bytes())
        newer = record["version"] > VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a result file. Move it out of that folder.") from error
    if newer:
        raise ValueError(f"{path} was written by a newer mnrbm. Upgrade mnrbm.")
    settings = {key: with_added(record[key]) for key in record.keys() & {"settings"}}
    return _with_rows(record | settings, _unpacked)


def read_results(folder: PathLike | None = None, study: str | None = None) -> pd.DataFrame:
    """A folder's result files as a table, one row a run.

    Parameters
    ----------
    folder : str or path, optional
        By default the book's own, in a clone of the repository. A folder inside it is read too, if
        it is named after the study of its files.
    study : str, optional
        Keep only the runs of this study.
    """
    folder = published_folder() if folder is None else Path(folder)
    paths: list[Path] = []
    for entry in folder.iterdir():
        if not entry.is_dir():
            paths.append(entry)
        elif study is None or entry.name == file_word(study):
            paths += entry.glob(f"{glob.escape(entry.name)}_*.json")
    visible = (path for path in paths if path.suffix == ".json" and not path.name.startswith("."))
    records = [read_result(path) for path in sorted(visible, key=lambda path: path.name)]
    return pd.DataFrame([record for record in records if study in (None, record.get("study"))])
