"""Read the data that a command is given."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse
from sklearn.base import is_regressor

from mnrbm.cli import values
from mnrbm.cli.flags import READER_OPTIONS
from mnrbm.cli.messages import note
from mnrbm.engine.batches import dense
from mnrbm.estimators.patches import PatchModel
from mnrbm.inputs import frames
from mnrbm.io.datasets import Dataset, load_dataset
from mnrbm.io.framing import FRAMINGS
from mnrbm.io.named import NAMES
from mnrbm.io.preparation import KEYS, plan_scans
from mnrbm.report.parts import Part

DATA_HELP = f"a file, a folder, - for standard input, or one of {', '.join(NAMES)}"


def path(text: str) -> Path:
    """A path, in which a leading ~ that the shell left alone is the home folder."""
    return Path(text).expanduser()


def add_reader_options(parser: ArgumentParser) -> Any:
    """Add the options of `load_dataset`, and return their group."""
    group = parser.add_argument_group("reading the data")
    add = group.add_argument
    add(
        "--label",
        type=values.column,
        metavar="COLUMN",
        help="a table's label column: its name, or 0 for the first and -1 for the last; or "
        "several, as a,b,c or -3: (default: found by name)",
    )
    add("--labels", type=path, metavar="FILE", help="the labels of DATA, one a line")
    add("--no-label", dest="label", action="store_const", const=False, help="there are no labels")
    add("--label-type", choices=("int", "str", "float"), help="classes, or a regression target")
    add("--columns", metavar="A,B,...", help="the only features: names, positions, or : for all")
    add("--ignore", metavar="A,B,...", help="columns to leave out")
    add("--categories", metavar="A,B,...", help="columns to read as words, such as postcodes")
    add(
        "--missing",
        metavar="A,B,...",
        help="the words for a missing cell, or '' (default: NA, ? and more)",
    )
    add(
        "--header",
        type=values.header,
        metavar="{yes,no,N}",
        help="whether there is one, or the number of rows above it",
    )
    add("--separator", type=values.separator, metavar="SIGN", help="between cells; or tab")
    add("--decimal", metavar="SIGN", help="the decimal mark: . or ,")
    add("--thousands", metavar="SIGN", help="the mark between thousands")
    add("--sheet", metavar="NAME", help="a workbook's sheet")
    add("--first-index", type=int, choices=(0, 1), help="of a LIBSVM file's features")
    add("--encoding", metavar="NAME", help="of a text file, such as cp1252 (default: utf-8)")
    add(
        "--size",
        type=values.shape,
        metavar="N|H,W",
        help="bring images to this size (default: the model's; for training, 28 for image files)",
    )
    add("--framing", choices=FRAMINGS, help="centre the ink as MNIST does, only resize, or neither")
    add("--image-shape", type=values.shape, metavar="H,W", help="of flat rows that are not square")
    add("--n-features", type=values.whole, metavar="N", help="the width of a LIBSVM file's rows")
    return group


def add_model_and_data(parser: ArgumentParser, data_is_optional: bool = False) -> None:
    """Add the arguments of a command that applies a saved model to data."""
    parser.add_argument("model", type=path, metavar="MODEL", help="a file that train saved")
    nargs: Any = "?" if data_is_optional else None
    parser.add_argument("data", nargs=nargs, metavar="DATA", help=DATA_HELP)
    add_part(add_reader_options(parser))


def inputs(args: Namespace) -> tuple[Any, ...]:
    """What a command with a model and DATA reads, and so must not overwrite."""
    return args.model, args.data, args.labels


def add_part(group: Any) -> None:
    """Add --part."""
    group.add_argument(
        "--part",
        choices=("train", "test"),
        help="which part to read, if DATA has both (default: test)",
    )


def read(source: str, args: Namespace, like: Any = None, **changes: Any) -> Dataset:
    """Load a source with the user's options, and say how it was read."""
    options = {name: getattr(args, name) for name in READER_OPTIONS} | changes
    if isinstance(kinds := getattr(args, "--visible", None), dict):
        named = [key for key in kinds if kinds[key] == "categorical" and isinstance(key, str)]
        options["categories"] = [*named, *filter(None, [args.categories])] or None
    data = load_dataset(source, like=like, **{k: v for k, v in options.items() if v is not None})
    for line in f"Read {source}: {data.summary}".splitlines():
        note(line)
    return data


def parts(data: Dataset) -> tuple[Part, Part | None]:
    """The training part, and any test part."""
    label = (data.decisions or {}).get("label")
    named_as = (data.decisions or {}).get("rows", "file")
    part = partial(Part, target_names=frames.column_names(label), named_as=named_as)
    test = None if data.X_test is None else part(data.X_test, data.y_test, data.test_row_names)
    train = part(data.X_train, data.y_train, data.row_names)
    return replace(train, numbers=data.row_numbers, weights=data.sample_weight), test


def _preparation_of(model: Any) -> dict[str, Any] | None:
    """What the model knows of its training rows. A frame's names serve where no reader was used."""
    if (preparation := getattr(model, "preparation_", None)) is None:
        if isinstance(model, PatchModel):
            return plan_scans(None, "photo")
        if not hasattr(model, "feature_names_in_"):
            return None
        names = model.feature_names_in_.tolist()
        widths = dict.fromkeys(("n_features", "source_features"), len(names))
        preparation = dict.fromkeys(KEYS) | widths | {"feature_names": names}
        preparation["text"] = model.encoder_.text_columns()
    return {"classes": [*map(str, getattr(model, "classes_", ()))]} | preparation


def chosen_part(data: Dataset, args: Namespace) -> Part:
    """The part that --part asks for: by default the test part, if there is one."""
    part, test = parts(data)
    if test is None and args.part == "test":
        raise ValueError(f"{args.data} has no test part. Leave out --part.")
    if test is None or args.part == "train":
        return part
    if args.part is None:
        note(f"Using the test part of {args.data}. For the other, give --part train.")
    return test


def by_name(part: Part, data: Dataset) -> Part:
    """The rows as a frame if their columns have names, so that flags and messages can use them."""
    names = data.feature_names or []
    if len(set(names)) != part.X.shape[1] or sparse.issparse(part.X):
        return part
    return replace(part, X=pd.DataFrame(part.X, columns=names).infer_objects())


def column_names(part: Part, data: Dataset) -> list[str]:
    """A heading for each column of the rows."""
    names, width = list(getattr(part.X, "columns", data.feature_names or ())), part.X.shape[1]
    return names if len(names) == width else [f"feature {i}" for i in range(width)]


def with_defaults(source: str) -> Namespace:
    """The arguments of a command that reads this source, and was given no option."""
    add_part(add_reader_options(parser := ArgumentParser()))
    return parser.parse_args([], Namespace(data=source))


def read_for(model: Any, args: Namespace, **changes: Any) -> tuple[Part, Dataset]:
    """The rows of DATA, prepared as the model's training rows were, and their whole source."""
    changes |= {"label_type": "float"} if is_regressor(model) else {}
    data = read(args.data, args, _preparation_of(model), **changes)
    part = chosen_part(data, args)
    if hasattr(model, "feature_names_in_"):  # it was fitted to a data frame
        wanted = list(model.feature_names_in_)
        if data.feature_names:
            if missing := [name for name in wanted if name not in data.feature_names]:
                raise ValueError(f"{args.data} lacks the model's column {missing[0]!r}.")
            frame = pd.DataFrame(dense(part.X), columns=data.feature_names)
            return replace(part, X=frame[wanted]), data
    if part.X.ndim == 2 and part.X.shape[1] != model.n_features_in_:
        raise ValueError(
            f"The rows of {args.data} have {part.X.shape[1]:,} values, but the model takes "
            f"{model.n_features_in_:,}. Give --label for a table, or --size for images."
        )
    return part, data
