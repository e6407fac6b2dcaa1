"""A stack under a linear layer, as a scikit-learn regressor."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import assert_all_finite, check_array

from mnrbm.energy import Array
from mnrbm.estimators.measures import regression_scores
from mnrbm.estimators.network import NetworkEstimator
from mnrbm.fitting.loop import Phase, Record, TrainingData
from mnrbm.inputs.frames import target_names
from mnrbm.inputs.selection import Selection
from mnrbm.registry import register
from mnrbm.units.columns import mean_and_spread
from mnrbm.units.regression import squared_error, standardise


@register
class DBNRegressor(MultiOutputMixin, RegressorMixin, NetworkEstimator):
    """A DBN that is pre-trained without targets, given a linear layer, and fine-tuned with them.

    There may be one target or several. Each is standardised for training, so its units do not
    matter, and predictions come back in those units. By default it has one small layer and stops
    early, even on pixels.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
        The units of each layer, from the input up.
    n_iter : int, optional
        Epochs that tune all layers. By default 100 for "cg"; for "adam" 50, or as many as
        make 1,000 steps.
    n_line_searches : "auto" or int
        "cg": line searches a batch. "auto" is 3, but 10 on all layers if there is one batch.
        On standardised input it is as many as make 10 an epoch on all layers, and at least 3.
    early_stopping : "auto" or bool
        Keep the epoch with the lowest validation loss, and stop when it has not improved for
        `n_iter_no_change` epochs. "auto" does, if there are rows enough to hold some out.
    validation_fraction : float
        The fraction of the rows held out for early stopping if there is no `validation_data`.
        That copies the rows, so give `validation_data` if they are too many for the memory.
    rbm, pretrained, random_state, warm_start, verbose : optional
        As for `DBNClassifier`.
    solver, batch_size, n_top_iter, tol, learning_rate, learning_rate_schedule, dropout : optional
        As for `DBNClassifier`, with the linear layer in the place of the softmax layer.
    n_iter_no_change, standardize, linear, precision : optional
        As for `DBNClassifier`.

    Attributes
    ----------
    target_mean_, target_scale_ : float, or array of shape (n_outputs,)
        Each target's mean and standard deviation in the training rows.
    dbn_ : DBN
        The stack as pre-trained.
    coefs_, intercepts_ : list of array
        Each layer's weights (inputs × outputs) and biases as fine-tuned. The linear layer is last,
        and gives standardised targets.
    linear_coef_, linear_intercept_ : array
        Those of any linear model, whose scores are added to the network's. It reads the first
        layer's visible units, and then each transformed column on its own scale again.
    data_kind_ : {"pixels", "binary", "counts", "table"}
        What the training rows were taken for.
    n_iter_ : int
        The fine-tuning epochs done, the linear layer's own included.
    history_ : list of dict
        One entry an epoch, through pre-training and fine-tuning.
    """

    _owner = "DBNRegressor"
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
        early_stopping: str | bool = "auto",
        validation_fraction: float = 0.2,
        n_iter_no_change: int = 20,
        standardize: str | bool = "auto",
        linear: str | bool = "auto",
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

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        first, backend = self._first_layer()
        y = self._checked_y(data.X, data.y, _as_numbers)
        train = self._select(data.X, first, data.sample_weight, y)
        train = train._replace(y=self._targets(train.y, train.weights))
        watched = self._validation_set(data, lambda y: self._targets(_as_numbers(y)))
        prior = np.zeros(train.y.shape[1], dtype=np.float32)
        parts = yield from self._pretrain(train, train, watched, prior)
        task = self._task(parts, backend, np.asarray, squared_error, _target_figures)
        yield from self._fine_tuning(task, len(prior))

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


def _as_numbers(y: Any) -> Array:
    return check_array(y, ensure_2d=False, dtype=float, ensure_all_finite=False, input_name="y")


def _target_figures(scores: Array, watched: Selection) -> tuple[Array, Record]:
    losses, weights = np.square(scores - watched.y).sum(axis=1) / 2, watched.weights
    if len(scores) < 2:  # one row has no variance to explain
        return losses, {}
    return losses, {"validation_r2": float(r2_score(watched.y, scores, sample_weight=weights))}
