"""The time that each library takes to reach a held-out log-likelihood, with persistent chains."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.neural_network import BernoulliRBM

from mnrbm import MixedNormRBM, log_partition
from mnrbm.energy import Array, Parameters
from tools.benchmark.pretraining import BATCH, rbms_trainer

N_HIDDEN, EPOCHS, LADDER = 100, (4, 8, 16, 32), 1000
Fits = Iterator[tuple[Parameters, float]]  # the machine after each of EPOCHS, and its seconds
# Persistent CD-1 as the peers run it, in the place of our recipe for chains.
PLAIN_CHAINS: dict[str, Any] = {"persistent": True, "jumps": False, "n_gibbs_steps": 1}
PLAIN_CHAINS |= {"momentum": 0.9, "warmup_momentum": 0.5, "weight_decay": 2e-4}


def _timed(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def ours(X: Array, rate: float | None) -> Fits:
    """Its rate falls to 0, so each length is a fit of its own. With no rate, the recipe."""
    settings: dict[str, Any] = {"persistent": True, "penalty_strength": 0, "random_state": 0}
    if rate is not None:
        settings |= PLAIN_CHAINS | {"learning_rate": rate, "learning_rate_schedule": "linear"}
    for n_epochs in EPOCHS:
        rbm = MixedNormRBM(N_HIDDEN, n_iter=n_epochs, **settings)
        seconds = _timed(partial(rbm.fit, X))
        yield rbm.parameters(), seconds


def _epoch_by_epoch(epoch: Callable[[], Any], parameters: Callable[[], Parameters]) -> Fits:
    seconds = 0.0
    for done in range(1, EPOCHS[-1] + 1):
        seconds += _timed(epoch)
        if done in EPOCHS:
            yield parameters(), seconds


def scikit_learn(X: Array, rate: float) -> Fits:
    rbm = BernoulliRBM(N_HIDDEN, learning_rate=rate, batch_size=BATCH, n_iter=0, random_state=0)
    rbm, rng = rbm.fit(X), np.random.RandomState(0)
    return _epoch_by_epoch(
        lambda: [rbm._fit(X[start : start + BATCH], rng) for start in range(0, len(X), BATCH)],
        lambda: Parameters(rbm.components_.T, rbm.intercept_visible_, rbm.intercept_hidden_),
    )


def rbms(X: Array, rate: float) -> Fits:
    epoch, model = rbms_trainer(X, N_HIDDEN, rate)
    parts = model.weight_matrix, model.vbias, model.hbias
    return _epoch_by_epoch(epoch, lambda: Parameters(*(part.numpy() for part in parts)))


CONTENDERS: dict[str, tuple[Callable[[Array, Any], Fits], tuple[Any, ...]]] = {
    "mnrbm": (ours, (0.01, 0.03, 0.1)),
    "mnrbm's recipe": (ours, (None,)),
    "scikit-learn": (scikit_learn, (0.03, 0.1, 0.3)),
    "rbms": (rbms, (0.03, 0.1, 0.3)),
}


def trials(train: Array, test: Array) -> list[dict[str, Any]]:
    """Each library at each rate and length, judged alike. The rows are grey levels in [0, 1]."""
    rng = np.random.default_rng(0)
    train, test = ((rng.random(X.shape) < X).astype(np.float32) for X in (train, test))
    validation, train = np.split(train, [len(test)])
    judge, found = MixedNormRBM(N_HIDDEN, n_iter=0).fit(train), []
    for name, (fits, rates) in CONTENDERS.items():
        for rate in rates:
            for n_epochs, (theta, seconds) in zip(EPOCHS, fits(train, rate), strict=True):
                for own, theirs in zip(judge.parameters(), theta, strict=True):
                    own[:] = theirs
                log_z = log_partition(judge, n_steps=LADDER, random_state=0).value
                found.append(
                    {
                        "library": name,
                        "rate": rate,
                        "epochs": n_epochs,
                        "seconds": round(seconds, 3),
                    }
                    | {
                        part: round(float(-judge.free_energy(X).mean() - log_z), 2)
                        for part, X in {"validation": validation, "test": test}.items()
                    }
                )
    return found
