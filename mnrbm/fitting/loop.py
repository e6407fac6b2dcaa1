"""The one loop of training. A model gives its phases, and the loop runs their epochs.

It keeps the history, draws the progress bars, calls back, stops early, and holds whatever a
checkpoint needs in order to carry on.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mnrbm.io.progress import progress_bar
from mnrbm.registry import register

Attributes = dict[str, Any]  # fitted attributes by name, such as "history_"
Record = dict[str, Any]  # an entry of `history_`
Callback = Callable[[Any], Any]


class TrainingData(NamedTuple):
    """The arguments of `fit`, as the user gave them."""

    X: Any
    y: Any = None
    sample_weight: Any = None
    validation: Any = None  # rows, or a tuple of rows and their labels
    unlabelled: Any = None

    @property
    def X_val(self) -> Any:
        return self.validation[0] if isinstance(self.validation, tuple) else self.validation


@register
@dataclass
class Progress:
    """Where a model's training stands. Its `history_` tells which epochs have been run."""

    seed: int
    warm_from: int = 0  # the length of the history when the latest warm start began
    optimiser: Any = None  # what one epoch hands to the next, such as velocities and chains
    is_finished: bool = False


class Stopping(NamedTuple):
    """When a phase ends early, and which of its epochs the model keeps."""

    epochs_since_best: Callable[[list[Record]], int] = lambda records: 0
    patience: float = math.inf
    baseline: Sequence[Record] = ()  # figures that an epoch must beat, such as those of its start
    least_loss: float = -math.inf


class Phase(NamedTuple):
    """Some epochs of one kind, which train the model `owner`: the whole, or one of its layers."""

    owner: Any
    position: Record  # its name and any layer, as `history_` gives them
    n_epochs: int
    # From the epochs done and the optimiser's state, to one more epoch's figures and the new state.
    train: Callable[[int, Any], tuple[Record, Any]]
    is_last: bool = True  # of its owner's phases, and so the one that a warm start runs again
    stopping: Stopping = Stopping()
    keep: Callable[[Any], None] | None = None  # takes on the optimiser's state after a best epoch
    listeners: tuple[Callable[[Record], Any], ...] = ()  # each is told of every epoch

    def then(self, listener: Callable[[Record], Any]) -> "Phase":
        return self._replace(listeners=(*self.listeners, listener))

    def holds(self, record: Record) -> bool:
        return self.position.items() <= record.items()


class Epoch(NamedTuple):
    """What the loop yields, once the model shows that epoch's result."""

    phase: Phase
    n_done: int
    record: Record


def epochs(model: Any, data: TrainingData) -> Iterator[Epoch]:
    """Run the epochs that the model's history lacks, and yield after each."""
    for phase in model._phases(data):
        for epoch in epochs_of(phase):
            if model.history_ is not phase.owner.history_:
                model.history_.append(epoch.record)
            yield epoch


def epochs_of(phase: Phase) -> Iterator[Epoch]:
    """The same for one phase."""
    progress, history, stopping = phase.owner._progress_, phase.owner.history_, phase.stopping
    records = [*stopping.baseline, *history[progress.warm_from :]]
    n_done = sum(map(phase.holds, records if phase.is_last else history))
    while n_done < phase.n_epochs and not _has_converged(phase, records):
        records.append(record := one_epoch(phase, n_done))
        n_done += 1
        if phase.keep and stopping.epochs_since_best(records) == 0:
            phase.keep(progress.optimiser)
        for listener in phase.listeners:
            listener(record)
        yield Epoch(phase, n_done, record)
    if phase.is_last:  # a finished model needs no optimiser, and is half the size without one
        progress.optimiser, progress.is_finished = None, True


def one_epoch(phase: Phase, n_done: int) -> Record:
    """Run the epoch that follows so many, and enter it in its owner's history."""
    progress = phase.owner._progress_
    figures, progress.optimiser = phase.train(n_done, progress.optimiser)
    phase.owner.history_.append(record := phase.position | {"epoch": n_done + 1} | figures)
    return record


def _has_converged(phase: Phase, records: list[Record]) -> bool:
    stopping, last = phase.stopping, records[-1] if records else {}
    is_low = phase.holds(last) and last.get("loss", math.inf) <= stopping.least_loss
    return is_low or stopping.epochs_since_best(records) >= stopping.patience


def train(model: Any, state: Attributes, data: TrainingData, callback: Callback | None) -> None:
    """Give the model a state, and run the epochs that are left unless the callback stops them."""
    with undone_on_failure(model):
        restore(model, state)
        run = _with_bars(epochs(model, data)) if model.verbose else epochs(model, data)
        epoch = next(run, None)
    while epoch is not None:
        answer = callback(model) if callback else None
        if isinstance(answer, bool | np.bool_) and answer:
            break
        epoch = next(run, None)
    model._conclude(data)


def fitted_state(model: Any) -> Attributes:
    """The attributes that training has set: all that a saved model or a checkpoint needs."""
    return {name: value for name, value in vars(model).items() if name.endswith("_")}


def restore(model: Any, state: Attributes) -> None:
    """Make the model forget any fit, and take on what `fitted_state` gave."""
    for name in fitted_state(model):
        delattr(model, name)
    vars(model).update(state)


def fresh_state(seed: int) -> Attributes:
    """The state of a model that has run no epoch."""
    return {"_progress_": Progress(seed), "_settings_": {}, "history_": []}


@contextmanager
def undone_on_failure(model: Any) -> Iterator[None]:
    before = fitted_state(model)
    try:
        yield
    except BaseException:
        restore(model, before)
        raise


def with_bar(items: Iterable[Any], is_shown: bool, title: str, unit: str) -> Iterable[Any]:
    """The items, with a progress bar if asked."""
    return progress_bar(items, title, unit=unit, leave=False) if is_shown else items


def _with_bars(run: Iterator[Epoch]) -> Iterator[Epoch]:
    """Pass the epochs on, and draw a bar for each phase."""
    bar: Any = None
    shown = None
    try:
        for phase, n_done, record in run:
            if phase is not shown:
                if bar is not None:
                    bar.close()
                title, shown = " layer ".join(map(str, phase.position.values())), phase
                bar = progress_bar(desc=title, total=phase.n_epochs, initial=n_done, unit="epoch")
            figures = {key: record[key] for key in record if key not in ("epoch", *phase.position)}
            bar.set_postfix(figures, refresh=False)
            bar.update(n_done - bar.n)
            yield Epoch(phase, n_done, record)
    finally:
        if bar is not None:
            bar.close()
