"""A stack under a softmax layer, as a scikit-learn classifier."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from mnrbm.backpropagation import cross_entropy, log_probabilities
from mnrbm.deep.adversarial import with_adversarial_examples
from mnrbm.deep.few_labels import balanced, epochs_since_steady, with_unlabelled_rows
from mnrbm.deep.regularisation import Prepare, smoothed
from mnrbm.energy import Array
from mnrbm.engine.backends import Backend
from mnrbm.engine.batches import LayerInput
from mnrbm.estimators.labelled import Classifier, as_labels, label_shares
from mnrbm.estimators.network import NetworkEstimator
from mnrbm.fitting.diagnostics import ClassProportions
from mnrbm.fitting.finetuning import Task, moved_to
from mnrbm.fitting.loop import Phase, Record, TrainingData
from mnrbm.inputs.arguments import check_choice, check_number, is_set
from mnrbm.inputs.selection import Selection, check_class_weight, weigh_classes
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.registry import register


@register
class DBNClassifier(Classifier, NetworkEstimator):
    """A DBN that is pre-trained without labels, given a softmax layer, and fine-tuned with them.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, optional
        The units of each layer, from the input up. By default 500, 500 and 2,000 for pixels, but
        200 for images of up to 100 pixels. Other data get one layer of 100.
    rbm : MixedNormRBM, or a list with one a layer, optional
        The template of the layers, as for `DBN`. The first also sets the input range, and
        the backend and the device of fine-tuning.
    pretrained : DBN or DBM, optional
        A fitted stack to start from. It is copied, not refitted, and its sizes and input range
        hold. Wrap it in scikit-learn's `FrozenEstimator` to let it survive `clone`.
    solver : {"cg", "adam"}
        Conjugate gradient, as in the paper, or Adam with dropout.
    n_iter : int, optional
        Epochs that tune all layers. By default 15 for "cg", or 100 if other data than pixels stop
        early; for "adam" 50, or as many as make 1,000 steps.
    batch_size : int, optional
        By default 1,000 for "cg" and 128 for "adam". Leftover rows join the last batch.
    n_top_iter : int
        "cg": epochs that first tune the softmax layer alone.
    n_line_searches : "auto" or int
        "cg": line searches a batch. "auto" is 3, but 100 on all layers if there is one batch.
        On standardised input it is as many as make 10 an epoch on all layers, and at least 3.
    tol : float
        "cg": stop once an epoch's training loss is this small.
    learning_rate : float
        "adam": the peak step size.
    learning_rate_schedule : {"cosine", "constant"}
        "adam": a short warm-up and then a cosine down to 0, or the peak throughout.
    dropout : float or (float, float)
        "adam": the fraction of units dropped, in all layers or in (the input, the hidden layers).
    label_smoothing : float
        The fraction of each row's target that is spread evenly over all the classes.
    adversarial : float
        "adam": the Euclidean length of an adversarial perturbation, or 0 for none.
    virtual : bool
        If true, use virtual adversarial training: any row, labelled or not, is perturbed, with the
        network's own prediction as its target. An epoch is then a pass over all rows, beside which
        the labelled ones repeat. If false, half of each batch becomes adversarial examples against
        its labels, which suits rows that all have one.
    balance : bool
        With `virtual`: sharpen the perturbed rows' targets, and rescale them so that each batch
        has the class proportions of the labels. This prevents a collapse when labels are very few,
        provided that the unlabelled rows have the same proportions.
    stop_on_drift : bool
        With `virtual`: keep the last epoch whose predicted class proportions were about as near to
        the labels' as any, and stop `n_iter_no_change` epochs later. It needs no validation labels.
    early_stopping : "auto" or bool
        Keep the epoch with the least validation loss, or for pixels the best accuracy, and stop
        when that has not improved for `n_iter_no_change` epochs. This lets validation rows choose
        the model. "auto" does unless the input is pixels, or `stop_on_drift` is set.
    validation_fraction : float, optional
        The fraction of each class held out for early stopping if no validation rows are given. By
        default 0.1 for pixels, and otherwise 0.2. To hold rows out copies them.
    n_iter_no_change : int
        The patience of early stopping, or of `stop_on_drift`.
    standardize : "auto" or bool
        Fine-tune on standardised input. "auto" does unless the input is dark pixels.
    linear : "auto" or bool
        Fit a ridge-penalised linear model first, and let the network learn what that leaves over.
        "auto" does unless the input is pixels, or there is an adversarial step.
    class_weight : dict or "balanced", optional
        From a label to the factor by which its rows' `sample_weight` is multiplied; 1 for a label
        that is left out. "balanced" gives every class the same total weight.
    precision : {"auto", "float32", "bfloat16"}
        "adam": the type of the matrix products. "auto" is that of the first layer's template.
    random_state : int or RandomState, optional
        The seed of pre-training and fine-tuning.
    warm_start : bool
        Let `fit` fine-tune on from the last fit, for as many epochs again.
    verbose : bool
        Show a progress bar for each layer and phase.

    Attributes
    ----------
    classes_ : array
        The labels, in the order of `predict_proba`'s columns.
    dbn_ : DBN
        The stack as pre-trained.
    coefs_, intercepts_ : list of array
        Each layer's weights (inputs × outputs) and biases as fine-tuned, the softmax layer last.
    linear_coef_, linear_intercept_ : array
        Those of any linear model, whose scores are added to the network's. It reads the first
        layer's visible units, and then each transformed column on its own scale again. Of word
        counts it reads log(1 + count), with each row scaled to length 1.
    data_kind_ : {"pixels", "binary", "counts", "table"}
        What the training rows were taken for.
    n_iter_ : int
        The fine-tuning epochs done, the softmax layer's own included.
    history_ : list of dict
        One entry an epoch, through pre-training and fine-tuning.
    """

    _owner = "DBNClassifier"

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | None = None,
        *,
        rbm: Any = None,
        pretrained: Any = None,
        solver: str = "cg",
        n_iter: int | None = None,
        batch_size: int | None = None,
        n_top_iter: int = 5,
        n_line_searches: str | int = "auto",
        tol: float = 1e-4,
        learning_rate: float = 2e-3,
        learning_rate_schedule: str = "cosine",
        dropout: Any = (0.2, 0.3),
        label_smoothing: float = 0.0,
        adversarial: float = 0.0,
        virtual: bool = True,
        balance: bool = False,
        stop_on_drift: bool = False,
        early_stopping: str | bool = "auto",
        validation_fraction: float | None = None,
        n_iter_no_change: int = 20,
        standardize: str | bool = "auto",
        linear: str | bool = "auto",
        class_weight: Any = None,
        precision: str = "auto",
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes, self.rbm, self.pretrained = hidden_layer_sizes, rbm, pretrained
        self.solver, self.n_iter, self.batch_size = solver, n_iter, batch_size
        self.n_top_iter, self.n_line_searches, self.tol = n_top_iter, n_line_searches, tol
        self.learning_rate, self.learning_rate_schedule = learning_rate, learning_rate_schedule
        self.linear, self.warm_start = linear, warm_start
        self.dropout, self.early_stopping = dropout, early_stopping
        self.validation_fraction, self.n_iter_no_change = validation_fraction, n_iter_no_change
        self.standardize, self.class_weight = standardize, class_weight
        self.random_state, self.verbose = random_state, verbose
        self.precision, self.adversarial = precision, adversarial
        self.label_smoothing = label_smoothing
        self.virtual, self.balance, self.stop_on_drift = virtual, balance, stop_on_drift

    def _log_probabilities(self, X: Any) -> Array:
        return self._scores(X, log_probabilities)

    def _check_settings(self) -> None:
        super()._check_settings()
        ours, owner = self._ours, self._owner
        check_class_weight(self.class_weight)
        check_number("label_smoothing", self.label_smoothing, 0, below=1, owner=owner)
        check_number("adversarial", self.adversarial, 0, owner=owner)
        if self.adversarial and self.solver != "adam":
            raise ArgumentError(ours("adversarial"), " needs ", ours("solver", "adam"), ".")
        for name in "virtual", "balance", "stop_on_drift":
            check_choice(name, getattr(self, name), (False, True), owner=owner)
        for name in "balance", "stop_on_drift":
            if getattr(self, name) and not (self.adversarial and self.virtual):
                needs = ours("adversarial"), " above 0, and ", ours("virtual", True)
                raise ArgumentError(ours(name, True), " needs ", *needs, ".")
        if self.adversarial and is_set(self.linear, True):
            raise ArgumentError(ours("adversarial"), " needs ", ours("linear", False), ".")
        if self.stop_on_drift and is_set(self.early_stopping, True):
            rules = ours("stop_on_drift", True), " or ", ours("early_stopping", True)
            raise ArgumentError("Give one rule for stopping: ", *rules, ".")

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        first, backend = self._first_layer()
        y = self._checked_y(data.X, data.y, as_labels)
        weights = weigh_classes(self.class_weight, y, data.sample_weight)
        train, every, watched = self._labelled_sets(
            data._replace(y=y, sample_weight=weights), first
        )
        counts = np.bincount(train.y, train.weights, len(self.classes_))
        prior = np.log((counts / counts.sum()).clip(min=1e-30), dtype=np.float32)
        parts = yield from self._pretrain(train, every, watched, prior, train.y)

        targets = smoothed(np.eye(len(prior)), float(self.label_smoothing)).astype(np.float32)
        task = self._task(parts, backend, targets.__getitem__, cross_entropy, _class_figures)
        proportions = None
        if self.adversarial and self.virtual:
            pool = self._input(every._replace(X=self._filled(every.X)), backend)
            expected = label_shares(y, data.sample_weight, self.classes_)
            task = self._beside(task, pool, proportions := ClassProportions.of(pool, expected))
        elif self.adversarial:
            attack = partial(with_adversarial_examples, length=float(self.adversarial))
            task = task._replace(prepare=lambda *_: attack)
        yield from self._fine_tuning(task, len(prior))
        if proportions is not None and self.n_iter_:
            cures: list[str | Argument] = [self._ours("balance", True), ", "] * (not self.balance)
            cures += ["a lower ", self._ours("adversarial"), ", or more labels"]
            proportions.warn_if_collapsed(moved_to(self._network(), backend), self.classes_, cures)

    def _stopping_rule(self) -> Callable[[list[Record]], int]:
        return _since_steady if self.stop_on_drift else super()._stopping_rule()

    def _beside(self, task: Task, pool: LayerInput, proportions: ClassProportions) -> Task:
        """The task, with a perturbed batch of the pool beneath each labelled one."""
        rows, standard = copy.copy(task.rows), self._standard(pool)
        weights = np.ones(rows.n_rows) if rows.row_weights is None else rows.row_weights
        rows.row_weights = weights * (pool.n_seen / weights.sum())  # so both epochs are as long

        def perturbing(backend: Backend, rng: np.random.Generator) -> Prepare:
            others = (x for _, x in pool.batches(pool.shuffled(rng), self._settings_["batch_size"]))
            balance = partial(balanced, proportions=backend.asarray(proportions.expected))
            return partial(
                with_unlabelled_rows,
                others=others if standard is None else map(standard.on(backend).scaled, others),
                length=float(self.adversarial),
                uniform=partial(backend.random, rng=rng),
                revise=balance if self.balance else lambda predictions: predictions,
            )

        def measure(network: Any) -> Record:
            return task.measure(network) | proportions.record(network)

        return task._replace(rows=rows, measure=measure, standard=standard, prepare=perturbing)


def _since_steady(history: list[Record]) -> int:
    return epochs_since_steady([record["drift"] for record in history if "drift" in record])


def _class_figures(scores: Array, watched: Selection) -> tuple[Array, Record]:
    accuracy = np.average(scores.argmax(axis=1) == watched.y, weights=watched.weights)
    losses = -log_probabilities(scores)[np.arange(len(scores)), watched.y]
    return losses, {"validation_accuracy": float(accuracy)}
