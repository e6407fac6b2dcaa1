"""Notes, warnings and errors: one plain line each, on standard error."""

import shlex
import sys
import warnings
from typing import Any

from tqdm import tqdm

from mnrbm.cli.flags import FINETUNING, PRETRAINING, READER_OPTIONS, as_typed
from mnrbm.experiments.failures import Failure
from mnrbm.io.errors import Argument, NamesArguments

# The library's names of arguments, and the flags that set them.
PRETRAINING_FLAGS = {flag.argument: flag.name for flag in PRETRAINING}
FINETUNING_FLAGS = {flag.argument: flag.name for flag in FINETUNING}
OTHER_FLAGS = {name: f"--{name.replace('_', '-')}" for name in READER_OPTIONS} | {
    "hidden_layer_sizes": "--layers",
    "pretrained": "--pretrained",
    "random_state": "--seed",
    "layer": "--layer",
    "n_components": "--units",
    "n_temperatures": "--temperatures",
    "start": "--start",
    "contamination": "--contamination",
    "jobs": "--jobs",
}
FLAGS_BY_OWNER = {
    "MixedNormRBM": PRETRAINING_FLAGS,
    "DBNClassifier": FINETUNING_FLAGS,
    "DBNRegressor": FINETUNING_FLAGS,
}
# What is not typed as a flag and then a value.
IDIOMS = {"label=False": "--no-label", "like=": "The model", "force=True": "--force"}
IDIOMS |= {"early_stopping=False": "--no-early-stopping", "missing=''": "--missing ''"}
IDIOMS |= {
    str(Argument(flag.argument, True)): flag.name
    for flag in (*PRETRAINING, *FINETUNING)
    if flag.read is None
}


def as_flag(argument: Argument) -> str:
    """An argument as it is typed. If its owner is unknown, each flag that it may be."""
    if str(argument) in IDIOMS:
        return IDIOMS[str(argument)]
    owners = [argument.owner] if argument.owner in FLAGS_BY_OWNER else FLAGS_BY_OWNER
    tables = [*(FLAGS_BY_OWNER[owner] for owner in owners), OTHER_FLAGS]
    flags = [table[argument.name] for table in tables if argument.name in table]
    if argument.value is not ... and (typed := as_typed(argument.value)):
        flags = [f"{flag} {shlex.quote(typed)}" for flag in flags]
    return " or ".join(dict.fromkeys(flags)) or str(argument)


def with_flags(message: Exception | str) -> str:
    """A message of the library's, with a flag for each argument that it names."""
    return (
        message.worded(as_flag) if isinstance(message, NamesArguments | Failure) else str(message)
    )


def escaped(text: str) -> str:
    """Text with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def printable(text: str) -> str:
    """The same, with each run of white space as one space."""
    return escaped(" ".join(text.split()))


def note(text: str) -> None:
    """Tell the user something, without breaking a progress bar."""
    tqdm.write(printable(text), file=sys.stderr)


def warn_of_idle(names: list[str], when: str) -> None:
    """Warn of flags that were given in vain."""
    if names:
        warnings.warn(f"{', '.join(names)}: no effect {when}.", stacklevel=2)


def show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    """Stands in for `warnings.showwarning`."""
    note(f"Warning: {with_flags(message)}")


def error_message(error: Exception) -> str:
    """What went wrong, for someone at a terminal."""
    if isinstance(error, MemoryError):
        return "the memory ran out. Use smaller layers or less data."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'cannot write the output'}: {error.strerror}."
    if isinstance(error, ValueError | OSError | ImportError):
        return with_flags(error)
    return f"{type(error).__name__}: {error} ('python -X dev -m mnrbm ...' shows where.)"
