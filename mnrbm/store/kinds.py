"""Tell by its content what a file holds, so that an output replaces only its own kind."""

import csv
import io
from enum import StrEnum
from pathlib import Path

from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.store.archive import FORMAT, read_archive
from mnrbm.store.writing import is_stream


class Kind(StrEnum):
    """What a file may hold, as a message calls it."""

    MODEL = "a saved model"
    CHECKPOINT = "a checkpoint"
    DAMAGED = "a damaged model"
    DAMAGED_CHECKPOINT = "a damaged checkpoint"
    PREDICTIONS = "predictions"
    ACTIVATIONS = "activations"
    IMPUTATIONS = "a filled table"
    OUTLIERS = "scores of outliers"
    SCORES = "scores of rows"
    SAMPLES = "samples"
    REPORT = "a report"
    OTHER = "something else"


# The names that a table of each kind may have after its first, less their numbers and brackets.
LATER_NAMES = {
    Kind.PREDICTIONS: {"prediction", "probability", "p"},
    Kind.ACTIVATIONS: {"label", "unit"},
    Kind.OUTLIERS: {"outlier", "oddness", "blame"},
    Kind.SCORES: {"score"},
}
SHEET_MARK = "mnrbm sample"  # in the header of a PNG file
LONGEST_HEADER = 2**22  # bytes


def kind_of(path: Path) -> Kind | None:
    """What writing here would destroy, or None if nothing. A pipe is never opened."""
    if not path.exists() or is_stream(path):
        return Kind.OTHER if path.is_block_device() else None
    try:
        with path.open("rb") as stream:
            start = stream.read(LONGEST_HEADER)
        if start.startswith(b"PK"):
            return _kind_of_archive(path, start)
        if b": mnrbm report</title>" in start[:2000]:
            return Kind.REPORT
        if start.startswith(b"\x89PNG") and SHEET_MARK.encode() in start[:200]:
            return Kind.SAMPLES
        return _kind_of_table(start.decode(errors="replace")) if start else None
    except (OSError, csv.Error):
        return Kind.OTHER


def _kind_of_table(text: str) -> Kind:
    names = next(csv.reader(io.StringIO(text)))
    if "source_row" in names[:1] or names[:2] == ["draw", "source_row"]:
        return Kind.IMPUTATIONS
    if names[:1] == ["drawn_row"]:
        return Kind.SAMPLES
    stems = {name.partition("(")[0].rstrip("0123456789").removesuffix("_") for name in names[1:]}
    has_result = stems & {"prediction", "unit", "blame", "score"}
    is_ours = names[:1] in (["file"], ["row"], ["sequence"]) and has_result
    return next((kind for kind, own in LATER_NAMES.items() if is_ours and stems <= own), Kind.OTHER)


def _kind_of_archive(path: Path, start: bytes) -> Kind:
    try:
        return Kind.CHECKPOINT if "checkpoint" in read_archive(path)[0] else Kind.MODEL
    except ValueError:
        if f'{{"format": "{FORMAT}"'.encode() not in start[:500]:
            return Kind.OTHER
        return Kind.DAMAGED_CHECKPOINT if b'"checkpoint": {' in start else Kind.DAMAGED


def is_free_for(kind: Kind, found: Kind | None) -> bool:
    """Whether an output of this kind may take the place of what was found, unasked."""
    return found in (None, kind) or (kind, found) == (Kind.MODEL, Kind.DAMAGED)


def occupied(name: str, kind: Kind, found: Kind | None) -> ArgumentError:
    """The error for a file that holds another kind of thing."""
    is_damaged = (kind, found) == (Kind.CHECKPOINT, Kind.DAMAGED_CHECKPOINT)
    fault = f"{found}, from which no fit can carry on" if is_damaged else f"{found}, not {kind}"
    return ArgumentError(
        f"{name} holds {fault}. Choose another file, or overwrite it with ",
        Argument("force", True),
        ".",
    )
