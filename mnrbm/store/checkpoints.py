"""Fits that carry on from a checkpoint."""

import time
from pathlib import Path
from typing import Any

from sklearn.utils.validation import has_fit_parameter

from mnrbm.fitting.loop import Callback, TrainingData, fitted_state, train
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.store.encoding import stored_class
from mnrbm.store.identity import differences, identity
from mnrbm.store.kinds import Kind, kind_of, occupied
from mnrbm.store.models import read_model, write_model
from mnrbm.store.released.unfinished import carries_on_as_begun
from mnrbm.store.writing import PathLike, is_stream


def other_fit(path: Path, changed: list[str]) -> ValueError:
    """The error for a checkpoint that differs from this fit in these things."""
    listed: list[Any] = [part for name in changed for part in (", ", Argument(name))][1:]
    what: list[Any] = ["data"] if changed == ["data"] else ["settings (", *listed, ")"]
    advice = ". Choose another file, or delete that one to start afresh."
    return ArgumentError(f"{path} is the checkpoint of a fit with other ", *what, advice)


def fit_resumable(
    model: Any,
    X: Any,
    y: Any,
    path: PathLike,
    *,
    sample_weight: Any = None,
    unlabelled: Any = None,
    validation_data: Any = None,
    callback: Callback | None = None,
    interval: float = 0.0,
    force: bool = False,
) -> Any:
    """Fit `model` with a checkpoint after each epoch, carrying on from one that is there.

    However often the fit is broken off, it ends in the very model that `model.fit(X, y)` gives
    on the same machine with the same number of threads. The checkpoint is kept at the end, so
    one more call returns at once, or with a higher `n_iter` trains on. A fit that a callback
    has stopped counts as broken off.

    Parameters
    ----------
    model : any of mnrbm's models
        Its settings say what to train. Any fit that it has is forgotten.
    X, y : array
        As for `fit`. `y` is None for a model without labels.
    path : str or path
        The checkpoint. One of other data or settings is refused, and left as it is.
    sample_weight : array of shape (n_rows,), optional
        As for `fit`. The weights count as part of the data.
    unlabelled : array, optional
        As for `DBNClassifier.fit`. These rows too count as part of the data.
    validation_data : array, or tuple (X, y), optional
        As for `fit`.
    callback : function, optional
        As for `fit`.
    interval : float
        The least number of seconds between checkpoints, for when epochs are very short.
    force : bool
        Start afresh over a file that is not a checkpoint.

    Returns
    -------
    model
        The same object, fitted.
    """
    stored_class(model)
    if unlabelled is not None and not has_fit_parameter(model, "unlabelled"):
        raise ArgumentError(Argument("unlabelled"), f" is no argument of a {type(model).__name__}.")
    path, wanted = Path(path), identity(model, X, y, validation_data, sample_weight, unlabelled)
    if is_stream(path):
        raise ValueError(f"{path}: a checkpoint is read back, so it must be a plain file.")
    fitted, found = {}, kind_of(path)
    if found is Kind.CHECKPOINT:
        stored, header = read_model(path)
        changed = differences(header["checkpoint"], wanted)
        if changed == ["n_iter"] and model._extends(stored):
            stored._reopen()
        elif changed and not carries_on_as_begun(model, header["checkpoint"], wanted, path):
            raise other_fit(path, changed)
        fitted = fitted_state(stored)
    elif found and not force:
        raise occupied(str(path), Kind.CHECKPOINT, found)
    due = 0.0

    def checkpoint(model: Any) -> Any:
        nonlocal due
        answer = callback(model) if callback else None
        if time.monotonic() >= due:
            write_model(model, path, checkpoint=wanted)
            due = time.monotonic() + interval
        return answer

    train(model, fitted, TrainingData(X, y, sample_weight, validation_data, unlabelled), checkpoint)
    write_model(model, path, checkpoint=wanted)
    return model
