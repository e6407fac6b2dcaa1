"""Train one run, with a clock and with checkpoints."""

import hashlib
import json
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.base import Model
from mnrbm.experiments.runs import Run
from mnrbm.inputs.selection import hold_out
from mnrbm.io.datasets import Dataset
from mnrbm.store.checkpoints import fit_resumable
from mnrbm.store.identity import identity
from mnrbm.store.released.arguments import without_added
from mnrbm.store.released.unfinished import adopt_checkpoint

CHECKPOINT_INTERVAL = 20.0  # seconds


@dataclass(frozen=True)
class Trained:
    """What the training of a run leaves."""

    model: Any  # the student, if the run has one
    history: list[dict[str, Any]]  # the epochs of every fit, with their seconds
    held_out: Any  # the validation rows and their labels, or None
    checkpoints: list[Path]
    seen: tuple[Any, Any]  # the rows and labels that the estimator learnt from


class Stopwatch:
    """A callback that notes each epoch's seconds in `history_`, where a checkpoint keeps them."""

    def __init__(self) -> None:
        self.cpu, self.wall = time.process_time(), time.perf_counter()

    def lap(self) -> dict[str, float]:
        cpu, wall = time.process_time(), time.perf_counter()
        seconds = {"cpu_seconds": cpu - self.cpu, "wall_seconds": wall - self.wall}
        self.cpu, self.wall = cpu, wall
        return seconds

    def __call__(self, model: Any) -> None:
        model.history_[-1].update(self.lap())


def _checkpoint_name(fit: dict[str, Any]) -> str:
    key = json.dumps(fit, sort_keys=True)
    return f"{hashlib.sha256(key.encode()).hexdigest()[:20]}.checkpoint"


def fit_timed(
    model: Any, X: Any, y: Any, held_out: Any, folder: Path, unlabelled: Any = None
) -> tuple[list[Any], Path | None]:
    """Fit a model, resumably if it is ours. Returns its timed history and its checkpoint."""
    if not isinstance(model, Model):
        stopwatch = Stopwatch()
        model.fit(X, y)
        return [{"phase": "fit"} | stopwatch.lap()], None
    fit = without_added(identity(model, X, y, held_out, None, unlabelled))
    path = folder / _checkpoint_name(fit)
    folder.mkdir(parents=True, exist_ok=True)
    adopt_checkpoint(fit, lambda described: folder / _checkpoint_name(described))
    options: dict[str, Any] = {"callback": Stopwatch(), "interval": CHECKPOINT_INTERVAL}
    options |= {"validation_data": held_out, "unlabelled": unlabelled}
    return fit_resumable(model, X, y, path, **options).history_, path


def _parts(run: Run, y: Any) -> tuple[Any, Any, Any]:
    """The training rows by number: those with labels, those without, and those held out."""
    if run.n_validation >= len(y):
        raise ValueError(
            f"{run.dataset} has {len(y):,} training rows: too few to hold out "
            f"{run.n_validation:,} for validation."
        )
    order = random_stream(0).permutation(len(y))  # one validation split for all seeds
    is_held = hold_out(order, None, lambda size: run.n_validation)
    held, kept = np.flatnonzero(is_held), np.flatnonzero(~is_held)
    if run.n_labels is None:
        return kept, kept[:0], held
    kept, classes = random_stream(run.seed).permutation(kept), np.unique(y)
    drawn = np.concatenate([kept[y[kept] == c][: run.n_labels // len(classes)] for c in classes])
    return drawn, np.setdiff1d(kept, drawn), held


def learning_data(run: Run, data: Dataset) -> tuple[Any, Any, Any]:
    """The rows and labels that the estimator learns from, and its validation data."""
    X, y = data.X_train, data.y_train
    if not run.n_validation and run.n_labels is None:
        return X, y, None
    assert y is not None
    kept, _, held = _parts(run, y)
    return X[kept], y[kept], (X[held], y[held]) if run.n_validation else None


def train(run: Run, data: Dataset, checkpoints: Path) -> Trained:
    """Fit the run's stack, estimator and student, carrying on from checkpoints in that folder."""
    model, (X, y, held_out) = clone(run.estimator), learning_data(run, data)
    history: list[dict[str, Any]] = []
    stack = stack_path = None
    if run.stack is not None:
        model.pretrained = stack = clone(run.stack)
        history, stack_path = fit_timed(stack, data.X_train, None, None, checkpoints)
    unlabelled = data.X_train[_parts(run, data.y_train)[1]] if run.has_unlabelled else None
    is_long = run.n_labels is None or run.has_unlabelled  # validation costs more than a short epoch
    watched = held_out if is_long else None
    own_history, path = fit_timed(model, X, y, watched, checkpoints, unlabelled)
    history, paths = history + own_history, [stack_path, path]
    if run.student is not None:
        images = learning_data(replace(run, n_labels=None), data)[0]
        guesses, model = model.predict(images), clone(run.student)
        model.pretrained = stack
        own_history, path = fit_timed(model, images, guesses, None, checkpoints)
        history += [epoch | {"phase": "student"} for epoch in own_history]
        paths.append(path)
    return Trained(model, history, held_out, [path for path in paths if path], (X, y))
