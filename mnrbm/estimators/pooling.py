"""One feature for each group of an RBM, as a scikit-learn transformer."""

from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mnrbm.energy import Array
from mnrbm.estimators.one_layer import OneLayer
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.overlap import MixedNorm
from mnrbm.registry import register


@register
class GroupNorms(ClassNamePrefixFeaturesOutMixin, TransformerMixin, OneLayer):
    """Train an RBM, and describe each row by how active each of its groups is.

    Parameters
    ----------
    rbm : MixedNormRBM, optional
        The template of the machine, or a fitted one in a `FrozenEstimator`. By default it has 500
        units in groups of 5, steered to a mean activation of 0.08.
    warm_start : bool
        Let `fit` carry on from the last fit, for as many epochs again.

    Attributes
    ----------
    rbm_ : MixedNormRBM
        The fitted machine.
    """

    def __init__(self, rbm: Any = None, *, warm_start: bool = False) -> None:
        self.rbm, self.warm_start = rbm, warm_start

    def _default_rbm(self) -> MixedNormRBM:
        return MixedNormRBM(group_size=5, target_activation=0.08)

    def _prepared(self, rbm: MixedNormRBM) -> MixedNormRBM:
        """It is the penalty that makes groups, so the rows' kind may not switch it off."""
        return rbm.set_params(penalty_strength=rbm._strength())

    def transform(self, X: Any) -> Array:
        """The Euclidean norm of each group's activations, in the order of `rbm_.groups_`.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data.
        """
        check_is_fitted(self)
        machine, n_units = self._machine(), len(self.rbm_.components_)
        norm = MixedNorm(self.rbm_.groups_, n_units)
        return self._apply(lambda x: norm.norms(machine.up(x)), X, n_units)

    @property
    def _n_features_out(self) -> int:
        return len(self.rbm_.groups_)
