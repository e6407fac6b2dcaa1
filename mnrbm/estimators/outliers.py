"""Find improbable rows, and the cells that make them so, as a scikit-learn outlier detector."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import OutlierMixin
from sklearn.frozen import FrozenEstimator

from mnrbm.energy import Array
from mnrbm.engine.resampling import spaced_rows
from mnrbm.estimators.one_layer import TableLayer
from mnrbm.fitting.loop import Phase, TrainingData
from mnrbm.fitting.scores import cell_scores
from mnrbm.fitting.trials import some_states, trial
from mnrbm.inputs.arguments import check_number
from mnrbm.inputs.frames import input_names
from mnrbm.inputs.selection import select_rows
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.io.frames import as_pandas
from mnrbm.registry import register
from mnrbm.units.missing import settle

N_FOLDS, ENOUGH_ROWS = 5, 500  # folds are left out in turn, until so many rows have been


@register
class RBMOutlierDetector(OutlierMixin, TableLayer):
    """Score rows by an RBM's free energy, and say which of their cells are to blame.

    Parameters
    ----------
    rbm : MixedNormRBM, optional
        The template of the machine. By default it has no penalty and no persistent chains. If its
        `n_components` is None, as by default, hidden cells choose 2, 10, 50 or 250 units.
        A template that leaves `visible` at its default gets "table".
    contamination : float
        The fraction of rows like the training rows that count as outliers, above 0 and up to 0.5.
    warm_start : bool
        Let `fit` carry on from the last fit, for as many epochs again.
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
        self,
        rbm: Any = None,
        *,
        contamination: float = 0.1,
        warm_start: bool = False,
        random_state: Any = None,
    ) -> None:
        self.rbm, self.contamination = rbm, contamination
        self.warm_start, self.random_state = warm_start, random_state

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        check_number("contamination", self.contamination, 0)
        if not 0 < self.contamination <= 0.5:
            wanted = f" must be above 0 and at most 0.5, not {self.contamination}."
            raise ArgumentError(Argument("contamination"), wanted)
        return super()._phases(data)

    def _conclude(self, data: TrainingData) -> None:
        X, _, weights = select_rows(data.X, None, data.sample_weight, batch_size=1)
        energies = -self.score_samples(X)
        energies = energies if weights is None else energies[spaced_rows(weights)]
        self.offset_ = -self._threshold(energies)
        if not isinstance(self.rbm, FrozenEstimator):
            self.offset_ -= self._optimism(some_states(self.rbm_, X, weights))

    def _threshold(self, energies: Array) -> float:
        return float(np.quantile(energies, 1 - self.contamination, method="inverted_cdf"))

    def _optimism(self, x: Array) -> float:
        """How much higher new rows need the threshold than those that a machine has learnt.

        It is 0 unless cross-validation shows more false alarms than chance would explain.
        """
        excess: list[float] = []
        for fold in range(N_FOLDS if len(x) >= 2 * N_FOLDS else 0):
            if len(excess) < ENOUGH_ROWS:
                machine = trial(self.rbm_, x[~(held := np.arange(len(x)) % N_FOLDS == fold)])
                energies = machine.free_energy(settle(x, machine))
                excess += (energies[held] - self._threshold(energies[~held])).tolist()
        share, n_rows = self.contamination, max(1, len(excess))
        chance = 1.5 * np.sqrt(share * (1 - share) / n_rows)
        is_clear = np.count_nonzero(np.greater(excess, 0)) / n_rows > share + chance
        seen = 1 - 1 / N_FOLDS  # the fewer rows a machine has, the better it learns each one
        return seen * self._threshold(np.array(excess)) if is_clear else 0.0

    def score_samples(self, X: Any) -> Array:
        """Minus the free energy of each row as it is encoded. Lower is more anomalous.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            A missing cell stands at its best guess.
        """
        X = self._checked(X)
        energies = self._apply(self._machine().free_energy, X, len(self.rbm_.components_))
        return -energies - self.encoder_.surprises(X).sum(axis=1, dtype=energies.dtype)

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
        surprise = np.nan_to_num(-cell_scores(self._checked(X), self.encoder_, self._machine()))
        if hasattr(X := as_pandas(X), "iloc"):
            return pd.DataFrame(surprise, X.index, input_names(self) or X.columns)
        return surprise
