"""Score how anomalous each row of a table is, and name the column to blame, as CSV."""

from argparse import ArgumentParser, Namespace

import numpy as np

from mnrbm.cli import one_layer, reading, values
from mnrbm.cli.messages import note, warn_of_idle
from mnrbm.cli.writing import write_csv
from mnrbm.estimators.outliers import RBMOutlierDetector
from mnrbm.store.kinds import Kind


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's arguments."""
    one_layer.add_arguments(parser)
    parser.add_argument(
        "--contamination",
        type=values.share,
        metavar="FRACTION",
        help="the training rows that count as outliers "
        f"(default: {RBMOutlierDetector().contamination})",
    )


def run(args: Namespace) -> None:
    """Write one line a row: its verdict and score, and the column to blame if it is an outlier."""
    detector = RBMOutlierDetector()
    if args.contamination is not None:
        detector.contamination = args.contamination
        warn_of_idle(["--contamination"] * bool(args.model), "with --model")
    detector, part, data = one_layer.model_and_rows(detector, args, Kind.OUTLIERS)
    scores = -detector.decision_function(part.X)
    is_outlier, blamed = scores > 0, np.full(len(part), "", object)
    if is_outlier.any():
        culprits = np.asarray(detector.blame(part.X[is_outlier])).argmax(axis=1)
        blamed[is_outlier] = np.array(reading.column_names(part, data), object)[culprits]
    heading, names = part.naming
    rows = zip(
        names, np.where(is_outlier, "yes", "no"), scores.round(3).tolist(), blamed, strict=True
    )
    write_csv(args.out, [heading, "outlier", "oddness", "blame"], rows)
    note(f"{is_outlier.sum():,} of the {len(part):,} rows are outliers.")
