"""Fill a table's missing cells, as a scikit-learn transformer."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mnrbm.energy import Array
from mnrbm.engine.batches import from_unit
from mnrbm.estimators import table
from mnrbm.estimators.checks import check_number
from mnrbm.estimators.frames import input_names, places
from mnrbm.estimators.one_layer import TableLayer
from mnrbm.markov_chains import complete
from mnrbm.registry import register
from mnrbm.units.missing import settle


@register
class RBMImputer(OneToOneFeatureMixin, TransformerMixin, TableLayer):
    """Learn a table with holes, and fill each missing cell from the rest of its row.

    Parameters
    ----------
    rbm : MixedNormRBM, optional
        The template of the machine. By default it has 500 units, no penalty and no persistent
        chains. A template that leaves `visible` at its default gets "auto".
    random_state : int or RandomState, optional
        The seed of training, in the place of the template's.

    Attributes
    ----------
    rbm_ : MixedNormRBM
        The fitted machine.
    """

    def __init__(self, rbm: Any = None, *, random_state: Any = None) -> None:
        self.rbm, self.random_state = rbm, random_state

    def transform(self, X: Any) -> Any:
        """A copy with each missing cell at its best guess: a mean, or the likeliest category.

        Known cells stay as they are, and a frame stays a frame. Nothing is random.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            NaN, None and pandas' NA are missing cells.
        """
        check_is_fitted(self)
        return self._with(X, settle(self.states(X), self.rbm_.parameters(), self.rbm_.units()))

    def draw(
        self, X: Any, n_draws: int = 5, *, n_steps: int = 100, random_state: Any = None
    ) -> list[Any]:
        """Several copies, in which the missing cells are drawn from the model given the known ones.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            As for `transform`.
        n_draws : int
            The number of copies.
        n_steps : int
            The Gibbs steps behind each draw.
        random_state : int, optional
            The seed of the chains.
        """
        check_is_fitted(self)
        check_number("n_draws", n_draws, 1, whole=True)
        check_number("n_steps", n_steps, 1, whole=True)
        x, rng = self.states(X).astype(np.float32), np.random.default_rng(random_state)
        theta, units = self.rbm_.parameters(), self.rbm_.units()
        return [self._with(X, complete(x, theta, rng, units, n_steps)) for _ in range(n_draws)]

    def _with(self, X: Any, means: Array) -> Any:
        if not hasattr(self, "columns_"):
            cells = list(from_unit(means, self.input_range_).T)
        else:
            cells = table.decode(means, self.columns_)
        X = table.as_table(X)
        order = np.arange(len(cells))[places(getattr(X, "columns", None), input_names(self), "X")]
        return table.with_cells(X, np.asarray(pd.isna(X)), [cells[i] for i in np.argsort(order)])
