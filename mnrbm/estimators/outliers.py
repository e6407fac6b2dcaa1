"""Find improbable rows, and the cells that make them so, as a scikit-learn outlier detector."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from mnrbm.energy import Array
from mnrbm.engine.resampling import spaced_rows
from mnrbm.estimators import table
from mnrbm.estimators.base import Epoch
from mnrbm.estimators.checks import check_number
from mnrbm.estimators.frames import in_order, input_names
from mnrbm.estimators.one_layer import TableLayer
from mnrbm.estimators.selection import select_rows
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.registry import register
from mnrbm.units.surprise import free_energy_of

NEW_CATEGORY = 10.0  # nats: as if one row in 22,000 had it


@register
class RBMOutlierDetector(OutlierMixin, TableLayer):
    """Score rows by an RBM's free energy, and say which of their cells are to blame.

    Parameters
    ----------
    rbm : MixedNormRBM, optional
        The template of the machine. By default it has 500 units, no penalty and no persistent
        chains. A template that leaves `visible` at its default gets "auto".
    contamination : float
        The share of the training rows that count as outliers, above 0 and up to 0.5.
    random_state : int or RandomState, optional
        The seed of training, in the place of the template's.

    Attributes
    ----------
    rbm_ : MixedNormRBM
        The fitted machine.
    offset_ : float
        The score below which a row is an outlier.
    """

    def __init__(
        self, rbm: Any = None, *, contamination: float = 0.1, random_state: Any = None
    ) -> None:
        self.rbm, self.contamination, self.random_state = rbm, contamination, random_state

    def _epochs(
        self, X: Any, y: Any, validation_data: Any, sample_weight: Any = None
    ) -> Iterator[Epoch]:
        check_number("contamination", self.contamination, 0)
        if not 0 < self.contamination <= 0.5:
            wanted = f" must be above 0 and at most 0.5, not {self.contamination}."
            raise ArgumentError(Argument("contamination"), wanted)
        return super()._epochs(X, y, validation_data, sample_weight)

    def _conclude(self, X: Any, sample_weight: Any) -> None:
        X, _, weights = select_rows(X, None, sample_weight, batch_size=1)
        with warnings.catch_warnings(action="ignore"):  # the fit has given them
            oddness = -self.score_samples(X)
        oddness = oddness if weights is None else oddness[spaced_rows(weights)]
        self.offset_ = -float(np.quantile(oddness, 1 - self.contamination, method="inverted_cdf"))

    def score_samples(self, X: Any) -> Array:
        """Minus each row's free energy: its log-probability up to a constant. Lower is odder.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            A missing cell stands at its best guess.
        """
        check_is_fitted(self)
        theta, units = self.rbm_.parameters(), self.rbm_.units()
        energy = self.apply(lambda x: free_energy_of(x, theta, units), X, len(theta.hidden_bias))
        return -energy - self._novelty(X).sum(axis=1)

    def decision_function(self, X: Any) -> Array:
        """`score_samples` less `offset_`, so that an outlier is negative.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            As for `score_samples`.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """-1 for an outlier, and 1 for any other row.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            As for `score_samples`.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def blame(self, X: Any) -> Any:
        """Each cell's surprise given the rest of its row, in nats. A row's largest is the culprit.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            A missing cell gets 0. A frame gives a frame.
        """
        check_is_fitted(self)
        surprise = np.nan_to_num(-self.rbm_.cell_scores(self._ordered(X))) + self._novelty(X)
        if hasattr(X, "iloc"):
            return pd.DataFrame(surprise, X.index, input_names(self) or X.columns)
        return surprise

    def _ordered(self, X: Any) -> Any:
        is_checked = hasattr(self, "feature_names_in_")
        return table.as_table(X if is_checked else in_order(X, input_names(self), "X"))

    def _novelty(self, X: Any) -> Array:
        """The surprise of each cell that holds a category which training never saw."""
        X = self._ordered(X)
        surprise = np.zeros(X.shape)
        for i, (cells, column) in enumerate(
            zip(table.columns_of(X), getattr(self, "columns_", ()), strict=False)
        ):
            if column["levels"] and (is_new := table.level_codes(cells, column)[1]).any():
                far = (
                    pd.to_numeric(np.asarray(cells)[is_new], errors="coerce")
                    - (column["center"] or 0)
                ) / (column["scale"] or np.nan)
                surprise[is_new, i] = NEW_CATEGORY + np.nan_to_num(np.square(far, dtype=float) / 2)
        return surprise
