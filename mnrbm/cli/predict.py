"""Predict the label or the targets of each row or image, as CSV."""

from argparse import ArgumentParser, Namespace
from typing import Any

from sklearn.base import is_classifier, is_regressor

from mnrbm.cli import reading
from mnrbm.cli.writing import add_output, check_output, write_csv
from mnrbm.inputs.frames import as_names, target_names
from mnrbm.report import measures
from mnrbm.store.kinds import Kind
from mnrbm.store.models import load


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's arguments."""
    reading.add_model_and_data(parser)
    add_output(parser, "FILE", "a CSV file (default: -, for standard output)")
    parser.add_argument("--probabilities", action="store_true", help="add a column for each class")


def run(args: Namespace) -> None:
    """Write one line a row: its name, and its likeliest label or its targets."""
    check_output("--out", args.out, *reading.inputs(args), kind=Kind.PREDICTIONS, force=args.force)
    model = load(args.model)
    if is_regressor(model):
        return _predict_targets(model, args)
    if not is_classifier(model):
        raise ValueError(
            f"{args.model} was trained without labels, so it cannot predict them. Use mnrbm "
            "transform, or train on labelled data."
        )
    part, _ = reading.read_for(model, args)
    predicted, probabilities = measures.classify(model, part)
    heading, names = part.naming
    classes = as_names(model.classes_) if args.probabilities else []
    rows = (
        [name, label, *(f"{value:.6g}" for value in (p.max(), *p[: len(classes)]))]
        for name, label, p in zip(names, predicted, probabilities, strict=True)
    )
    write_csv(args.out, [heading, "prediction", "probability", *(f"p({c})" for c in classes)], rows)


def _predict_targets(model: Any, args: Namespace) -> None:
    if args.probabilities:
        raise ValueError(f"{args.model} is a regressor, so it has no --probabilities to give.")
    part, _ = reading.read_for(model, args)
    (heading, names), targets = part.naming, target_names(model)
    columns = [f"prediction({name})" for name in targets] if targets[1:] else ["prediction"]
    rows = zip(names, *measures.predict_targets(model, part).T.tolist(), strict=True)
    write_csv(args.out, [heading, *columns], rows)
