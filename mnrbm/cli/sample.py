"""Draw new rows from a model, as CSV or as a sheet of images."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from mnrbm.cli import reading, values
from mnrbm.cli.writing import add_output, binary_output, check_output, write_csv
from mnrbm.estimators.generation import sample
from mnrbm.inputs.frames import as_names, input_names
from mnrbm.io.images import SUFFIXES
from mnrbm.store.kinds import SHEET_MARK, Kind
from mnrbm.store.models import load

MOST_CELLS = 10**8
LEAST_TILE = 56  # pixels: a smaller image is enlarged


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's arguments."""
    add = parser.add_argument
    add("model", type=reading.path, metavar="MODEL", help="a saved model")
    add("-n", type=values.whole, default=100, metavar="N", help="rows (default: %(default)s)")
    add("--label", metavar="LABEL", help="a generative classifier's class (default: any of them)")
    add(
        "--steps",
        type=values.whole,
        metavar="N",
        help="Gibbs steps of each chain (default: 1000, but 60 with --model generative)",
    )
    add(
        "--start",
        metavar="DATA",
        help="rows at which the chains begin (default: training's chains)",
    )
    add(
        "--temperatures",
        type=values.whole,
        metavar="N",
        help="of parallel tempering (default: none)",
    )
    add("--seed", type=values.seed, default=0, metavar="N", help="(default: %(default)s)")
    add_output(parser, "FILE", "a CSV file, or .png for images (default: -, for standard output)")


def run(args: Namespace) -> None:
    """Write one line a row, or one tile."""
    check_output("--out", args.out, args.model, args.start, kind=Kind.SAMPLES, force=args.force)
    suffix, model = args.out.suffix.lower() if args.out else "", load(args.model)
    if suffix in {*SUFFIXES, ".npy", ".npz"} - {".png"}:
        raise ValueError(f"--out {args.out}: sample writes CSV or .png, and not {suffix}.")
    if not hasattr(model, "n_features_in_"):
        raise ValueError(f"{args.model} models patches, and not whole images.")
    if args.n * model.n_features_in_ > MOST_CELLS:
        raise ValueError(
            f"-n {args.n} is too many: at most {MOST_CELLS // model.n_features_in_:,}."
        )
    shape, rng = _image_shape(model) if suffix == ".png" else None, np.random.default_rng(args.seed)
    labels = _labels(model, args, rng)
    start = reading.read_for(model, reading.with_defaults(args.start))[0].X if args.start else None
    chain = {"n_steps": args.steps, "n_temperatures": args.temperatures, "start": start}
    rows = sample(model, args.n, label=labels, probabilities=bool(shape), random_state=rng, **chain)
    if shape:
        return _write_sheet(args.out, model.encoder_.as_images(np.asarray(rows, float)), shape)
    names = input_names(model) or [f"feature {i}" for i in range(model.n_features_in_)]
    first = {"drawn_row": range(1, args.n + 1)} | (
        {} if labels is None else {"drawn_label": as_names(labels)}
    )
    cells = (map(_spelled, row) for row in pd.DataFrame(rows).itertuples(index=False))
    write_csv(
        args.out,
        [*first, *names],
        ([*own, *row] for *own, row in zip(*first.values(), cells, strict=True)),
    )


def _labels(model: Any, args: Namespace, rng: np.random.Generator) -> Any:
    """Each row's label, class by class, if the model draws by class."""
    if not hasattr(model, "label_shares_"):
        if args.label is not None:
            raise ValueError(
                f"--label needs a model of --model generative, and {args.model} is none."
            )
        return None
    if args.label is None:
        return np.sort(rng.choice(model.classes_, args.n, p=model.label_shares_))
    if args.label not in (names := as_names(model.classes_)):
        raise ValueError(f"{args.model} has no --label {args.label!r}. It has {names!r:.200}.")
    return model.classes_[[names.index(args.label)] * args.n]


def _spelled(cell: Any) -> Any:
    return (
        np.format_float_positional(cell, 7, fractional=False, trim="-")
        if isinstance(cell, float)
        else cell
    )


def _image_shape(model: Any) -> tuple[int, int]:
    shape = getattr(model, "preparation_", {}).get("size")
    if not (shape := shape or model.encoder_.image_shape(model.n_features_in_)):
        raise ValueError("This model's rows are not images. Write them as CSV.")
    return shape


def _write_sheet(path: Path, pixels: np.ndarray, shape: tuple[int, int]) -> None:
    n_columns, zoom = math.ceil(len(pixels) ** 0.5), math.ceil(LEAST_TILE / max(shape))
    tiles = (
        np.rint(255 * pixels.clip(0, 1))
        .astype(np.uint8)
        .reshape(-1, *shape)
        .repeat(zoom, 1)
        .repeat(zoom, 2)
    )
    tiles = np.pad(tiles, [(0, -len(tiles) % n_columns), (1, 1), (1, 1)], constant_values=128)
    sheet = np.vstack([np.hstack([*line]) for line in np.split(tiles, len(tiles) // n_columns)])
    (notes := PngInfo()).add_text("Software", SHEET_MARK)
    with binary_output(path) as stream:
        Image.fromarray(sheet).save(stream, "PNG", pnginfo=notes)
