# Exported from book/generating/judging.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: b2eb236297
"""Judging samples."""

import numpy as np
from scipy.stats import ks_2samp
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import euclidean_distances, roc_auc_score
from sklearn.model_selection import cross_val_score

from mnrbm.energy import Array


def frequency_error(made: Array, real: Array) -> float:
    """The mean absolute difference between the columns' means."""
    return float(np.abs(made.mean(axis=0) - real.mean(axis=0)).mean())


def pair_correlation(made: Array, real: Array) -> float:
    """The correlation of the two samples' covariances, over all pairs of columns."""
    pairs = np.triu_indices(real.shape[1], 1)
    covariances = [np.atleast_2d(np.cov(rows.T))[pairs] for rows in (made, real)]
    return float(np.corrcoef(covariances)[0, 1]) if len(pairs[0]) > 1 else np.nan


def on_principal_axes(made: Array, real: Array, n_axes: int) -> list[Array]:
    """Both samples, projected on the real one's first axes."""
    axes = PCA(min(n_axes, *real.shape), random_state=0).fit(real)
    return [axes.transform(made), axes.transform(real)]


def axis_distance(made: Array, real: Array) -> float:
    """The largest Kolmogorov–Smirnov distance on three principal axes."""
    return float(ks_2samp(*on_principal_axes(made, real, 3), method="asymp").statistic.max())


def classifier_auc(made: Array, real: Array) -> float:
    """How well a random forest tells the two apart, on rows that it has not seen."""
    forest = RandomForestClassifier(50, min_samples_leaf=3, random_state=0)
    is_made = np.arange(len(made) + len(real)) < len(made)
    scores = cross_val_score(forest, np.vstack([made, real]), is_made, scoring="roc_auc", cv=3)
    return float(scores.mean())


def nearest(rows: Array, others: Array) -> Array:
    """Each row's squared distance to the nearest of the others. For flags it counts differences."""
    return euclidean_distances(rows, others, squared=True).min(axis=1)


def own_neighbours(rows: Array, others: Array) -> float:
    """How often a row's nearest neighbour is of its own sample. A tie counts as a half."""
    among = euclidean_distances(rows, squared=True)
    np.fill_diagonal(among, np.inf)
    lead = (nearest(rows, others) - among.min(axis=1)).round(6)
    return float(np.mean(1 + np.sign(lead)) / 2)


def membership_auc(made: Array, members: Array, strangers: Array) -> float:
    """How well nearness to a made row tells training rows from others."""
    is_member = np.arange(len(members) + len(strangers)) < len(members)
    return float(roc_auc_score(is_member, -nearest(np.vstack([members, strangers]), made)))
