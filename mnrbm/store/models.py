"""Save and load the estimators."""

import warnings
from collections.abc import Mapping
from typing import IO, Any

from sklearn.utils.validation import check_is_fitted

from mnrbm.io.datasets import Dataset
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.store.archive import read_archive, write_archive
from mnrbm.store.encoding import Arrays, decode, encode, name_of, stored_class
from mnrbm.store.writing import PathLike


def write_model(model: Any, path: PathLike | IO[bytes], **more: Any) -> list[str]:
    """Write a model, with `more` beside it in the header. Returns what could not be kept."""
    arrays: Arrays = {}
    losses: list[str] = []
    content = more | {"model": encode(model, arrays, losses)}  # so a torn file shows its kind
    losses = list(dict.fromkeys(losses))
    write_archive(path, content | ({"losses": losses} if losses else {}), arrays)
    return losses


def read_model(path: PathLike) -> tuple[Any, dict[str, Any]]:
    """The model in a file, and the file's header."""
    content, arrays = read_archive(path)
    try:
        return decode(content["model"], arrays), content
    except (KeyError, TypeError) as error:
        raise ValueError(
            f"{path} was saved by a newer mnrbm, with something that this one does not know "
            f"({error}). Upgrade mnrbm."
        ) from error


def save(
    model: Any,
    path: PathLike | IO[bytes],
    *,
    preparation: dict[str, Any] | Dataset | None = None,
) -> None:
    """Save a fitted model as one .npz file, without pickle.

    The file appears whole or not at all, under exactly this name. It keeps the permissions of
    one that it replaces. A symbolic link, a pipe or a device is written through.

    Parameters
    ----------
    model : any fitted model
        A subclass is saved as the class that it extends, with a warning.
    path : str, path or binary stream
        The file to write. As with `numpy.save`, one that exists is replaced.
    preparation : Dataset or dict, optional
        The `Dataset` that the model was trained on, or its `preparation`. It becomes the model's
        `preparation_`, so that `load_dataset(files, like=model)` prepares new files alike.
    """
    stored_class(model)
    check_is_fitted(model)
    if isinstance(preparation, Dataset):
        preparation = preparation.preparation
    if isinstance(preparation, Mapping):
        model.preparation_ = preparation
    elif preparation is not None:
        wrong = f" must be a Dataset or its preparation, not a {name_of(preparation)}."
        raise ArgumentError(Argument("preparation"), wrong)
    _warn_of(write_model(model, path), path)


def load(path: PathLike) -> Any:
    """Load the model that `save` wrote, or a checkpoint's model as far as it has come.

    Parameters
    ----------
    path : str or path
        The file. Whatever `save` warned that it could not keep is warned of again.

    Raises
    ------
    ValueError
        If the file is cut short, altered, foreign or from a newer release. It says which.
    """
    model, header = read_model(path)
    _warn_of(header.get("losses", []), path)
    return model


def _warn_of(losses: list[str], path: PathLike | IO[bytes]) -> None:
    for loss in losses:
        warnings.warn(f"{path}: {loss}", stacklevel=3)
