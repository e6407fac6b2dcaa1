"""Write a hidden layer's activations for each row or image, as CSV or .npy."""

from argparse import ArgumentParser, Namespace
from types import SimpleNamespace
from typing import Any

import numpy as np

from mnrbm.cli import reading
from mnrbm.cli.writing import add_output, binary_output, check_output, write_csv
from mnrbm.estimators.base import layer_sizes
from mnrbm.estimators.measures import layer_codes
from mnrbm.inputs.frames import as_names
from mnrbm.report.parts import Part
from mnrbm.store.kinds import Kind
from mnrbm.store.models import load


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's arguments."""
    reading.add_model_and_data(parser)
    add = parser.add_argument
    add("--layer", type=int, default=-1, metavar="N", help="0 is the first (default: the top one)")
    add_output(
        parser,
        "FILE",
        "a CSV file, or .npy for the activations alone (default: -, for standard output)",
    )


def run(args: Namespace) -> None:
    """Write one line a row: its name, any label, and each unit's probability."""
    check_output("--out", args.out, *reading.inputs(args), kind=Kind.ACTIVATIONS, force=args.force)
    if args.out and args.out.suffix.lower() == ".npz":
        raise ValueError(f"--out {args.out}: transform writes CSV or .npy, and not .npz.")
    model = load(args.model)
    layers = layer_sizes(model)
    if not -len(layers) <= args.layer < len(layers):
        raise ValueError(
            f"{args.model} has no --layer {args.layer}. They count from 0 to {len(layers) - 1}."
        )
    part, _ = reading.read_for(model, args)
    codes = layer_codes(model, part.X, args.layer % len(layers))

    if args.out and args.out.suffix.lower() == ".npy":
        with binary_output(args.out) as stream:
            # Given a real file, NumPy asks for its position, which a pipe does not have.
            np.save(SimpleNamespace(write=stream.write), codes)
        return
    columns = dict([part.naming]) | _label_columns(part)
    rows = (
        [*names, *(f"{value:.6g}" for value in code.tolist())]
        for *names, code in zip(*columns.values(), codes, strict=True)
    )
    write_csv(args.out, [*columns, *(f"unit_{j}" for j in range(codes.shape[1]))], rows)


def _label_columns(part: Part) -> dict[str, list[Any]]:
    """The labels by heading. Targets stay numbers, so none is taken for a formula."""
    if part.y is None:
        return {}
    if part.y.ndim == 1:
        return {"label": part.y.tolist() if part.y.dtype.kind == "f" else as_names(part.y)}
    names, columns = part.target_names or [], part.y.T.tolist()
    keys = names if len(set(names)) == len(columns) else range(len(columns))
    return {f"label({key})": column for key, column in zip(keys, columns, strict=True)}
