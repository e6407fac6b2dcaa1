"""Load a data set by name or from a path."""

import copy
import os
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mnrbm.io import images
from mnrbm.io.arrays import as_rows, read_idx_folder
from mnrbm.io.choices import Choices, is_count
from mnrbm.io.dataset import Dataset
from mnrbm.io.downloads import data_folder
from mnrbm.io.errors import BLANK, Argument, ArgumentError
from mnrbm.io.files import STDIN, naming
from mnrbm.io.frames import as_pandas
from mnrbm.io.framing import FRAMINGS
from mnrbm.io.limits import MAX_FEATURES
from mnrbm.io.named import NAMES, read_named
from mnrbm.io.preparation import KEYS, Size, plan, plan_scans, prepare
from mnrbm.io.rows import Rows, settle_labels
from mnrbm.io.sources import read_file, read_labels
from mnrbm.io.tables import read_frame

__all__ = ["Dataset", "load_dataset"]


def load_dataset(
    name_or_path: str | os.PathLike[str] | np.ndarray | pd.DataFrame,
    *,
    size: int | tuple[int, int] | None = None,
    framing: str | None = None,
    label: Any = None,
    labels: str | os.PathLike[str] | None = None,
    like: Any = None,
    encoding: str = "utf-8",
    image_shape: tuple[int, int] | None = None,
    n_features: int | None = None,
    header: bool | int | None = None,
    separator: str | None = None,
    columns: Any = None,
    ignore: Any = None,
    decimal: str | None = None,
    thousands: str | None = None,
    first_index: int | None = None,
    label_type: str | None = None,
    sheet: str | None = None,
    categories: Any = None,
    missing: Any = None,
    keep_cells: bool = False,
) -> Dataset:
    """Load a named data set, a file or a folder as flat rows.

    Parameters
    ----------
    name_or_path : str, path, ndarray or data frame
        "mnist", "fashion-mnist", "usps", "digits", "mnist-sample", "photo-sample" or "word-sample";
        a file of a table, of arrays or of an image; a folder of images or of IDX files; or "-" for
        standard input.
    size : int or (int, int), optional
        Bring images to this height and width. Image files default to 28; the rest keep their own.
    framing : {"mnist", "resize", "photo"}, optional
        "mnist" fits the ink in a box of 20/28 of the size and centres it by mass, and is the
        default for image files of ink on paper. "resize", a plain bilinear resize, is the
        default for the rest. "photo" gives the paths of the image files, for `PatchFeatures`.
    label : str, int, list or False, optional
        The label's column, by name or by position from 0; several, for one-hot labels or several
        targets; or False if there is none. In a file of arrays, the labels' name.
    labels : str or path, optional
        A file with the labels of the (training) rows, one a line or as a .npy array.
    like : dict, Dataset or model, optional
        A preparation, or something that has one: prepare these rows in the same way.
    encoding : str, default="utf-8"
        The encoding of a text file.
    image_shape : (int, int), optional
        The height and width of the images that flat rows hold, if they are not square.
    n_features : int, optional
        The width of a LIBSVM file's rows, if that is more than its largest index.
    header : bool or int, optional
        Whether a table has a header, or how many rows stand above it.
    separator : str, optional
        What stands between the cells of a text table.
    columns, ignore : list, str or int, optional
        The only columns that are features, and columns to leave out: names, positions, or ranges
        such as "2:" and ":". In a file of arrays, `columns` is the rows' name.
    decimal, thousands : str, optional
        The decimal mark and the thousands mark of numbers that are written as text.
    first_index : {0, 1}, optional
        The index of a LIBSVM file's first feature.
    label_type : {"int", "str", "float"}, optional
        Read the labels as classes, by number or as text, or as a regression target.
    sheet : str, optional
        The name of a workbook's sheet.
    categories : list, str or int, optional
        Features to read as text, as they were typed, although they look like numbers.
    missing : list of str, or str, optional
        The only words that stand for a missing feature, besides an empty cell. "" leaves none.
    keep_cells : bool
        Also give a table's cells as they were typed, as `cells`.

    Returns
    -------
    Dataset
        Its `summary` says what was decided where an argument was left out.

    Raises
    ------
    ValueError, OSError
        With one line that names the cause.
    """
    size, shape = _as_size(size, "size"), _as_size(image_shape, "image_shape")
    if framing not in (None, *FRAMINGS):
        fault = f" must be 'mnist', 'resize' or 'photo', not {framing!r}."
        raise ArgumentError(Argument("framing"), fault)
    preparation = _as_preparation(like, size, framing)
    label = False if labels and label is None else label
    given: dict[str, Any] = locals() | {"like": preparation}
    choices = Choices(**{field.name: given[field.name] for field in fields(Choices)})

    path, parts = _locate(name_or_path, choices)
    if not parts and path.is_dir():
        parts = read_idx_folder(path)
    scans = not parts and (path.is_dir() or path.suffix.lower() in images.SUFFIXES)
    if scans:
        preparation = preparation or plan_scans(size, framing or images.usual_framing(path))
        parts, shape = _read_scans(path, preparation), None
    elif "photo" in (framing, preparation.get("framing")):
        raise ValueError(f"{path}: photographs must be image files, or a folder of them.")
    parts = parts or read_file(path, encoding=encoding, **vars(choices))

    for part in parts if label is False else ():
        part.y = None
    if labels:
        parts[0].y = read_labels(Path(labels).expanduser(), parts[0].X.shape[0], encoding)

    with naming(path):
        decided = parts[0].decisions  # a reader reports each of these that it has heeded
        for name, decision in ("label", "label"), ("columns", "label"), ("ignore", "left_out"):
            if decision not in decided and given[name] is not None and given[name] is not False:
                fault = " chooses columns, and this is not a table."
                raise ArgumentError(Argument(name, BLANK), fault)
        if len({part.X.shape[1:] for part in parts}) > 1:
            raise ValueError("its training rows and its test rows differ in shape.")
        if not preparation:
            preparation = plan(parts[0], size, framing, shape)
            shape = preparation["source_size"]
            for part in parts:
                part.pixel_range = shape and tuple(preparation["pixel_range"])
        elif label is not None or preparation["label_position"] is None:
            preparation |= _labelling(parts[0], preparation)
        X = [prepare(part, preparation, shape, framed=scans) for part in parts]
        known_type = label_type or preparation["label_type"] or parts[0].layout.get("label_type")
        preparation["label_type"] = settle_labels(parts, known_type) or known_type

    train, test = parts[0], parts[1] if parts[1:] else None
    resized = preparation["size"] != preparation["source_size"]
    return Dataset(
        X_train=X[0],
        y_train=train.y,
        X_test=X[1] if test else None,
        y_test=test.y if test else None,
        image_shape=_as_size(preparation["size"], "size", limit=False),
        feature_names=None if resized else preparation["feature_names"],
        row_names=train.names,
        test_row_names=test.names if test else None,
        preparation=preparation,
        decisions=train.decisions,
        cells=train.cells,
        row_numbers=train.numbers,
        sample_weight=train.weights,
    )


def _locate(source: Any, choices: Choices) -> tuple[Path, list[Rows]]:
    """The path or name to report, and the rows of an array, a data frame or a named set."""
    source = as_pandas(source)
    if isinstance(source, np.ndarray | pd.DataFrame) or sparse.issparse(source):
        with naming(Path("X")):
            is_array = not isinstance(source, pd.DataFrame)
            return Path("X"), [as_rows(source) if is_array else read_frame(source, choices)]
    if not isinstance(source, str | os.PathLike) or source == "":
        raise ValueError(f"Give a data set's name, a path or an array, not {source!r:.40}.")
    path, name = Path(os.path.expanduser(source)), str(source).lower()
    if isinstance(source, str) and name in NAMES and (name == source or not path.exists()):
        if path.exists() and path.resolve() != (data_folder() / name).resolve():
            message = f"Loading the named set {name!r}. For your own, write './{name}'."
            warnings.warn(message, stacklevel=3)
        return path, read_named(name)
    if source == "-" and not path.exists():
        return STDIN, []
    if not path.exists():
        raise FileNotFoundError(f"{path} is not a file, a folder or one of {', '.join(NAMES)}.")
    return path, []


def _labelling(rows: Rows, preparation: dict[str, Any]) -> dict[str, Any]:
    """Where a table has its labels, for a preparation that was made with none or with others."""
    fits = rows.y is not None and rows.X.shape[1:] == (preparation["source_features"],)
    keys = "label", "label_position", "roles", "left_out", "classes", "feature_in_classes"
    return {key: rows.layout.get(key) for key in keys} if fits and "roles" in rows.layout else {}


def _read_scans(path: Path, preparation: dict[str, Any]) -> list[Rows]:
    """Read image files so that they look like the images that the preparation was made for."""
    if preparation["framing"] == "photo":
        return images.read_images(path, (0, 0), "photo", None)
    if not preparation["size"]:
        raise ValueError(
            f"{path}: images cannot be prepared like training rows that were not images."
        )
    height, width = preparation["size" if preparation["framing"] == "mnist" else "source_size"]
    framing, scale = preparation["scan_framing"], preparation.get("file_range")
    parts = images.read_images(path, (height, width), framing, scale)
    preparation |= parts[0].layout
    return parts


def _as_size(size: Any, name: str, limit: bool = True) -> Size | None:
    if size is None:
        return None
    sides = size if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2 or not all(map(is_count, sides)):
        raise ArgumentError(
            Argument(name), f" must be a positive integer or (height, width), not {size!r}."
        )
    height, width = map(int, sides)
    if limit and height * width > MAX_FEATURES:
        raise ArgumentError(
            Argument(name, size), f" is over the limit of {MAX_FEATURES:,} pixels a row."
        )
    return height, width


def _as_preparation(like: Any, size: Size | None, framing: str | None) -> dict[str, Any]:
    """A copy of the preparation that `like` is or has; empty if there is no `like`."""
    if like is None:
        return {}
    found = like.preparation if isinstance(like, Dataset) else getattr(like, "preparation_", like)
    if not isinstance(found, dict) or not found.keys() >= set(KEYS):
        raise ArgumentError(
            Argument("like", BLANK),
            " needs a Dataset, its preparation, or a model that has one as preparation_.",
        )
    if (size and list(size) != found["size"]) or (framing and framing != found["framing"]):
        others = Argument("size", BLANK), " and ", Argument("framing", BLANK), "."
        raise ArgumentError(
            Argument("like", BLANK), " sets the size and the framing, so leave out ", *others
        )
    return copy.deepcopy(found)
