"""A stack under a linear layer, as a scikit-learn regressor."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import assert_all_finite, check_array

from mnrbm.backpropagation import Network
from mnrbm.deep.regression import MODEST_GAIN, squared_error, standardise
from mnrbm.energy import Array
from mnrbm.engine.batches import LayerInput
from mnrbm.estimators.base import Epoch
from mnrbm.estimators.frames import target_names
from mnrbm.estimators.measures import regression_scores
from mnrbm.estimators.network import SOLVER_DEFAULTS, Defaults, NetworkEstimator
from mnrbm.estimators.selection import Selection
from mnrbm.estimators.tuning import Batches, Lesson, Record, scores_of
from mnrbm.registry import register
from mnrbm.units.gaussian import mean_and_spread

# Early stopping ends the fit, so its epochs are many and short.
REGRESSION_DEFAULTS = SOLVER_DEFAULTS | {"cg": SOLVER_DEFAULTS["cg"] | {"n_iter": 100}}


@register
class DBNRegressor(MultiOutputMixin, RegressorMixin, NetworkEstimator):
    """A DBN that is pre-trained without targets, given a linear layer, and fine-tuned with them.

    There may be one target or several. Each is standardised for training, so its units do not
    matter, and predictions come back in those units. The defaults suit tables, and so differ from
    the classifier's: one small layer, and early stopping.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
        The units of each layer, from the input up.
    rbm : MixedNormRBM, or a list with one a layer, optional
        The template of the layers, as for `DBN`. The first also sets the input range, and
        the backend and the device of fine-tuning.
    pretrained : DBN, optional
        A fitted stack to start from. It is copied, not refitted, and its sizes and input range
        hold. Wrap it in scikit-learn's `FrozenEstimator` to let it survive `clone`.
    solver : {"cg", "adam"}
        Conjugate gradient, or Adam with dropout.
    n_iter : int, optional
        Epochs that tune all layers. By default 100 for "cg"; for "adam" 50, or as many as
        make 1,000 steps.
    batch_size : int, optional
        By default 1,000 for "cg" and 128 for "adam". Leftover rows join the last batch.
    n_top_iter : int
        "cg": epochs that first tune the linear layer alone.
    n_line_searches : "auto" or int
        "cg": line searches a batch. "auto" is 3, but 10 on all layers if there is one batch.
        On standardised input it is as many as make 10 an epoch on all layers, and at least 3.
    tol : float
        "cg": stop once an epoch's training loss is this small.
    learning_rate : float
        "adam": the peak step size.
    learning_rate_schedule : {"cosine", "constant"}
        "adam": a short warm-up and then a cosine down to 0, or the peak throughout.
    dropout : float or (float, float)
        "adam": the share of units dropped, in all layers or in (the input, the hidden layers).
    early_stopping : bool
        Keep the epoch with the lowest validation loss, and stop when it has not improved for
        `n_iter_no_change` epochs. This lets `validation_data` choose the model.
    validation_fraction : float
        The share of the rows held out for early stopping if there is no `validation_data`.
        That copies the rows, so give `validation_data` if they are too many for the memory.
    n_iter_no_change : int
        The patience of early stopping.
    standardize : "auto" or bool
        Fine-tune on standardised input, and first give a random start to the layers whose output
        hardly varies. "auto" does unless the input is like the paper's digits, but it keeps every
        layer of a `pretrained` stack, and all layers if `n_iter` is 0.
    precision : {"auto", "float32", "bfloat16"}
        "adam": the type of the matrix products. "auto" is that of the first layer's template.
    random_state : int or RandomState, optional
        The seed of pre-training and fine-tuning.
    verbose : bool
        Show a progress bar for each layer and phase.

    Attributes
    ----------
    target_mean_, target_scale_ : float, or array of shape (n_outputs,)
        Each target's mean and standard deviation in the training rows.
    dbn_ : DBN
        The stack as pre-trained.
    coefs_, intercepts_ : list of array
        Each layer's weights (inputs × outputs) and biases as fine-tuned. The linear layer is last,
        and gives standardised targets.
    n_iter_ : int
        The fine-tuning epochs done, the linear layer's own included.
    history_ : list of dict
        One entry an epoch, through pre-training and fine-tuning.
    """

    defaults = Defaults(
        "DBNRegressor",
        REGRESSION_DEFAULTS,
        MODEST_GAIN,
        lone_batch_searches=10,
        standard_searches=10,
        fresh_spread=0.5,  # a smoother start than the classifier's, which fits less of the noise
    )
    target_mean_: Any
    target_scale_: Any

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] = (100,),
        *,
        rbm: Any = None,
        pretrained: Any = None,
        solver: str = "cg",
        n_iter: int | None = None,
        batch_size: int | None = None,
        n_top_iter: int = 5,
        n_line_searches: str | int = "auto",
        tol: float = 1e-4,
        learning_rate: float = 0.02,
        learning_rate_schedule: str = "cosine",
        dropout: Any = (0.0, 0.1),
        early_stopping: bool = True,
        validation_fraction: float = 0.2,
        n_iter_no_change: int = 20,
        standardize: str | bool = "auto",
        precision: str = "auto",
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes, self.rbm, self.pretrained = hidden_layer_sizes, rbm, pretrained
        self.solver, self.n_iter, self.batch_size = solver, n_iter, batch_size
        self.n_top_iter, self.n_line_searches, self.tol = n_top_iter, n_line_searches, tol
        self.learning_rate, self.learning_rate_schedule = learning_rate, learning_rate_schedule
        self.dropout, self.early_stopping = dropout, early_stopping
        self.validation_fraction, self.n_iter_no_change = validation_fraction, n_iter_no_change
        self.standardize, self.random_state, self.verbose = standardize, random_state, verbose
        self.precision = precision

    def predict(self, X: Any) -> Array:
        """Each row's expected targets, as float64, in the units and the shape of the training `y`.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data.
        """
        scores = self._scores(X).astype(float).reshape(-1, *np.shape(self.target_mean_))
        return self.target_mean_ + self.target_scale_ * scores

    def metrics(self, X: Any, y: Any = None) -> dict[str, Any]:
        """R² and the root mean squared error, for each target and on average."""
        truth, predicted = (np.reshape(part, (len(y), -1)) for part in (y, self.predict(X)))
        columns = zip(target_names(self), truth.T, predicted.T, strict=True)
        targets = [{"name": name} | regression_scores(*pair) for name, *pair in columns]
        return regression_scores(truth, predicted) | {"targets": targets}

    def _epochs(
        self, X: Any, y: Any, validation_data: Any, sample_weight: Any = None
    ) -> Iterator[Epoch]:
        first, backend = self._first_layer()
        train = self._select(X, first, sample_weight, self._checked_y(X, y, _as_numbers))
        train = train._replace(y=self._targets(train.y, train.weights))
        watched = self._validation_set(validation_data, lambda y: self._targets(_as_numbers(y)))
        prior = np.zeros(train.y.shape[1], dtype=np.float32)
        train, watched = yield from self._pretrain(train, train, watched, prior)

        rows = self._input(train, backend)
        lesson = Lesson(
            rows,
            partial(self._batches, rows, train.y),
            squared_error,
            partial(_measure, rows, watched),
            partial(self._epochs_since_best, merit=_merit),
            self._standard(rows),
        )
        yield from self._fine_tune(lesson, *self._under_an_output(len(prior), lesson))

    def _targets(self, y: Array, weights: Array = None) -> Array:
        """The standardised targets, one column each. The first to arrive fix the standard."""
        assert_all_finite(y, input_name="y")
        if not hasattr(self, "target_mean_"):
            self.target_mean_, self.target_scale_ = mean_and_spread(y, weights)
        y, n_outputs = y.reshape(len(y), -1), np.size(self.target_mean_)
        if y.shape[1] != n_outputs:
            raise ValueError(
                f"The validation rows have {y.shape[1]} targets each, but the training rows have "
                f"{n_outputs}."
            )
        return standardise(y, self.target_mean_, self.target_scale_)

    def _batches(self, rows: LayerInput, targets: Array, rng: np.random.Generator) -> Batches:
        order = rows.shuffled(rng)
        shuffled, size = rows.backend.asarray(targets[order]), self._setting("batch_size")
        return ((x, shuffled[place]) for place, x in rows.batches(order, size))


def _as_numbers(y: Any) -> Array:
    return check_array(y, ensure_2d=False, dtype=float, ensure_all_finite=False, input_name="y")


def _measure(rows: LayerInput, watched: Selection | None, network: Network) -> Record:
    """The figures of validation rows, for `history_`."""
    if watched is None:
        return {}
    scores, (_, targets, weights) = scores_of(network, rows.alike(watched.X)), watched
    losses = np.square(scores - targets).sum(axis=1) / 2
    record = {"validation_loss": float(np.average(losses, weights=weights))}
    if len(targets) > 1:  # one row has no variance to explain
        record["validation_r2"] = float(r2_score(targets, scores, sample_weight=weights))
    return record


def _merit(record: Record) -> Any:
    # Of equal epochs the first is best, so a fit that has come to rest runs out of patience.
    return -record["validation_loss"], record["phase"] == "top", -record["epoch"]
