"""Fill a table's missing cells, as a scikit-learn transformer."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import default_rng
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from mnrbm.energy import Array
from mnrbm.engine.batches import chunks, dense
from mnrbm.estimators.one_layer import TableLayer
from mnrbm.fitting.loop import Phase, TrainingData
from mnrbm.fitting.trials import cells_to_hide, misses
from mnrbm.inputs.arguments import check_number
from mnrbm.inputs.frames import as_table, input_names, places
from mnrbm.inputs.table import blanked, with_cells
from mnrbm.io.errors import ArgumentError
from mnrbm.io.limits import check_fits
from mnrbm.registry import register
from mnrbm.units.missing import draw_missing


@register
class RBMImputer(OneToOneFeatureMixin, TransformerMixin, TableLayer):
    """Learn an incomplete table, and fill each missing cell from the rest of its row.

    Parameters
    ----------
    rbm : MixedNormRBM, optional
        The template of the machine. By default it has no penalty and no persistent chains. If its
        `n_components` is None, as by default, hidden cells choose 2, 10, 50 or 250 units.
        A template that leaves `visible` at its default gets "table".
    missing_values : number or str
        What stands for a missing cell, besides NaN. A sparse matrix needs 0, if the entries that
        it leaves out are the missing ones, or else NaN among those that it stores.
    warm_start : bool
        Let `fit` carry on from the last fit, for as many epochs again.
    random_state : int or RandomState, optional
        The seed of training, in the place of the template's.

    Attributes
    ----------
    rbm_ : MixedNormRBM
        The fitted machine.
    """

    def __init__(
        self,
        rbm: Any = None,
        *,
        missing_values: Any = np.nan,
        warm_start: bool = False,
        random_state: Any = None,
    ) -> None:
        self.rbm, self.missing_values = rbm, missing_values
        self.warm_start, self.random_state = warm_start, random_state

    def transform(self, X: Any) -> Any:
        """A copy with each missing cell at its best guess: a mean, or the likeliest category.

        Known cells stay as they are, and each column keeps its type, so a guess in a column of
        integers is rounded. Nothing is random.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            NaN, None, pandas' NA and NaT, and masked entries are missing cells.
        """
        check_is_fitted(self)
        return self._completed(X, self._settled, "guess")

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
        check_fits(8 * n_draws * math.prod(np.shape(X)), f"{n_draws:,} copies of the table")
        machine, rng = self._machine(), default_rng(random_state)

        def drawn(x: Array) -> Array:
            return draw_missing(x.astype(np.float32), machine, rng, n_steps)

        return [self._completed(X, drawn, "drawn") for _ in range(n_draws)]

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error of its guesses at a tenth of the known cells.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            Rows that it was not trained on. The error is that of their visible units, so each
            column counts in its own standard deviations.
        y : None
            Ignored.
        """
        rows, machine = self._rows(self._with_nan(X)), self._machine()

        def errors(x: Array) -> Array:
            return misses(machine, x, cells_to_hide(machine.visible, x))

        found = rows.in_float64(errors, len(self.rbm_.components_))
        return -float(found.sum() / max(1, len(found)))

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        held_out = None if data.X_val is None else self._with_nan(data.X_val)
        return super()._phases(data._replace(X=self._with_nan(data.X), validation=held_out))

    def _with_nan(self, X: Any) -> Any:
        """The table, with NaN for each cell that `missing_values` marks."""
        X, marker = as_table(X), self.missing_values
        if not sparse.issparse(X):
            return X if pd.isna(marker) else blanked(X, _is_marked(X, marker))
        X = sparse.csr_array(X, dtype=float, copy=True)
        X.data[marker == X.data] = np.nan
        if marker == 0:
            return _AbsentIsMissing(X)
        if pd.isna(marker) and not np.isnan(X.data).any():
            raise ArgumentError(
                "This sparse matrix holds no NaN. If the entries that it leaves out are missing, "
                "and not zeros, give",
                missing_values=0,
            )
        return X

    def _completed(self, X: Any, fill: Callable[[Array], Array], form: str) -> Any:
        """A copy of the table. Only its incomplete rows are encoded, a chunk at a time."""
        holed = self._with_nan(X)
        checked = self._checked(holed)
        holed = dense(holed) if sparse.issparse(holed) else holed
        # The known cells come from X itself: through floats, large whole numbers would lose digits.
        unmasked = np.ma.getdata(X) if np.ma.isMaskedArray(X) else X
        given = holed if sparse.issparse(X) else as_table(unmasked)
        mask, names = np.asarray(pd.isna(holed)), getattr(given, "columns", None)
        if not (rows := np.flatnonzero(mask.any(axis=1))).size:
            return given.copy()
        parts = []
        for chunk in chunks(len(rows), self.rbm_.components_.shape[1]):
            some = self.encoder_.encode(_safe_indexing(checked, rows[chunk]))
            x = some.in_float64(fill, len(self.rbm_.components_))
            parts.append(self.encoder_.cells(x, self._visible_units(), form))
        cells = [pd.concat(column, ignore_index=True) for column in zip(*parts, strict=True)]
        return with_cells(given, mask, cells, places(names, input_names(self), "X"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not pd.isna(self.missing_values)
        return tags


def _is_marked(X: Any, marker: Any) -> Array:
    return (X.isin([marker]) if hasattr(X, "iloc") else pd.DataFrame(X).isin([marker])).to_numpy()


class _AbsentIsMissing(sparse.csr_array):
    """A sparse matrix whose rows, once they are made dense, have NaN for what it leaves out."""

    def toarray(self, *arguments: Any, **options: Any) -> Array:
        rows = super().toarray(*arguments, **options)
        rows[rows == 0] = np.nan
        return rows
