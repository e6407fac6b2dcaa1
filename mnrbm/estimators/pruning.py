"""A smaller RBM, made of some whole groups of a fitted one."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone

from mnrbm.energy import Array
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.fitting.loop import fitted_state, restore
from mnrbm.groups.pruning import choose_units, fold
from mnrbm.inputs.arguments import check_number
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.overlap import MixedNorm

MOST_ROWS = 10_000  # evenly spaced, on which the units are judged


def prune(rbm: MixedNormRBM, X: Any, n_components: int) -> MixedNormRBM:
    """A fitted RBM with only the groups that do most to rebuild these rows. `rbm` is left alone.

    Parameters
    ----------
    rbm : MixedNormRBM
        A fitted machine. A unit in no group counts as a group of its own.
    X : array, data frame or sparse matrix of shape (n_rows, n_features)
        Rows like those that it will be used on. Up to 10,000 of them are looked at.
    n_components : int
        The most units to keep. Fewer are kept if no further whole group fits.

    Returns
    -------
    MixedNormRBM
        The units that are kept answer as they did, in their old order. The others' mean effect is
        in the visible biases. Its `groups` are those that it holds whole.
    """
    if not isinstance(rbm, MixedNormRBM):
        raise TypeError("prune takes one MixedNormRBM, such as a DBN's rbms_[0].")
    theta = rbm.parameters()
    n_units = len(theta.hidden_bias)
    groups = rbm.groups_ + [[j] for j in sorted(set(range(n_units)).difference(*rbm.groups_))]
    check_number("n_components", n_components, 1, below=n_units + 1, whole=True)
    if n_components < (least := min(map(len, groups))):
        fault = f" is {n_components}, but the smallest group has {least} units."
        raise ArgumentError(Argument("n_components"), fault)
    p = rbm._codes(_some_rows(X))
    kept = choose_units(p, theta, groups, n_components)

    places = np.cumsum(kept) - 1
    whole = [m for m, group in enumerate(groups) if kept[group].all()]
    groups, n_kept = [places[groups[m]].tolist() for m in whole], int(kept.sum())
    small = clone(rbm).set_params(n_components=n_kept, groups=groups)
    if isinstance(rbm.penalty, MixedNorm):
        weights = np.append(rbm.penalty.weights, np.zeros(n_units))[whole]
        small.penalty = MixedNorm(groups, n_kept, weights)
    restore(small, copy.deepcopy(fitted_state(rbm)))
    W, b, a = fold(theta, kept, p.mean(axis=0))
    small.components_, small.intercept_hidden_ = np.ascontiguousarray(W.T), a
    small.intercept_visible_, small.groups_ = b.astype(W.dtype), copy.deepcopy(groups)
    small._progress_.optimiser, small._progress_.is_finished = None, True
    if hasattr(rbm, "chains_"):
        small.chains_ = rbm.chains_[:, kept]
    if hasattr(rbm, "_steering_"):
        small._steering_ = rbm._steering_[0][kept], rbm.penalty_strength_
    return small


def _some_rows(X: Any) -> Array:
    X = X.tocsr() if hasattr(X, "tocsr") else X
    return X[:: max(1, int(np.ceil(np.shape(X)[0] / MOST_ROWS)))]
