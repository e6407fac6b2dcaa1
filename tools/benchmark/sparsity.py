"""What sparse states and sparse rows do to the time of a step."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from mnrbm import MixedNormRBM, sample
from mnrbm.energy import Array
from tools.benchmark import inference, pretraining
from tools.benchmark.timing import Share, Work, interleave

STRENGTHS = 0, 0.1, 0.3, 1, 3
STRETCH = 25  # steps from the data: the chains of a machine that CD-1 trained soon leave them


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
    """An epoch on a SciPy matrix of 20,000 columns that is 1% full."""
    X = sparse.csr_array(np.random.default_rng(0).random((500, 20_000)) < 0.01, dtype=np.float32)
    floor = pretraining.floor(X.toarray(), 500, np, np.float32)
    return interleave({"ours": pretraining.ours(X, 500), "floor": floor}, n_rounds)
