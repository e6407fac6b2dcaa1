# Exported from book/groups/pruning.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: fbf4ec6ca1
"""Pooling and pruning."""

import numpy as np

from mnrbm.energy import Array, Parameters
from mnrbm.mixed_norm import Groups
from mnrbm.overlap import membership


def fold(theta: Parameters, kept: Array, mean_p: Array) -> Parameters:
    """The machine with only the `kept` units, a mask, and the others' mean effect in its biases."""
    W, b, a = theta
    return Parameters(W[:, kept], b + W[:, ~kept] @ mean_p[~kept], a[kept])


def pair_losses(p: Array, theta: Parameters) -> Array:
    """C, as units × units."""
    varying = p - p.mean(axis=0)
    return (theta.weights.T @ theta.weights) * (varying.T @ varying) / len(p)


def choose_units(p: Array, theta: Parameters, groups: Groups, most: int) -> Array:
    """A mask of at most so many units, which make up whole groups."""
    C, kept = pair_losses(p, theta), np.zeros(p.shape[1], bool)
    G = membership(groups, len(kept))
    while True:
        S = G.multiply(~kept).tocsr()  # for each group, the units that it would add
        sizes, within = S.sum(axis=1), S.multiply(S @ C).sum(axis=1)
        fitting = np.flatnonzero((sizes > 0) & (sizes <= most - kept.sum()))
        if not fitting.size:
            return kept
        gains = (2 * S @ (C @ ~kept) - within)[fitting] / sizes[fitting]
        kept[list(groups[fitting[gains.argmax()]])] = True
