"""The deep belief network with labels in its top RBM, as a scikit-learn classifier."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mnrbm.backpropagation import cross_entropy, log_probabilities
from mnrbm.deep.labels import (
    SideBySide,
    Steps,
    classify,
    discriminative_gradient,
    given_label,
    labelled_gradient,
)
from mnrbm.deep.wake_sleep import Directed, delta_rules, sleep, untied, wake
from mnrbm.energy import Array, Parameters
from mnrbm.engine.ascent import Parts
from mnrbm.engine.batches import LayerInput, Rows, chunks
from mnrbm.estimators.generation import base_rates, sample_layers
from mnrbm.estimators.joint import JointModel
from mnrbm.estimators.labelled import Classifier, as_labels
from mnrbm.estimators.likelihood import Annealing, Likelihood, belief_bound
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.fitting.ascent import Ascent
from mnrbm.fitting.linear import LinearModel
from mnrbm.fitting.loop import Phase, Record, TrainingData
from mnrbm.fitting.pretraining import PROBE_ROWS
from mnrbm.fitting.scores import widened
from mnrbm.inputs.arguments import check_number
from mnrbm.inputs.selection import Selection
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.registry import register
from mnrbm.stacking import Layer, propagate
from mnrbm.units.categorical import CategoricalUnits, TableUnits
from mnrbm.units.machine import Machine

SHARES = 0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 1.0


@register
class GenerativeClassifier(Classifier, JointModel):
    """A DBN whose top RBM sees the label too, fine-tuned by wake-sleep.

    It classifies by free energy, and `sample` draws rows of any class from it. The top RBM and
    wake-sleep are trained by Adam, in NumPy.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, optional
        The units of each layer, from the input up. By default 500, 500 and 2,000 for large images,
        but fewer if there are under 5,000 rows. Other data get one layer of 100.
    rbm : MixedNormRBM, or a list with one a layer, optional
        The template of the layers, as for `DBN`. Each layer's penalty acts in both phases. Of its
        settings of learning, the top layer heeds `n_iter`, `batch_size` and `weight_decay`.
    n_iter : int, optional
        Epochs of wake-sleep. By default 20, or as many as make 1,000 steps.
    batch_size : int
        The rows of a step of wake-sleep.
    learning_rate : "auto" or float
        Adam's peak step size in wake-sleep. It warms up, and then falls along a cosine.
    n_gibbs_steps : int
        The steps of the top RBM's chains, for each batch.
    discriminative_weight : float
        The top RBM ascends log p(x, y) plus this multiple of log p(y | x). At 0 it is purely
        generative, as Hinton, Osindero and Teh's is.
    linear : "auto" or bool
        Mix its probabilities with those of logistic regression, in the proportion that suits the
        validation rows. If none are given, 15% of the labels are held out. Samples are not
        affected. "auto" does unless there are 5,000 large images.
    random_state : int or RandomState, optional
        The seed of all phases.
    warm_start : bool
        Let `fit` carry on with wake-sleep from the last fit, for as many epochs again.
    verbose : bool
        Show a progress bar for each layer and phase.

    Attributes
    ----------
    classes_ : array
        The labels, in the order of `predict_proba`'s columns.
    label_shares_ : array
        The proportion of each among the training labels.
    rbms_ : list of MixedNormRBM
        The lower layers as pre-trained, and the top one without its label units.
    directed_ : list of tuple
        For each lower layer, its recognition weights and biases, and then its generative ones.
    class_log_odds_ : array
        For each class, the base rates at which `sample` starts the top RBM's chain.
    top_ : tuple
        The top RBM's weights, visible biases and hidden biases. The label's units come last.
    linear_share_, linear_coef_, linear_intercept_ : float, array, array
        The share of any logistic regression in that mixture, and its weights, as for
        `DBNClassifier`.
    history_ : list of dict
        One entry an epoch, through pre-training and wake-sleep.
    """

    _last_phase, _least_layers, _sample_steps = "wake-sleep", 1, 60

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | None = None,
        *,
        rbm: Any = None,
        n_iter: int | None = None,
        batch_size: int = 100,
        learning_rate: float | str = "auto",
        n_gibbs_steps: int = 3,
        discriminative_weight: float = 10.0,
        linear: str | bool = "auto",
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes, self.rbm, self.n_iter = hidden_layer_sizes, rbm, n_iter
        self.batch_size, self.learning_rate = batch_size, learning_rate
        self.n_gibbs_steps, self.random_state = n_gibbs_steps, random_state
        self.discriminative_weight, self.linear = discriminative_weight, linear
        self.warm_start, self.verbose = warm_start, verbose

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "top_")

    def _parts(self) -> tuple[list[Directed], Parameters]:
        """The directed layers and the top RBM, as the book's functions take them."""
        check_is_fitted(self)
        return [Directed(*layer) for layer in self.directed_], Parameters(*self.top_)

    def _hidden_layers(self) -> list[Layer]:
        """The recognition weights, and the top RBM with its label units at their means."""
        layers, top = self._parts()
        W, _, a = given_label(top, self.label_shares_)
        return [*(layer.recognition for layer in layers), (W, a)]

    def _generative_machines(self, y: Array) -> list[Machine]:
        """The machines of the generative weights, for a label whose units are held at `y`."""
        layers, top = self._parts()
        thetas = [*(layer.generative for layer in layers), given_label(top, y.astype(np.float32))]
        pairs = zip(self.rbms_, thetas, strict=True)
        return [rbm._machine()._replace(theta=theta) for rbm, theta in pairs]

    def _log_probabilities(self, X: Any) -> Array:
        width = max(len(bias) for _, bias in self._hidden_layers())
        return self._apply(self._log_mixture, X, width * len(self.classes_))

    def _log_mixture(self, x: Array) -> Array:
        if not hasattr(self, "linear_share_"):
            return self._log_posterior(x)
        features = LinearModel.of(self.encoder_, True).features(x)
        scores = features @ self.linear_coef_ + self.linear_intercept_
        return _mixed(self._log_posterior(x), log_probabilities(scores), self.linear_share_)

    def _log_posterior(self, x: Array) -> Array:
        code = propagate(x, self._hidden_layers()[:-1])
        return classify(code, self._parts()[1], Steps(np.random.default_rng(0)))[0]

    def _reconstruct(self, x: Array) -> Array:
        h = self._activations(x)[-1]
        for machine in reversed(self._generative_machines(self.label_shares_)):
            h = machine.down(h)
        return h

    def _sample_means(
        self,
        n_samples: int,
        start: Array,
        rng: np.random.Generator,
        label: Any = None,
        **chain: Any,
    ) -> Array:
        if label is None:
            label = rng.choice(self.classes_, n_samples, p=self.label_shares_)
        if np.shape(label) not in ((), (n_samples,)):
            raise ArgumentError(Argument("label"), f" must be one label, or {n_samples} of them.")
        places = self._places(np.broadcast_to(label, n_samples))
        if chain["n_temperatures"] is not None:
            fault = "A label holds each chain to one class. Leave out "
            raise ArgumentError(fault, Argument("n_temperatures"), ".")
        machines = self._generative_machines(np.eye(len(self.classes_))[places])
        if start is None:
            codes = base_rates(machines[-1], self.class_log_odds_[places])
        else:
            codes = propagate(start, self._hidden_layers()[:-1])
        return sample_layers(machines, self.rbms_[-1], n_samples, start, rng, means=codes, **chain)

    def _likelihood(self, X: Any, annealing: Annealing) -> Likelihood:
        (layers, top), n_classes = self._parts(), len(self.classes_)
        labels, base = TableUnits(["categorical"], [n_classes]), np.zeros(n_classes, np.float32)
        machine = widened(self.rbms_[-1]._machine(), top, labels, base)
        return belief_bound(self, X, layers, machine, annealing)

    def _check_settings(self) -> None:
        super()._check_settings()
        owner = type(self).__name__
        check_number("discriminative_weight", self.discriminative_weight, 0, owner=owner)

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        self._check_settings()
        data = data._replace(y=self._checked_y(data.X, data.y, as_labels))
        train, every, watched = self._labelled_sets(data, self._templates()[0])
        counts = np.bincount(train.y, train.weights, len(self.classes_))
        self.label_shares_: Array = counts / counts.sum()
        labels = np.zeros((len(every.X), len(counts)), np.float32)
        self._size_for(every)
        held = self._held_out(train, watched is not None)
        labels[np.arange(len(train.y)), train.y] = ~held  # a held-out row counts as unlabelled
        held_out, (*lower, top) = watched and watched.X, self._prepared_layers(every.X.shape[1])
        for index, rbm in enumerate(lower):
            yield from self._layer_phases(rbm, index, every, held_out)
        note_accuracy = partial(self._note_accuracy, watched)
        yield self._top_phase(top, len(lower), every, labels).then(note_accuracy)
        wake_sleep = partial(self._learn, labels, is_alone=False)
        yield self._joint_phase(every, held_out, wake_sleep).then(note_accuracy)
        if self._settings()["linear"] and (judges := train.part(held) if held.any() else watched):
            self._mix_with_a_linear_model(train, train.part(~held), judges)

    def _mix_with_a_linear_model(self, *sets: Selection) -> None:
        """From all labelled rows, those whose labels the machine saw, and those that judge."""
        whole, seen, judges = (own._replace(X=self._filled(own.X)) for own in sets)
        linear, one_hot = LinearModel.of(self.encoder_, True), np.eye(len(self.classes_))
        tasks = (own._replace(y=one_hot[own.y]) for own in (whole, seen))
        (self.linear_coef_, self.linear_intercept_), blind = linear.fitted(cross_entropy, *tasks)
        truth = np.arange(len(judges.y)), judges.y
        ours = self._posterior_of(judges.X)[truth]
        theirs = log_probabilities(linear.scores(judges.X, blind))[truth]
        self.linear_share_ = max(
            SHARES,
            key=lambda share: np.average(_mixed(ours, theirs, share), weights=judges.weights),
        )

    def _posterior_of(self, rows: Rows) -> Array:
        parts = chunks(len(rows), max(rows.shape[1], len(self.top_[2]) * len(self.classes_)))
        return np.concatenate([self._log_posterior(rows[own].states(np.float32)) for own in parts])

    def _top_phase(self, rbm: MixedNormRBM, index: int, every: Selection, labels: Array) -> Phase:
        rows, _ = self._numpy_input(index, every)
        if not hasattr(self, "top_"):
            self._start_layer(rbm, index, rows)
            W, b, a = rbm.parameters()
            d = np.log(self.label_shares_.clip(min=1e-30), dtype=np.float32)
            self.top_: Any = np.pad(W, [(0, len(d)), (0, 0)]), np.concatenate([b, d]), a
            self.class_log_odds_ = np.array([_base_of(rbm, rows, members) for members in labels.T])
            self.directed_ = [untied(lower.parameters()) for lower in self.rbms_[:-1]]
        learn = partial(self._learn, labels, is_alone=True)
        return self._adam_phase(index, self._adam_settings(rbm, rows), rows, learn)

    def _note_accuracy(self, watched: Selection | None, record: Record) -> None:
        if watched is not None:
            found = self._posterior_of(self._filled(watched.X)).argmax(axis=1)
            record["validation_accuracy"] = float(np.mean(found == watched.y))

    def _learn(self, labels: Array, ascent: Ascent, is_alone: bool) -> Parts:
        """An epoch of wake-sleep, or of the top RBM alone."""
        (layers, top), steps = self._parts(), ascent.steps
        *lower, rbm = rbms = self.rbms_[-1:] if is_alone else self.rbms_
        layers = [Directed(*ascent.copies(own)) for own in layers[: len(lower)]]
        top, label_units = Parameters(*ascent.copies(top)), CategoricalUnits([labels.shape[1]])
        units = [ascent.fast(own._visible_units()) for own in rbms]
        shifts, n_codes = [*map(ascent.shift, rbms)], len(rbm.base_log_odds_)
        for rows, x in ascent.batches(rbms[0]._machine()):
            own = [units[0].given(x), *units[1:]]
            awake, chances = wake(x, layers, steps)
            both, code, y = SideBySide(own[-1], label_units, n_codes), awake[-1], labels[rows]
            update, ascent.chains = labelled_gradient(
                code, y, ascent.chains, top, both, shifts[-1], self.n_gibbs_steps, steps
            )
            if self.discriminative_weight:
                more = discriminative_gradient(code, y * self.discriminative_weight, top, steps)
                update = Parameters(*map(np.add, update, more))
            dream = np.ascontiguousarray(ascent.chains[:, :n_codes])
            asleep, updates = sleep(dream, layers, own[:-1], steps), []
            for d, layer in enumerate(layers):
                states = awake[d : d + 2], asleep[d : d + 2]
                updates.append(delta_rules(layer, *states, own[d], steps, shifts[d](chances[d])))
            ascent.ascend([*layers, top], [*updates, update], rbm._settings_["weight_decay"])
            units[-1] = ascent.adapted(units[-1], awake[-1], asleep[-1])
        self.directed_, self.top_ = layers or self.directed_, top
        rbm._keep(given_label(top, self.label_shares_.astype(np.float32)), units[-1])
        return [*layers, top]


def _mixed(ours: Array, linear: Array, share: float) -> Array:
    """The logarithm of a mixture of two probabilities, from their logarithms."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(ours + np.log1p(-share), linear + np.log(share))


def _base_of(rbm: MixedNormRBM, rows: LayerInput, members: Array) -> Array:
    """The top RBM's base-rate biases for the rows of one class."""
    if not members.any():
        return rbm.base_log_odds_
    own = rows.alike(rows.X[np.flatnonzero(members)[: 4 * PROBE_ROWS]])
    return rbm._visible_units().base_bias(own.mean(), own.n_rows)
