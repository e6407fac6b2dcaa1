"""The `mnrbm` command."""

import argparse
import io
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, TextIO

from mnrbm.cli import (
    evaluate,
    impute,
    outliers,
    predict,
    report,
    reproduce,
    sample,
    score,
    train,
    transform,
)
from mnrbm.cli.messages import error_message, note, show_warning
from mnrbm.experiments.provenance import version

__all__ = ["main"]

COMMANDS = train, predict, evaluate, transform, sample, score, impute, outliers, report, reproduce
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviated flag would stop working on the day that a similar one is added.
        super().__init__(allow_abbrev=False, **options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # -1,1 is a value, not a flag

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {message.rstrip('.')}. See '{self.prog} --help'.\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="mnrbm",
        description="Train and use mixed-norm restricted Boltzmann machines and belief networks.",
        epilog="To begin: mnrbm train digits --layers 100. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"mnrbm {version('mnrbm')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in COMMANDS:
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _dispatch(argv: Sequence[str] | None) -> int:
    parser = _parser()
    try:
        args = parser.parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    if "run" not in args:
        parser.print_help(sys.stderr)
        return 2
    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        args.run(args)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default the process's own, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"  # a file is UTF-8 in every locale
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        status = _dispatch(argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt as error:
        status, message = INTERRUPTED, f"Interrupted. {error}"
    except BrokenPipeError:
        status, message = PIPE_CLOSED, "Error: the output was closed before all was written."
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        status, message = 1, f"Error: {error_message(error)}"
    with _giving_up_on(sys.stdout):
        sys.stdout.flush()
    with _giving_up_on(sys.stderr):
        note(message)
    return status


@contextmanager
def _giving_up_on(stream: TextIO) -> Iterator[None]:
    """Silence a stream that fails, or Python would try it again on exit and complain at length."""
    try:
        yield
    except OSError:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
