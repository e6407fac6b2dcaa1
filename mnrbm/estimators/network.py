"""What the classifier and the regressor share: pre-train a stack, add a layer, and tune it all."""

import copy
import math
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from mnrbm.backpropagation import Criterion, Network, linear_units, pack, unpack
from mnrbm.energy import Array
from mnrbm.engine.backends import Backend
from mnrbm.engine.batches import LayerInput, Rows, count_batches
from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.base import layer_sizes
from mnrbm.estimators.dbn import DBN, StackEstimator, layer_templates
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.fitting.defaults import BATCH_SIZES
from mnrbm.fitting.finetuning import (
    SAMPLE_ROWS,
    Scorer,
    Standard,
    Task,
    activation_of,
    epochs_since_best,
    moved_to,
    tune_epoch,
    validation_figures,
)
from mnrbm.fitting.hardware import PRECISIONS, check_memory, training_backend, warn_if_slow
from mnrbm.fitting.linear import LinearModel
from mnrbm.fitting.loop import (
    Phase,
    Record,
    Stopping,
    TrainingData,
    fitted_state,
    fresh_state,
    restore,
)
from mnrbm.fitting.pretraining import WEIGHT_LIMIT
from mnrbm.inputs.arguments import check_choice, check_number, is_auto
from mnrbm.inputs.scaled import spaced
from mnrbm.inputs.selection import Selection, held_at_random
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.stacking import Layer
from mnrbm.units.linear import steepened, with_linear_scores
from mnrbm.units.machine import Machine, pass_up


class Parts(NamedTuple):
    """The rows that fine-tuning learns from, those that it watches, and all the labelled ones."""

    train: Selection
    watched: Selection | None
    whole: Selection


class NetworkEstimator(StackEstimator):
    """The steps of a fit that fine-tunes a stack. A subclass's `_phases` calls them in turn."""

    _owner: ClassVar[str]  # its name, for messages about its arguments
    pretrained: Any
    dbn_: DBN

    def _layers(self) -> list[Any]:
        return self.dbn_._layers() if hasattr(self, "dbn_") else []

    def _hidden_layers(self) -> list[Layer]:
        check_is_fitted(self)
        return list(zip(self.coefs_, self.intercepts_, strict=True))[:-1]

    def _activations(self, x: Array) -> list[Array]:
        return self.dbn_._activations(x)

    def _machine(self) -> Machine:
        return self.dbn_._machine()

    def _sample_means(self, *task: Any, **chain: Any) -> Array:
        return self.dbn_._sample_means(*task, **chain)

    def _codes(self, X: Any, depth: int | None = None) -> Array:
        return self._apply(partial(self._passed_up, depth=depth), X, max(layer_sizes(self)))

    def _passed_up(self, x: Array, depth: int | None = None) -> Array:
        x = extend(x) if (extend := self.dbn_._network_input()) else x
        return pass_up(x, self._hidden_layers()[:depth], self._hidden_units())

    def _scores(self, X: Any, then: Any = np.asarray) -> Array:
        """The output layer's scores for each row, passed through `then`."""
        width = max(*layer_sizes(self), len(self.intercepts_[-1]))

        def scores(x: Array) -> Array:
            found = self._passed_up(x) @ self.coefs_[-1] + self.intercepts_[-1]
            if hasattr(self, "linear_coef_"):
                found += self._linear().features(x) @ self.linear_coef_ + self.linear_intercept_
            return then(found)

        return self._apply(scores, X, width)

    def _is_pretraining(self) -> bool:
        return not hasattr(self, "n_iter_")

    def _check_settings(self) -> None:
        choice, number = (partial(f, owner=self._owner) for f in (check_choice, check_number))
        given, settings = vars(self), self._settings()
        choice("solver", given["solver"], tuple(BATCH_SIZES))
        choice("learning_rate_schedule", given["learning_rate_schedule"], ("cosine", "constant"))
        for name in "early_stopping", "standardize", "linear":
            choice(name, given[name], ("auto", False, True))
        choice("precision", given["precision"], ("auto", *PRECISIONS))
        number("n_iter", settings["n_iter"], 0, whole=True, unless=None)
        for name, low in {"n_top_iter": 0, "batch_size": 1, "n_iter_no_change": 1}.items():
            number(name, settings[name], low, whole=True)
        number("n_line_searches", given["n_line_searches"], 1, whole=True, unless="auto")
        for name in "tol", "learning_rate":
            number(name, given[name], 0)
        number("validation_fraction", settings["validation_fraction"], 0, below=1)
        for rate in given["dropout"] if np.shape(given["dropout"]) == (2,) else [given["dropout"]]:
            number("dropout", rate, 0, below=1)

    def _ours(self, name: str, value: Any = ...) -> Argument:
        return Argument(name, value, self._owner)

    def _given_stack(self) -> DBN | None:
        frozen = isinstance(self.pretrained, FrozenEstimator)
        stack = self.pretrained.estimator if frozen else self.pretrained
        if stack is not None and not (isinstance(stack, DBN) and stack.__sklearn_is_fitted__()):
            raise ValueError(
                "pretrained must be a fitted DBN or DBM. Cross-validation and clone forget a fit, "
                "unless it is wrapped in sklearn.frozen.FrozenEstimator."
            )
        return stack

    def _first_layer(self) -> tuple[MixedNormRBM, Backend]:
        """Check the settings. Gives the RBM that says how rows are read, and where to tune."""
        self._check_settings()
        given, settings = self._given_stack(), self._settings()
        first = layer_templates(settings["hidden_layer_sizes"], self.rbm)[0]
        if given is not None and not hasattr(self, "encoder_"):
            restore(self, given._reading() | fresh_state(self._draw_seed()))
        if given is not None and self.rbm is None:
            first = given.rbms_[0]
        first._check_settings()
        backend = training_backend(first, settings["precision"])
        if settings["solver"] == "cg":  # its searches compare losses that differ in the fifth digit
            backend = backend.unrounded()
        warn_if_slow(backend)
        return first, backend

    def _pretrain(
        self,
        train: Selection,
        every: Selection,
        watched: Selection | None,
        prior: Array,
        classes: Array = None,
    ) -> Generator[Phase, None, Parts]:
        """Pre-train on `every` row. Returns the rows of fine-tuning, with no missing cells.

        Until then the model answers with the scores `prior`. Early stopping holds out an equal
        share of any `classes`.
        """
        settings = self._resolve(brightness=spaced(every.X).states(float).mean())
        needs_rows = settings["early_stopping"] and watched is None
        held = self._hold_out(len(train.y), classes, settings) if needs_rows else None
        if (given := self._given_stack()) is not None:
            self.dbn_ = copy.deepcopy(given)
        elif self._is_pretraining():
            yield from self._stack_phases(every, watched and watched.X, prior, settings)
        train = train._replace(X=self._filled(train.X))
        if held is not None and held.any():
            return Parts(train.part(~held), train.part(held), train)
        return Parts(train, watched and watched._replace(X=self._filled(watched.X)), train)

    def _stack_phases(
        self, train: Selection, held_out: Rows | None, prior: Array, settings: dict[str, Any]
    ) -> Iterator[Phase]:
        sizes = settings["hidden_layer_sizes"]
        check_memory([train.X.shape[1], *np.atleast_1d(sizes)], copies=12)
        stack = DBN(sizes, rbm=self.rbm, random_state=self.random_state)
        fresh = self._reading() | fresh_state(self._progress_.seed)
        restore(stack, fitted_state(self.dbn_) if hasattr(self, "dbn_") else fresh)
        self.dbn_ = stack

        def show(record: Record) -> None:
            stack.history_.append(record)
            blank = np.zeros((layer_sizes(stack)[-1], len(prior)), dtype=np.float32)
            self._show([*stack._hidden_layers(), (blank, prior)])

        return (phase.then(show) for phase in stack._layer_by_layer(train, held_out))

    def _hold_out(self, n_rows: int, classes: Array, settings: dict[str, Any]) -> Array:
        held = held_at_random(
            n_rows, classes, settings["validation_fraction"], self._progress_.seed
        )
        if not (held.any() or is_auto(vars(self)["early_stopping"])):
            raise ArgumentError(
                "Early stopping has no rows to judge by. Raise ",
                self._ours("validation_fraction"),
                f", or with only {n_rows:,} sample{'s' * (n_rows > 1)} give ",
                self._ours("early_stopping", False),
                ".",
            )
        return held

    def _input(self, chosen: Selection, backend: Backend) -> LayerInput:
        rows = LayerInput(chosen.X, backend, (), chosen.weights, self.dbn_._network_input())
        rows.keep_if_worthwhile()
        return rows

    def _standard(self, rows: LayerInput) -> Standard | None:
        return Standard.of(rows) if self._settings_["standardize"] else None

    def _linear(self) -> LinearModel:
        return LinearModel.of(self.encoder_, is_classifier(self))

    def _task(
        self,
        parts: Parts,
        backend: Backend,
        as_targets: Callable[[Array], Array],
        criterion: Criterion,
        scorer: Scorer,
    ) -> Task:
        """The task of rows with labels or targets. It first fits any linear model."""
        (train, watched, whole), targets, offsets = parts, as_targets(parts.train.y), None
        if self._settings_["linear"]:
            linear = self._linear()
            # Held-out rows are scored by a linear model that has not seen them.
            sets = [whole] if whole is train else [whole, train]
            layers = linear.fitted(criterion, *(own._replace(y=as_targets(own.y)) for own in sets))
            self.linear_coef_, self.linear_intercept_ = layers[0]
            targets = np.hstack([targets, linear.scores(train.X, layers[0])])
            offsets = watched and linear.scores(watched.X, layers[-1])
            criterion = with_linear_scores(criterion)
        rows = self._input(train, backend)
        held_out = watched and self._input(watched._replace(weights=None), backend)
        measure = partial(validation_figures, held_out, watched, offsets, scorer)
        return Task(rows, targets, criterion, measure, self._standard(rows))

    def _network(self, layers: Sequence[Layer] = ()) -> Network:
        """The network with these layers: by default its own."""
        layers = layers or list(zip(self.coefs_, self.intercepts_, strict=True))
        return Network(layers, [*map(activation_of, self._hidden_units()), linear_units])

    def _start(self, rows: LayerInput, n_outputs: int) -> Network:
        """The stack under a linear layer, which is random, or beside a linear model is zero."""
        hidden, rng = self.dbn_._network_layers(), random_stream(self._progress_.seed)
        if self._settings_["linear"] and self._settings_["steepens"]:
            hidden[0] = steepened(hidden[0], rows.backend.to_numpy(rows.probe(SAMPLE_ROWS)), rng)
        shape, scale = (len(hidden[-1][1]), n_outputs), 0 if self._settings_["linear"] else 0.1
        top = scale * rng.standard_normal(shape, dtype=np.float32)
        return self._network([*hidden, (top, np.zeros(n_outputs, np.float32))])

    def _fine_tuning(self, task: Task, n_outputs: int) -> Iterator[Phase]:
        """The output layer alone under conjugate gradient, and then all layers."""
        n_batches = count_batches(task.rows.n_seen, self._settings_["batch_size"])
        settings, start = self._resolve(n_batches=n_batches), self._start(task.rows, n_outputs)
        self._settings_["hidden_layer_sizes"] = tuple(start.sizes[1:-1])  # a given stack's too
        if self._is_pretraining():
            self.n_iter_ = 0
            self._show(unpack(pack(start.layers), start.sizes))
        # A warm start must beat where it began, and a network must beat its linear model.
        earlier = self.history_[: self._progress_.warm_from]
        is_warm = any(record["phase"] != "pretrain" for record in earlier)
        start = self._network() if is_warm else start
        has_rival = is_warm or hasattr(self, "linear_coef_")
        baseline = [task.measure(moved_to(start, task.rows.backend))] if has_rival else []
        stopping = Stopping(self._stopping_rule(), settings["n_iter_no_change"], baseline)

        def phase(name: str, n_epochs: int, stopping: Stopping) -> Phase:
            train = partial(self._tune_once, task, settings, name == "top")
            return Phase(self, {"phase": name}, n_epochs, train, name != "top", stopping, keep)

        def keep(optimiser: tuple[Array, Array]) -> None:
            self._show(unpack(optimiser[0], start.sizes))

        is_cg = settings["solver"] == "cg"
        if is_cg and not is_warm:
            yield phase("top", settings["n_top_iter"], stopping)
        least_loss = settings["tol"] if is_cg else -math.inf
        yield phase("finetune", settings["n_iter"], stopping._replace(least_loss=least_loss))

    def _stopping_rule(self) -> Callable[[list[Record]], int]:
        if not self._settings_["early_stopping"]:
            return Stopping().epochs_since_best
        return partial(epochs_since_best, by_accuracy=self._settings_["stops_by_accuracy"])

    def _tune_once(
        self, task: Task, settings: dict[str, Any], on_top: bool, n_done: int, optimiser: Any
    ) -> tuple[Record, Any]:
        network, is_adam = self._network(), settings["solver"] == "adam"
        if optimiser is None:
            vector = pack(network.layers)
            optimiser = vector, np.zeros((2 * is_adam, len(vector)), np.float32)
        rng = random_stream(self._progress_.seed, 2, self.n_iter_)
        figures, optimiser = tune_epoch(task, network, optimiser, settings, n_done, on_top, rng)
        if is_adam and not np.abs(optimiser[0]).max() < WEIGHT_LIMIT:
            rate = self._ours("learning_rate"), f" from {settings['learning_rate']:g}."
            raise ArgumentError("Fine-tuning diverged. Lower ", *rate)
        self.n_iter_ += 1
        return figures, optimiser

    def _show(self, layers: Sequence[Layer]) -> None:
        self.coefs_: list[Array] = [weights for weights, _ in layers]
        self.intercepts_: list[Array] = [bias for _, bias in layers]

    def _conclude(self, data: TrainingData) -> None:
        if self._is_pretraining():
            warnings.warn(
                "The fit was stopped in pre-training, so the model gives every row the same "
                "answer. To stop in fine-tuning alone, test model.history_[-1]['phase'] in the "
                "callback.",
                stacklevel=5,
            )
