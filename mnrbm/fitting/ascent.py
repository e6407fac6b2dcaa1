"""The phases of the deep models, in which Adam follows the updates that their chapters derive."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from mnrbm.deep.labels import Function
from mnrbm.deep.regularisation import cosine_schedule
from mnrbm.energy import Array
from mnrbm.engine.adam import FusedAdam
from mnrbm.engine.ascent import FastSteps, Parts, ascend
from mnrbm.engine.backends import Backend
from mnrbm.engine.batches import LayerInput, count_batches
from mnrbm.engine.randomness import random_stream
from mnrbm.engine.sparse import for_gibbs_steps
from mnrbm.engine.step import penalty_shift
from mnrbm.engine.threads import one_numpy_thread
from mnrbm.fitting.loop import Phase, Record
from mnrbm.fitting.penalties import penalty_of, steering
from mnrbm.fitting.pretraining import PROBE_ROWS, WEIGHT_LIMIT
from mnrbm.inputs.missing import with_unseen
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.training import Settings
from mnrbm.units.kinds import BERNOULLI, Units
from mnrbm.units.machine import Machine
from mnrbm.units.missing import draw_missing

HELD_ROWS = 2 * PROBE_ROWS  # the most validation rows that an epoch is measured on
VARIANCE_RATE = 0.02  # at the peak of the schedule


class Ascent:
    """One epoch: its batches, its arithmetic, and its steps of Adam."""

    def __init__(
        self,
        rows: LayerInput,
        settings: dict[str, Any],
        n_done: int,
        optimiser: Any,
        rng: np.random.Generator,
        backend: Backend,
    ) -> None:
        self.rows, self.settings, self.backend = rows, settings, backend
        self.steps, self.exits, self.share = FastSteps(rng, backend), ExitStack(), 0.0
        optimiser = optimiser or ([], None, 0)
        moments, self.chains, self.count = optimiser
        self.moments = [own.copy() for own in moments]
        self._schedule = self._numbered_rates(n_done)

    def _numbered_rates(self, n_done: int) -> Iterator[tuple[int, float]]:
        n_batches = count_batches(self.rows.n_seen, self.settings["batch_size"])
        for step in range(n_done * n_batches + 1, (n_done + 1) * n_batches + 1):
            self.count += 1
            self.share = cosine_schedule(step / (self.settings["n_iter"] * n_batches + 1))
            yield self.count, self.settings["learning_rate"] * self.share

    def copies(self, arrays: Sequence[Array]) -> list[Array]:
        return [self.backend.copy_of(array) for array in arrays]

    def batches(self, machine: Machine | None = None) -> Iterator[tuple[Array, Array]]:
        """Each batch's row numbers and rows. The `machine` draws any missing cells afresh."""
        order = self.rows.shuffled(rng := self.steps.rng)
        for place, x in self.rows.batches(order, self.settings["batch_size"]):
            if machine is not None and (holes := np.isnan(x).any(axis=1)).any():
                drawn = draw_missing(with_unseen(x[holes], machine), machine, rng)
                x[holes] = drawn[:, : x.shape[1]]
            yield order[place], x

    def fast(self, units: Units) -> Units:
        """The same units, on the backend if they are binary."""
        return self.steps.binary if units is BERNOULLI else units

    def shift(self, rbm: Any) -> Function:
        """What a layer's penalty adds to its activation probabilities."""
        settings = Settings(penalty_of(rbm, self.backend), rbm._strength(), rbm.penalty_rule)
        settings = self.exits.enter_context(steering(rbm, settings, self.backend, "fast"))
        shift = partial(penalty_shift, settings=settings)
        return shift if settings.penalty_strength else np.zeros_like

    def ascend(self, parts: Parts, updates: Parts, decay: float) -> None:
        """One step along these updates, in place."""
        ascend(parts, updates, self.moments, next(self._schedule), decay, self.backend)

    def solver(self, n_parameters: int, decay: float) -> FusedAdam:
        """The same steps as a solver for `fine_tune`, which takes them on one vector."""
        self.moments = self.moments or [np.zeros((2, n_parameters), np.float32)]
        steps, rng = self._schedule, self.steps.rng
        return FusedAdam(self.moments[0], steps, (0, 0), rng, decay=decay, backend=self.backend)

    def adapted(self, units: Units, x: Array, x_tilde: Array) -> Units:
        """The units, after any variances of theirs have learnt from this batch."""
        return units.adapted(x, x_tilde, VARIANCE_RATE * self.share)


def ascent_phase(
    model: Any,
    position: Record,
    settings: dict[str, Any],
    rows: LayerInput,
    learn: Callable[[Ascent], Parts],
    validation: LayerInput | None = None,
    measure: Callable[[Array], Record] = lambda x: {},
) -> Phase:
    """A phase with these settings' `n_iter`, `batch_size` and `learning_rate`.

    `learn` runs one epoch, leaves its result in the model, and returns the arrays that it moved.
    `measure` gives the figures of some visible states.
    """

    def train(n_done: int, optimiser: Any) -> tuple[Record, Any]:
        rows.keep_if_worthwhile()
        rng = random_stream(model._progress_.seed, 3, len(model.history_))
        work = 2 * rows.n_seen * sum(rbm.components_.size for rbm in model.rbms_)
        with for_gibbs_steps(rows.backend, work) as backend, one_numpy_thread():
            ascent = Ascent(rows, settings, n_done, optimiser, rng, backend)
            with ascent.exits, np.errstate(all="ignore"):  # a diverging run is reported below
                parts = learn(ascent)
            if not all(np.abs(array).max() < WEIGHT_LIMIT for own in parts for array in own):
                rate = Argument("learning_rate", owner=type(model).__name__)
                raise ArgumentError("Training diverged. Lower ", rate, ".")
            figures = measure(rows.probe(PROBE_ROWS))
            if validation is not None:
                held_out = measure(validation.probe(HELD_ROWS))
                figures |= {f"validation_{name}": value for name, value in held_out.items()}
        goes_on = n_done + 1 < settings["n_iter"]  # the next phase starts Adam afresh
        return figures, (ascent.moments, ascent.chains, ascent.count) if goes_on else None

    return Phase(model, position, settings["n_iter"], train, is_last="layer" not in position)
