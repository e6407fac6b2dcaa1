"""Measure a model on data: its accuracy, R² or reconstruction error, and its sparsity."""

import json
from argparse import ArgumentParser, Namespace

from mnrbm.cli import reading
from mnrbm.cli.writing import print_table
from mnrbm.report import measures
from mnrbm.store.models import load


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's arguments."""
    reading.add_model_and_data(parser)
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def run(args: Namespace) -> None:
    """Print the measures that suit the model."""
    model = load(args.model)
    part, _ = reading.read_for(model, args)
    if part.y is None and measures.needs_labels(model):
        raise ValueError(f"{args.data} has no labels. Give --label, or use mnrbm predict.")
    found, layers = measures.metrics(model, part), measures.sparsity(model, part.X)
    if args.json:
        print(json.dumps({"n_rows": len(part)} | found | {"layers": layers}, indent=2))
        return
    wrong = found.get("n_mistakes")
    rows = f"on {len(part):,} rows" if wrong is None else f"({wrong:,} wrong of {len(part):,})"
    for line in measures.headlines(found):
        print(measures.capitalised(line), rows)
    for key, table in {"classes": measures.class_table, "targets": measures.target_table}.items():
        if key in found:
            print()
            print_table(*table(found[key]))
    print()
    print_table(*measures.sparsity_table(layers))
