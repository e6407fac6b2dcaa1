"""What sparse states and sparse rows do to the time of a step."""

import time
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from mnrbm import MixedNormRBM, sample
from mnrbm.energy import Array
from mnrbm.engine.backends import NumpyBackend
from mnrbm.engine.products import Loops
from mnrbm.engine.sparse import for_gibbs_steps
from tools.benchmark import inference, pretraining
from tools.benchmark.timing import Share, Work, interleave

STRENGTHS = 0, 0.1, 0.3, 1, 3
STRETCH = 30  # steps from the data: the chains of a machine that CD-1 trained soon leave them


def by_strength(digits: Any, n_rounds: int) -> dict[str, Any]:
    """For each penalty, its code's mean activation and accuracy, and the times of two tasks."""
    X, X_test = (np.divide(rows, 255, dtype=np.float32) for rows in (digits.X_train, digits.X_test))
    models = {}
    contenders: dict[str, Work] = {}
    for strength in STRENGTHS:
        rbm = MixedNormRBM(penalty_strength=strength, random_state=0).fit(X)
        judge = LogisticRegression(max_iter=500).fit(rbm.transform(X), digits.y_train)
        codes = rbm.transform(X_test)
        models[str(strength)] = {
            "activation": round(float(codes.mean()), 4),
            "accuracy": judge.score(codes, digits.y_test),
        }
        sweeps = partial(sample, rbm, start=X_test, n_steps=STRETCH)
        share = len(X_test) * STRETCH / (inference.N_CHAINS * inference.N_STEPS)
        contenders[f"sweeps, {strength}"] = Share(sweeps, share)
        contenders[f"transform, {strength}"] = partial(rbm.transform, X)
    floors: dict[str, Work] = {
        "sweeps": inference.floor(rbm, np, np.float32),
        "transform": partial(np.matmul, X, rbm.components_.T),
    }
    return {"models": models, "seconds": interleave(contenders | floors, n_rounds)}


def drawn_chains(X: Array, n_rounds: int) -> dict[str, Any]:
    """Epochs with sampled visible units, each beside its own products."""
    contenders = {}
    for k, rows in (1, X), (10, X[: len(X) // 2]):
        contenders[f"CD-{k}"] = pretraining.ours(rows, 500, sample_visible=True, n_gibbs_steps=k)
        contenders[f"CD-{k}'s products"] = pretraining.floor(rows, 500, np, np.float32, k)
    return interleave(contenders, n_rounds)


def sparse_rows(n_rounds: int) -> dict[str, Any]:
    """Work on SciPy matrices of 20,000 columns, and the dense products of each."""
    rng = np.random.default_rng(0)
    matrices = {
        share: sparse.csr_array(rng.random((500, 20_000)) < share, dtype=np.float32)
        for share in (0.001, 0.01, 0.1)
    }
    rbm = MixedNormRBM(n_iter=1, random_state=0).fit(X := matrices[0.01])
    contenders: dict[str, Work] = {
        "epoch": pretraining.ours(X, 500),
        "epoch's products": pretraining.floor(X.toarray(), 500, np, np.float32),
        "product": partial(np.matmul, X.toarray(), rbm.components_.T),
    }
    for share, X in matrices.items():
        contenders[f"transform, {share:.1%}"] = partial(rbm.transform, X)
        contenders[f"pass up, {share:.1%}"] = partial(_passes_up, X.toarray(), rbm)
    return interleave(contenders, n_rounds)


def _passes_up(X: Array, rbm: MixedNormRBM) -> None:
    with for_gibbs_steps(NumpyBackend(), np.inf) as backend:
        p = backend.empty(len(rbm.components_), pretraining.BATCH).T
        for x in np.split(X, len(X) // len(p)):
            backend.respond(x, (rbm.components_.T, rbm.intercept_hidden_), p)


def time_in_loops(work: Work) -> dict[str, float]:
    """The share of some work's time that each kind of product takes."""
    seconds: dict[str, float] = dict.fromkeys(["dense", "sparse", "respond", "move"], 0.0)

    def timed(name: str, loop: Any, *arguments: Any) -> None:
        started = time.perf_counter()
        loop(*arguments)
        seconds[name] += time.perf_counter() - started

    class TimedLoops(Loops):
        def __init__(self, parallel: bool) -> None:
            super().__init__(parallel)
            vars(self).update({name: partial(timed, name, vars(self)[name]) for name in seconds})

    with mock.patch("mnrbm.engine.products.Loops", TimedLoops):
        started = time.perf_counter()
        for _ in range(5):
            work()
        whole = time.perf_counter() - started
    return {name: round(own / whole, 3) for name, own in seconds.items()}
