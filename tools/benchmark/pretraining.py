"""Contenders for one epoch of one RBM."""

import logging
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
from sklearn.neural_network import BernoulliRBM

from mnrbm import MixedNormRBM
from mnrbm.energy import Array
from mnrbm.engine import compiled
from mnrbm.fitting.loop import TrainingData, epochs
from tools.benchmark.timing import Work

BATCH = 100


def floor(X: Array, n_hidden: int, xp: Any, dtype: Any, k: int = 1) -> Work:
    """The products of CD-k for each batch, into arrays that exist already."""
    rng = np.random.default_rng(0)
    W = rng.random((n_hidden, X.shape[1]), dtype=np.float32)
    visible = rng.random((2 * BATCH, X.shape[1]), dtype=np.float32)
    hidden = rng.random((n_hidden, 2 * BATCH), dtype=np.float32)
    p, x_tilde, gradient = (
        np.empty((n_hidden, BATCH), np.float32),
        np.empty_like(X[:BATCH]),
        W.copy(),
    )
    X, W, visible, hidden, p, x_tilde, gradient = (
        xp.asarray(array, dtype=dtype) for array in (X, W, visible, hidden, p, x_tilde, gradient)
    )
    p_tilde = xp.empty_like(p)

    def epoch() -> None:
        for start in range(0, len(X), BATCH):
            xp.matmul(W, X[start : start + BATCH].T, out=p)
            for _ in range(k):
                xp.matmul(p.T, W, out=x_tilde)
                xp.matmul(W, x_tilde.T, out=p_tilde)
            xp.matmul(hidden, visible, out=gradient)

    return epoch


def ours(X: Array, n_hidden: int, hidden_bias: float = 0.0, **settings: Any) -> Work:
    """One whole epoch of `fit`: shuffling, scaling, the steps, and the record for `history_`."""
    rbm = MixedNormRBM(n_hidden, n_iter=10**6, warmup_epochs=0, random_state=0, **settings)
    run = epochs(rbm, TrainingData(X))
    next(run)  # which starts the model
    rbm.intercept_hidden_ += hidden_bias
    return lambda: next(run)


def without_numba(work: Work) -> Work:
    return mock.patch.object(compiled, "LEAST_WORK", np.inf)(work)


def rbms_trainer(X: Array, n_hidden: int, rate: float = 0.01) -> tuple[Work, Any]:
    """An epoch of its own steps and its model, less the writing to disk that its `train` does."""
    import torch
    from rbms.bernoulli_bernoulli.classes import BBRBM
    from rbms.training.pcd import fit_batch_pcd

    torch.manual_seed(0)
    rows, weights = torch.from_numpy(X), torch.ones(BATCH)
    model = BBRBM.init_parameters(n_hidden, SimpleNamespace(data=rows), rows.device, rows.dtype)
    model.init_grad()
    optimiser = torch.optim.SGD(model.parameters(), lr=rate, maximize=True)
    chains = model.init_chains(BATCH)

    @torch.no_grad()
    def epoch() -> None:
        nonlocal chains
        for chosen in torch.randperm(len(rows)).split(BATCH):
            optimiser.zero_grad(set_to_none=False)
            chains = fit_batch_pcd((rows[chosen], weights), chains, model, 1, 1.0)[0]
            optimiser.step()

    return epoch, model


def scikit_learn(X: Array, n_hidden: int) -> Work:
    """Its `fit` is a loop over `_fit`; calling that leaves out the set-up, as we do for ours."""
    rbm = BernoulliRBM(n_hidden, batch_size=BATCH, n_iter=0, random_state=0).fit(X)
    rng = np.random.RandomState(0)
    return lambda: [rbm._fit(X[start : start + BATCH], rng) for start in range(0, len(X), BATCH)]


def learnergy(X: Array, n_hidden: int) -> Work:
    import torch
    from learnergy.models.bernoulli import RBM

    logging.disable(logging.INFO)
    rbm = RBM(X.shape[1], n_hidden, momentum=0.9, decay=2e-4)
    data = torch.utils.data.TensorDataset(torch.from_numpy(X), torch.zeros(len(X)))
    return lambda: rbm.fit(data, batch_size=BATCH, epochs=1)
