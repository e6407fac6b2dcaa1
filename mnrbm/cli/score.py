"""Write a score for each row, as CSV. The higher it is, the likelier the model finds the row."""

from argparse import ArgumentParser, Namespace

from mnrbm.cli import reading
from mnrbm.cli.writing import add_output, check_output, write_csv
from mnrbm.store.kinds import Kind
from mnrbm.store.models import load


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's arguments."""
    reading.add_model_and_data(parser)
    add_output(parser, "FILE", "a CSV file (default: -, for standard output)")


def run(args: Namespace) -> None:
    """Write one line a row: its name, and what the model's `score_samples` gives."""
    check_output("--out", args.out, *reading.inputs(args), kind=Kind.SCORES, force=args.force)
    if not hasattr(model := load(args.model), "score_samples"):
        fault = f"{args.model} holds a {type(model).__name__}, which has no score for a row"
        raise ValueError(f"{fault}. Give an RBM or an outlier detector.")
    part, _ = reading.read_for(model, args)
    (heading, names), scores = part.naming, model.score_samples(part.X).astype(float).round(4)
    write_csv(args.out, [heading, "score"], zip(names, scores.tolist(), strict=True))
