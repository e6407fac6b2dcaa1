"""What the two classifiers share: labels, unlabelled rows, and predictions."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from mnrbm.energy import Array
from mnrbm.estimators.dbn import StackEstimator
from mnrbm.estimators.measures import class_metrics
from mnrbm.fitting.loop import Callback, TrainingData
from mnrbm.inputs.selection import Selection, check_weights


class Classifier(ClassifierMixin, StackEstimator):
    """A subclass supplies `_log_probabilities`, and phases that learn from any unlabelled rows."""

    _log_probabilities: Any

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        unlabelled: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        validation_data: Any = None,
        callback: Callback | None = None,
    ) -> Self:
        """Train from a fresh start, or under `warm_start` carry on.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The labelled rows.
        y : array of shape (n_rows,)
            Their labels.
        sample_weight : array of shape (n_rows,), optional
            How often an epoch is expected to see each of them. A row of weight 0 is left out.
        unlabelled : array, data frame or sparse matrix, optional
            More rows, for all of training that needs no labels. Each has a weight of 1.
        X_val, y_val : array, optional
            Rows that are measured after each epoch, for `history_`, and never trained on.
        validation_data : tuple (X, y), optional
            The same, as one argument.
        callback : function, optional
            Called as `callback(model)` after each epoch. Returning `True` stops the fit.
        """
        data = TrainingData(X, y, sample_weight, validation_data, unlabelled)
        return self._fit(data, X_val, y_val, callback)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data.
        """
        return self._log_probabilities(X)

    def predict_proba(self, X: Any) -> Array:
        """Each row's probability of each of `classes_`.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data.
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Array:
        """Each row's likeliest label.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data.
        """
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def metrics(self, X: Any, y: Any = None) -> dict[str, Any]:
        """The fraction of rows that are right, in all and for each true label."""
        return class_metrics(self.predict(X), y, self.classes_)

    def _labelled_sets(
        self, data: TrainingData, first: Any
    ) -> tuple[Selection, Selection, Selection | None]:
        """The labelled rows, all the rows, and any validation rows. A label becomes its place."""
        train, every = self._select_both(data, first)
        if not hasattr(self, "classes_"):
            self.classes_: Array = np.unique(data.y)
        train = train._replace(y=self._places(train.y))
        if len(np.unique(train.y)) < 2:
            raise ValueError("y holds only one class. A classifier needs examples of two or more.")
        watched = self._validation_set(data, lambda y: self._places(as_labels(y)))
        return train, every, watched

    def _places(self, y: Array) -> Array:
        """Each label's place in `classes_`."""
        if unknown := set(y.tolist()) - set(self.classes_.tolist()):
            raise ValueError(f"The labels {sorted(unknown)} are not among the training labels.")
        return np.searchsorted(self.classes_, y)


def as_labels(y: Any) -> Array:
    y = column_or_1d(y, warn=True)
    if (holes := np.flatnonzero(pd.isna(y))).size:
        raise ValueError(f"Input y contains NaN: row {holes[0]} has no label. Leave it out.")
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    return y


def label_shares(y: Array, sample_weight: Any, classes: Array) -> Array:
    """The labels' class proportions. `class_weight` has no say: it makes no class commoner."""
    weights = check_weights(sample_weight, len(y))
    totals = np.array([weights[y == label].sum() for label in classes])
    return totals / totals.sum()
