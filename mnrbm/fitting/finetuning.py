"""An epoch of fine-tuning: what it learns from, in which terms, and how it is measured."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mnrbm.backpropagation import (
    Activation,
    Criterion,
    Network,
    Slope,
    pack,
    sigmoid_units,
    sweep_up,
    unpack,
)
from mnrbm.deep.regularisation import Prepare, cosine_schedule
from mnrbm.energy import Array
from mnrbm.engine.adam import FusedAdam
from mnrbm.engine.backends import Backend
from mnrbm.engine.batches import LayerInput, count_batches
from mnrbm.engine.compiled import fastest
from mnrbm.finetuning import ConjugateGradient, Solver, fine_tune
from mnrbm.fitting.loop import Record
from mnrbm.inputs.selection import Selection
from mnrbm.stacking import Layer
from mnrbm.units.columns import mean_and_spread
from mnrbm.units.conditioning import for_plain_input, for_standard_input, standard_of
from mnrbm.units.kinds import BERNOULLI, Units

SAMPLE_ROWS = 1024
# From the scores of validation rows and their `y`, to each one's loss and the other figures.
Scorer = Callable[[Array, Selection], tuple[Array, Record]]


class Standard(NamedTuple):
    """What is subtracted from each column of the input, and what it is then divided by."""

    mean: Array
    scale: Array

    @classmethod
    def of(cls, rows: LayerInput) -> "Standard":
        return cls(*standard_of(rows.backend.to_numpy(rows.probe(SAMPLE_ROWS))))

    def on(self, backend: Backend) -> "Standard":
        return Standard(*map(backend.asarray, self))

    def scaled(self, x: Array) -> Array:
        return (x - self.mean) / self.scale

    def entered(self, layers: Sequence[Layer]) -> list[Layer]:
        """The layers that answer standardised input as these answer the plain input."""
        return [for_standard_input(layers[0], *self), *layers[1:]]

    def left(self, layers: Sequence[Layer]) -> list[Layer]:
        """Undo `entered`."""
        return [for_plain_input(layers[0], *self), *layers[1:]]


class Task(NamedTuple):
    """What a network is to learn."""

    rows: LayerInput
    targets: Array  # one row for each of those
    criterion: Criterion
    measure: Callable[[Network], Record]  # after each epoch
    standard: Standard | None = None
    prepare: Callable[[Backend, np.random.Generator], Prepare] | None = None  # an epoch of Adam

    def batches(self, batch_size: int, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        order = self.rows.shuffled(rng)
        shuffled = self.rows.backend.asarray(self.targets[order])
        return ((x, shuffled[place]) for place, x in self.rows.batches(order, batch_size))


def activation_of(units: Units) -> Activation:
    """A layer of these units, for back-propagation on a backend."""

    def on_the_host(z: Array, bias: Array, ops: Any) -> tuple[Array, Slope]:
        u = ops.to_numpy(z + bias)
        return ops.asarray(units.respond(u)), lambda delta: delta * ops.asarray(units.slope(u))

    return sigmoid_units if units is BERNOULLI else on_the_host


def tune_epoch(
    task: Task,
    shape: Network,
    optimiser: tuple[Array, Array],
    settings: dict[str, Any],
    n_done: int,
    on_top: bool,
    rng: np.random.Generator,
) -> tuple[Record, tuple[Array, Array]]:
    """An epoch's figures, and the new vector and moments, for a network of this `shape`."""
    vector, moments = optimiser
    backend = fastest(task.rows.backend, task.rows.n_seen * len(vector))
    layers, moments = unpack(backend.asarray(vector), shape.sizes), backend.asarray(moments.copy())
    batches, standard = task.batches(settings["batch_size"], rng), task.standard
    if standard is not None:  # for this epoch alone, so what is stored takes the plain input
        standard = standard.on(backend)
        layers = standard.entered(layers)
        batches = ((standard.scaled(x), targets) for x, targets in batches)
    if settings["solver"] == "cg":
        n_searches = int(settings["n_top_searches" if on_top else "n_line_searches"])
        solver: Solver = ConjugateGradient(n_searches, settings["tol"], settings["first_gain"])
    else:
        dropout = tuple(np.broadcast_to(settings["dropout"], 2).tolist())
        prepare = task.prepare(backend, rng) if task.prepare else None
        steps = _adam_steps(settings, n_done, task.rows.n_seen)
        solver = FusedAdam(moments, steps, dropout, rng, prepare, backend=backend)
    network, n_frozen = Network(layers, shape.activations, backend), on_top * (len(layers) - 1)
    with np.errstate(all="ignore"):  # the caller reports a diverging run, once
        network, loss = fine_tune(network, batches, task.criterion, solver, n_frozen)
        layers = list(network.layers) if standard is None else standard.left(network.layers)
        figures = task.measure(Network(layers, shape.activations, task.rows.backend.unrounded()))
    vector, moments = map(backend.to_numpy, (pack(layers, backend.xp), moments))
    return {"loss": loss} | figures, (vector, moments)


def _adam_steps(settings: dict[str, Any], n_done: int, n_rows: int) -> Iterator[tuple[int, float]]:
    """The number and the learning rate of each step of an epoch."""
    n_batches = count_batches(n_rows, settings["batch_size"])
    is_cosine = settings["learning_rate_schedule"] == "cosine"
    for count in range(n_done * n_batches + 1, (n_done + 1) * n_batches + 1):
        share = cosine_schedule(count / (settings["n_iter"] * n_batches + 1)) if is_cosine else 1
        yield count, float(settings["learning_rate"]) * share


def moved_to(network: Network, backend: Backend) -> Network:
    layers = [(backend.asarray(weights), backend.asarray(bias)) for weights, bias in network.layers]
    return Network(layers, network.activations, backend.unrounded())


def scores_of(network: Network, rows: LayerInput) -> Array:
    """The last layer's output for all rows, as a NumPy array."""
    parts = (sweep_up(rows[chunk], network)[0][-1] for chunk in rows.chunks())
    return np.concatenate([rows.backend.to_numpy(part) for part in parts])


def validation_figures(
    rows: Any, watched: Selection | None, offsets: Array, scorer: Scorer, network: Network
) -> Record:
    """The figures of any validation rows. `offsets` are any linear model's scores of them."""
    if watched is None:
        return {}
    scores = scores_of(network, rows)
    losses, figures = scorer(scores if offsets is None else scores + offsets, watched)
    record = {"validation_loss": float(np.average(losses, weights=watched.weights))} | figures
    if offsets is not None:  # of the gain over the linear model
        spread = mean_and_spread(losses - scorer(offsets, watched)[0], watched.weights)[1]
        record["validation_stderr"] = float(spread / max(1, len(losses) - 1) ** 0.5)
    return record


def epochs_since_best(records: list[Record], by_accuracy: bool) -> int:
    """The rule of early stopping. Of equal epochs the first is best, so a fit at rest ends."""
    merits = [
        (
            record.get("validation_accuracy", 0) * by_accuracy,
            -record["validation_loss"] - record.get("validation_stderr", 0),
        )
        for record in records
        if "validation_loss" in record
    ]
    return len(merits) - 1 - merits.index(max(merits)) if merits else 0
