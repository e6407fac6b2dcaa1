"""What the classifier and the regressor share: pre-train a stack, add a layer, and tune it all."""

import copy
import math
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from mnrbm.backpropagation import Network, pack, sigmoid_network, unpack
from mnrbm.deep.adam import cosine_schedule
from mnrbm.energy import Array
from mnrbm.engine.adam import FusedAdam
from mnrbm.engine.backends import Backend, NumpyBackend
from mnrbm.engine.batches import LayerInput, count_batches
from mnrbm.engine.compiled import fastest
from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.base import Epoch
from mnrbm.estimators.checks import check_choice, check_number, is_auto
from mnrbm.estimators.dbn import DBN, StackEstimator, layer_templates
from mnrbm.estimators.hardware import PRECISIONS, check_memory, warn_if_slow
from mnrbm.estimators.input_range import column_extremes, warn_of_other_scale
from mnrbm.estimators.pretraining import WEIGHT_LIMIT
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.estimators.selection import Selection, hold_out, joined, select_rows
from mnrbm.estimators.tuning import Lesson, Record, Standard, is_like_digits
from mnrbm.finetuning import ConjugateGradient, Solver, fine_tune
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.stacking import Layer, propagate

SOLVER_DEFAULTS = {
    "cg": {"n_iter": 15, "batch_size": 1000},
    "adam": {"n_iter": 50, "batch_size": 128},
}
LEAST_ADAM_STEPS = 1000
PAPER_SEARCHES = 3


class Defaults(NamedTuple):
    """The constants in which one kind of network differs from another."""

    owner: str  # its name, for messages about its arguments
    by_solver: dict[str, dict[str, int]]
    first_gain: float  # the share of its loss that a batch's first line search hopes to remove
    lone_batch_searches: int  # what n_line_searches="auto" is on all layers, with one batch
    standard_searches: int  # and on standardised input, how many it shares among the batches
    fresh_spread: float  # of the sums in a layer that starts afresh


class NetworkEstimator(StackEstimator):
    """The steps of a fit that fine-tunes a stack. A subclass's `_epochs` calls them in turn."""

    defaults: ClassVar[Defaults]
    hidden_layer_sizes: Sequence[int]
    pretrained: Any
    solver: str
    n_iter: int | None
    n_top_iter: int
    n_line_searches: str | int
    tol: float
    learning_rate: float
    learning_rate_schedule: str
    dropout: Any
    early_stopping: Any
    validation_fraction: float
    n_iter_no_change: int
    standardize: str | bool
    precision: str

    dbn_: DBN
    motion_: Any  # the vector being tuned and Adam's moments, until the fit ends

    def layers(self) -> list[Any]:
        return self.dbn_.layers() if hasattr(self, "dbn_") else []

    def hidden_layers(self) -> list[Layer]:
        """The weights and the biases of each hidden layer, as fine-tuned."""
        check_is_fitted(self)
        return list(zip(self.coefs_, self.intercepts_, strict=True))[:-1]

    def described_params(self) -> dict[str, Any]:
        stack = getattr(self.pretrained, "estimator", self.pretrained)
        # A given stack's weights matter, and not how it got them.
        weights = stack.hidden_layers() if isinstance(stack, DBN) and stack.layers() else None
        own = {"precision": self.resolved_precision(), "pretrained": weights}
        return super().described_params() | own

    def check_settings(self) -> None:
        """Refuse a setting of fine-tuning that is wrong whatever the data."""
        choice, number = (
            partial(f, owner=self.defaults.owner) for f in (check_choice, check_number)
        )
        choice("solver", self.solver, tuple(SOLVER_DEFAULTS))
        choice("learning_rate_schedule", self.learning_rate_schedule, ("cosine", "constant"))
        choice("early_stopping", self.early_stopping, (False, True))
        choice("standardize", self.standardize, ("auto", False, True))
        choice("precision", self.precision, ("auto", *PRECISIONS))
        for name, low in {
            "n_iter": 0,
            "n_top_iter": 0,
            "batch_size": 1,
            "n_iter_no_change": 1,
        }.items():
            number(name, self._setting(name), low, whole=True)
        if self.n_line_searches != "auto":
            number("n_line_searches", self.n_line_searches, 1, whole=True)
        number("tol", self.tol, 0)
        number("learning_rate", self.learning_rate, 0)
        number("validation_fraction", self.validation_fraction, 0, below=1)
        for rate in self.dropout if np.shape(self.dropout) == (2,) else [self.dropout]:
            number("dropout", rate, 0, below=1)

    def resolved_precision(self) -> str:
        """`precision`, with the first layer's in the place of "auto"."""
        if not is_auto(self.precision):
            return self.precision
        stack = getattr(self.pretrained, "estimator", self.pretrained)
        layers = getattr(stack, "rbms_", None) if self.rbm is None else self.rbm
        first = layers[0] if isinstance(layers, list | tuple) and layers else layers
        return getattr(first, "precision", "float32")

    def _setting(self, name: str) -> Any:
        value = getattr(self, name)
        return self.defaults.by_solver[self.solver].get(name) if value is None else value

    def _ours(self, name: str, value: Any = ...) -> Argument:
        return Argument(name, value, self.defaults.owner)

    def _given_stack(self) -> DBN | None:
        frozen = isinstance(self.pretrained, FrozenEstimator)
        stack = self.pretrained.estimator if frozen else self.pretrained
        if stack is not None and not (isinstance(stack, DBN) and stack.__sklearn_is_fitted__()):
            raise ValueError(
                "pretrained must be a fitted DBN. Cross-validation and clone forget a fit, "
                "unless it is wrapped in sklearn.frozen.FrozenEstimator."
            )
        return stack

    def _scores(self, X: Any, then: Any = np.asarray) -> Array:
        """The output layer's scores for each row, passed through `then`."""
        hidden, weights, bias = self.hidden_layers(), self.coefs_[-1], self.intercepts_[-1]
        width = max(map(len, self.intercepts_))
        return self.apply(lambda x: then(propagate(x, hidden) @ weights + bias), X, width)

    def _first_layer(self) -> tuple[MixedNormRBM, Backend]:
        """Check the settings. Gives the RBM that says how rows are read, and where to tune."""
        self.check_settings()
        given, first = self._given_stack(), layer_templates(self.hidden_layer_sizes, self.rbm)[0]
        if given is not None and not hasattr(self, "seed_"):
            self.set_state(given.input_state())
            self._begin()
        if given is not None and self.rbm is None:
            first = given.rbms_[0]
        first.check_settings()
        backend = first.training_backend(self.resolved_precision())
        if self.solver == "cg":  # its line searches compare losses that differ in the fifth digit
            backend = backend.unrounded()
        warn_if_slow(backend)
        return first, backend

    def _checked_y(self, X: Any, y: Any, as_array: Callable[[Any], Array]) -> Array:
        if y is None:
            owner = self.defaults.owner
            raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
        check_consistent_length(X, y := as_array(y))
        return y

    def _select_both(
        self, X: Any, y: Array, weights: Any, unlabelled: Any, first: Any
    ) -> tuple[Selection, Selection]:
        """The labelled rows and all the rows, checked. All have a say in how they are read."""
        if unlabelled is None:
            return (train := self._select(X, first, weights, y)), train
        train = select_rows(X, y, weights, first.resolved_params()["batch_size"])
        n_labelled, X = len(train.y), joined(train.X, unlabelled)
        if (weights := train.weights) is not None:
            weights = np.concatenate([weights, np.ones(X.shape[0] - n_labelled)])
        X = self._training_rows(X, first, weights, is_part=False)
        for part in X[:n_labelled], X[n_labelled:]:
            if part.shape[0] and self.input_range_ is not None:
                warn_of_other_scale(*column_extremes(part), self.input_range_, part)
        return train._replace(X=X[:n_labelled]), Selection(X, None, weights)

    def _validation_set(
        self, validation_data: Any, as_targets: Callable[[Any], Array]
    ) -> Selection | None:
        if (X := self._validation_rows(validation_data)) is None:
            return None
        if not (isinstance(validation_data, tuple) and len(validation_data) == 2):
            raise ValueError(f"A {self.defaults.owner}'s validation_data must be a tuple (X, y).")
        return Selection(X, self._checked_y(X, validation_data[1], as_targets), None)

    def _pretrain(
        self,
        train: Selection,
        every: Selection,
        watched: Selection | None,
        prior: Array,
        classes: Array = None,
    ) -> Generator[Epoch, None, tuple[Selection, Selection | None]]:
        """Pre-train on `every` row. Returns the rows to tune on and to watch, with no holes.

        Until then the model answers with the scores `prior`. Early stopping holds out an equal
        share of any `classes`.
        """
        needs_rows = self.early_stopping and watched is None
        held = self._hold_out(len(train.y), classes) if needs_rows else None
        if not hasattr(self, "dbn_") and self._standardizes(every):
            self.standardized_ = True  # settled as the fit begins, which then carries on so
        if (given := self._given_stack()) is None:
            yield from self._train_stack(every, watched and watched.X, prior)
        else:
            self.dbn_ = copy.deepcopy(given)
        train = train._replace(X=self.filled(train.X))
        if held is not None:
            return train.part(~held), train.part(held)
        return train, watched and watched._replace(X=self.filled(watched.X))

    def _train_stack(self, train: Selection, held_out: Any, prior: Array) -> Iterator[Epoch]:
        check_memory([train.X.shape[1], *np.atleast_1d(self.hidden_layer_sizes)], copies=12)
        stack = DBN(self.hidden_layer_sizes, rbm=self.rbm, random_state=self.random_state)
        fresh = self.input_state() | {"seed_": self.seed_, "history_": []}
        stack.set_state(self.dbn_.get_state() if hasattr(self, "dbn_") else fresh)
        self.dbn_ = stack
        for epoch in stack.epochs_on(train.X, held_out, train.weights, not self._may_restart()):
            stack.history_.append(epoch.record)
            hidden = stack.hidden_layers()
            blank = np.zeros((len(hidden[-1][1]), len(prior)), dtype=np.float32)
            self._show([*hidden, (blank, prior)])
            yield epoch

    def _hold_out(self, n_rows: int, classes: Array) -> Array:
        rng, labels = (
            random_stream(self.seed_, 1, 0),
            np.zeros(n_rows) if classes is None else classes,
        )
        order = [rng.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels)]
        held = hold_out(np.concatenate(order), labels, lambda n: int(self.validation_fraction * n))
        if not held.any():
            raise ArgumentError(
                "Early stopping has no rows to judge by. Raise ",
                self._ours("validation_fraction"),
                f", or with only {n_rows:,} sample{'s' * (n_rows > 1)} give ",
                self._ours("early_stopping", False),
                ".",
            )
        return held

    def _standardizes(self, train: Selection) -> bool:
        if not is_auto(self.standardize):
            return bool(self.standardize)
        rows = LayerInput(train.X, self.input_range_, NumpyBackend(), row_weights=train.weights)
        return not is_like_digits(rows)

    def _may_restart(self) -> bool:
        """Whether faint layers may be replaced: not in a stack that is given, or never tuned."""
        is_ours = self.pretrained is None and self._setting("n_iter") > 0
        return hasattr(self, "standardized_") and (is_ours or not is_auto(self.standardize))

    def _input(self, chosen: Selection, backend: Backend) -> LayerInput:
        rows = LayerInput(chosen.X, self.input_range_, backend, row_weights=chosen.weights)
        rows.keep_if_worthwhile()
        return rows

    def _standard(self, rows: LayerInput) -> Standard | None:
        return Standard.of(rows) if hasattr(self, "standardized_") else None

    def _under_an_output(self, n_outputs: int, lesson: Lesson) -> tuple[Network, Record]:
        """The stack under a random linear layer, and what `history_` should say of it."""
        hidden, notes = self.dbn_.hidden_layers(), {}
        if lesson.standard is not None and self._may_restart():
            spread, rng = self.defaults.fresh_spread, random_stream(self.seed_, 3, 0)
            hidden, n_kept = lesson.standard.revived(hidden, lesson.rows, spread, rng)
            notes = {"pretrained_layers": n_kept}
        shape = len(hidden[-1][1]), n_outputs
        top = 0.1 * random_stream(self.seed_).standard_normal(shape, dtype=np.float32)
        return sigmoid_network([*hidden, (top, np.zeros(n_outputs, np.float32))]), notes

    def _fine_tune(self, lesson: Lesson, start: Network, notes: Record) -> Iterator[Epoch]:
        """The epochs that are left, of any network that began as `start`."""
        if not hasattr(self, "n_iter_"):
            vector = pack(start.layers)
            moments = np.zeros((2 if self.solver == "adam" else 0, len(vector)), np.float32)
            self.motion_, self.n_iter_ = (vector, moments), 0
            self._show(unpack(vector, start.sizes))
        n_batches = count_batches(lesson.rows.n_seen, self._setting("batch_size"))
        n_top, n_all = (self.n_top_iter if self.solver == "cg" else 0), self._setting("n_iter")
        if self.solver == "adam" and self.n_iter is None:
            n_all = max(n_all, math.ceil(LEAST_ADAM_STEPS / n_batches))

        while self.n_iter_ < n_top + n_all and not self._has_converged(lesson):
            on_top = self.n_iter_ < n_top
            network, loss = self._tune_once(lesson, start, on_top, n_batches, n_all)
            number = self.n_iter_ if on_top else self.n_iter_ - n_top
            record = {"phase": "top" if on_top else "finetune", "epoch": number, "loss": loss}
            record |= notes | lesson.measure(network)
            if lesson.epochs_since_kept([*self.history_, record]) == 0:
                self._show(unpack(self.motion_[0], start.sizes))
            yield Epoch(record, n_top if on_top else n_all)
        self.motion_ = None

    def _tune_once(
        self, lesson: Lesson, start: Network, on_top: bool, n_batches: int, n_all: int
    ) -> tuple[Network, float]:
        (vector, moments), rng = self.motion_, random_stream(self.seed_, 2, self.n_iter_)
        backend = fastest(lesson.rows.backend, lesson.rows.n_seen * len(vector))
        layers, batches = unpack(backend.asarray(vector), start.sizes), lesson.batches(rng)
        moments, standard = backend.asarray(moments.copy()), lesson.standard
        if standard is not None:  # for this epoch alone, so what is stored takes the plain input
            standard = standard.on(backend)
            layers = standard.entered(layers)
            batches = ((standard.scaled(x), targets) for x, targets in batches)
        if self.solver == "cg":
            n_searches = self._line_searches(n_batches, on_top, standard is not None)
            solver: Solver = ConjugateGradient(n_searches, self.tol, self.defaults.first_gain)
        else:
            on_input, on_hidden = np.broadcast_to(self.dropout, 2).tolist()
            prepare = None if lesson.prepare is None else lesson.prepare(backend, rng)
            steps = self._adam_steps(n_batches, n_all)
            solver = FusedAdam(moments, steps, (on_input, on_hidden), rng, prepare, backend=backend)
        network, n_frozen = Network(layers, start.activations, backend), on_top * (len(layers) - 1)
        with np.errstate(all="ignore"):  # a diverging run is reported once, below
            network, loss = fine_tune(network, batches, lesson.criterion, solver, n_frozen)
        if self.solver == "adam":
            self._check_bounded(network.layers)
        layers = list(network.layers) if standard is None else standard.left(network.layers)
        self.motion_ = backend.to_numpy(pack(layers, backend.xp)), backend.to_numpy(moments)
        self.n_iter_ += 1
        return Network(layers, start.activations, lesson.rows.backend.unrounded()), loss

    def _check_bounded(self, layers: Sequence[Layer]) -> None:
        if not all(float(abs(part).max()) < WEIGHT_LIMIT for layer in layers for part in layer):
            rate = self._ours("learning_rate"), f" from {self.learning_rate:g}."
            raise ArgumentError("Fine-tuning diverged. Lower ", *rate)

    def _adam_steps(self, n_batches: int, n_epochs: int) -> Iterator[tuple[int, float]]:
        """The number and the learning rate of each step of this epoch."""
        is_cosine = self.learning_rate_schedule == "cosine"
        for count in range(self.n_iter_ * n_batches + 1, (self.n_iter_ + 1) * n_batches + 1):
            share = cosine_schedule(count / (n_epochs * n_batches + 1)) if is_cosine else 1
            yield count, float(self.learning_rate) * share

    def _line_searches(self, n_batches: int, on_top: bool, is_standard: bool) -> int:
        if not is_auto(self.n_line_searches):
            return int(self.n_line_searches)
        if on_top:
            return PAPER_SEARCHES
        if is_standard:
            return max(PAPER_SEARCHES, math.ceil(self.defaults.standard_searches / n_batches))
        return self.defaults.lone_batch_searches if n_batches == 1 else PAPER_SEARCHES

    def _epochs_since_best(self, history: list[Record], merit: Callable[[Record], Any]) -> int:
        """The rule of early stopping, which wants the `merit` of an epoch as high as possible."""
        scores = [merit(record) for record in history if "validation_loss" in record]
        return scores[::-1].index(max(scores)) if scores and self.early_stopping else 0

    def _has_converged(self, lesson: Lesson) -> bool:
        last = self.history_[-1] if self.history_ else {}
        if self.solver == "cg" and last.get("phase") == "finetune" and last["loss"] <= self.tol:
            return True
        return lesson.epochs_since_kept(self.history_) >= self.n_iter_no_change

    def _show(self, layers: Sequence[Layer]) -> None:
        self.coefs_: list[Array] = [weights for weights, _ in layers]
        self.intercepts_: list[Array] = [bias for _, bias in layers]

    def _conclude(self, X: Any, sample_weight: Any) -> None:
        if not hasattr(self, "n_iter_"):
            warnings.warn(
                "The fit was stopped in pre-training, so the model gives every row the same "
                "answer. To stop in fine-tuning alone, test model.history_[-1]['phase'] in the "
                "callback.",
                stacklevel=4,
            )
