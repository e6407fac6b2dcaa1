"""Contenders for long Gibbs chains, and for the pseudo-likelihood."""

import copy
from functools import partial
from typing import Any

import numpy as np

from mnrbm import MixedNormRBM, inpaint, log_partition, sample
from mnrbm.energy import Array, Parameters, pseudo_log_likelihood
from tools.benchmark.timing import Share, Work

N_CHAINS, N_STEPS, SCORED_ROWS = 100, 500, 1000


def floor(rbm: MixedNormRBM, xp: Any, dtype: Any) -> Work:
    """The two products of each Gibbs step, into arrays that exist already."""
    n_hidden, n_visible = rbm.components_.shape
    shapes = (n_hidden, n_visible), (N_CHAINS, n_visible), (n_hidden, N_CHAINS)
    W, x, h = (xp.asarray(np.random.default_rng(0).random(s), dtype=dtype) for s in shapes)
    up, down = xp.empty_like(h), xp.empty_like(x)

    def steps() -> None:
        for _ in range(N_STEPS):
            xp.matmul(W, x.T, out=up)
            xp.matmul(h.T, W, out=down)

    return steps


def chains(rbm: MixedNormRBM, X: Array, **settings: Any) -> dict[str, Work]:
    """Whole calls, with their checks and their set-up."""
    rbm, lower_half = copy.copy(rbm).set_params(**settings), np.arange(X.shape[1]) > X.shape[1] / 2
    return {
        "sample": partial(sample, rbm, N_CHAINS, n_steps=N_STEPS),
        "inpaint": partial(inpaint, rbm, X[:N_CHAINS], lower_half, n_steps=N_STEPS),
        "AIS": partial(log_partition, rbm, n_chains=N_CHAINS, n_steps=N_STEPS),
    }


def scores(rbm: MixedNormRBM, X: Array) -> dict[str, Work]:
    theta = Parameters(*(part.astype(float) for part in rbm.parameters()))
    by_the_book = partial(
        pseudo_log_likelihood, np.rint(X[: SCORED_ROWS // 20], dtype=float), theta
    )
    return {
        "the book's loop": Share(by_the_book, 1 / 20),
        "score_samples": partial(rbm.score_samples, X[:SCORED_ROWS]),
    }
