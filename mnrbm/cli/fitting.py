"""Train a model and save it, for each command that does."""

import tempfile
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mnrbm.cli import values, writing
from mnrbm.cli.messages import note
from mnrbm.store.checkpoints import fit_resumable
from mnrbm.store.kinds import Kind, kind_of
from mnrbm.store.models import save
from mnrbm.store.writing import PathLike


def add_arguments(parser: ArgumentParser) -> None:
    """Add --seed, --checkpoint and --quiet."""
    add = parser.add_argument
    add("--seed", type=values.seed, default=0, metavar="N", help="(default: %(default)s)")
    add(
        "--checkpoint",
        type=writing.destination,
        metavar="FILE",
        help="save each epoch here; the same command then carries on after a break",
    )
    add("--quiet", action="store_true", help="show no progress bars")


def check_checkpoint(args: Namespace, *others: PathLike | None) -> None:
    """Refuse a checkpoint that cannot be written, or that is one of the command's other files."""
    kind = Kind.CHECKPOINT
    writing.check_output("--checkpoint", args.checkpoint, *others, kind=kind, force=args.force)


def fit(model: Any, X: Any, y: Any, args: Namespace, **more_data: Any) -> None:
    """Train, from the checkpoint if there is one."""
    checkpoint = args.checkpoint
    if checkpoint and kind_of(checkpoint) is Kind.CHECKPOINT:
        note(f"Reading the checkpoint {checkpoint}.")
    try:
        if checkpoint:
            fit_resumable(model, X, y, checkpoint, force=args.force, **more_data)
        else:
            model.fit(X, y, **more_data)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(
            "Run the same command again to carry on."
            if checkpoint
            else "With --checkpoint FILE, a broken run can be carried on."
        ) from None
    except OSError as error:
        if error.errno is None:  # the checkpoint's fault, and not the progress bar's
            raise type(error)(f"{error} Fix that, and run the same command again.") from error
        raise


def save_somewhere(model: Any, out: Path, preparation: dict[str, Any]) -> None:
    """Save the model; failing that, somewhere else, and say where."""
    try:
        with writing.binary_output(out) as stream:
            save(model, stream, preparation=preparation)
    except OSError as error:
        with ExitStack() as undo:
            try:
                folder = Path(tempfile.mkdtemp(prefix="mnrbm-"))
                undo.callback(folder.rmdir)
                save(model, rescue := folder / out.name, preparation=preparation)
            except OSError:
                raise error from None
            undo.pop_all()
        raise OSError(f"{error} The model is saved as {rescue} instead.") from error
    note(
        "Wrote the model to standard output."
        if writing.is_standard_output(out)
        else f"Saved {out}."
    )
