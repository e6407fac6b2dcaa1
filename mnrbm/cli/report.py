"""Describe a model in one self-contained HTML page."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from mnrbm.cli import flags, reading
from mnrbm.cli.messages import note
from mnrbm.cli.writing import add_output, check_output, is_standard_output, write_page
from mnrbm.estimators.generation import layers_of
from mnrbm.estimators.joint import JointModel
from mnrbm.estimators.network import NetworkEstimator
from mnrbm.report.parts import Part
from mnrbm.store.kinds import Kind
from mnrbm.store.models import load


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's arguments."""
    reading.add_model_and_data(parser, data_is_optional=True)
    add_output(parser, "FILE", "the page, or - for standard output (default: MODEL as .html)")


def run(args: Namespace) -> None:
    """Write the page, and print its path."""
    model = load(args.model)
    out = args.out or args.model.with_suffix(".html")
    check_output("--out", out, *reading.inputs(args), kind=Kind.REPORT, force=args.force)
    preparation, part, source = getattr(model, "preparation_", {}), None, ""
    if args.data:
        part, data = reading.read_for(model, args)
        preparation = data.preparation
        source = "standard input" if args.data == "-" else Path(args.data).resolve().name
        if data.X_test is not None:
            source += f" ({args.part or 'test'} part)"
    else:
        note("Without DATA, the page has no activations, scores or mistakes.")
    write_page(out, report_page(model, args.model.name, preparation, part, source))
    if not is_standard_output(out):
        print(out)


def report_page(
    model: Any, name: str, preparation: dict[str, Any], part: Part | None, source: str
) -> str:
    """The page for a model called `name`, and for the rows of `source` if there are any."""
    from mnrbm.report.page import render  # only this command waits for Matplotlib

    first = layers_of(model)[0]
    settings = [("--seed", getattr(model, "random_state", first.random_state))]
    settings += flags.settings_of(first, flags.PRETRAINING)
    if isinstance(model, NetworkEstimator | JointModel):
        settings += flags.settings_of(model, flags.FINETUNING)
    return render(model, name, preparation, part, source, settings)
