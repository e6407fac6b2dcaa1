"""Does the mixed norm help the deep generative models? Small ones, after an equal search."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from mnrbm.estimators.autoencoder import DeepAutoencoder
from mnrbm.estimators.dbm import DBM
from mnrbm.estimators.generative import GenerativeClassifier
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.experiments.deep import at_scale, run_of, squared_error
from mnrbm.experiments.paper import Scale, with_validation
from mnrbm.experiments.runs import Run
from mnrbm.experiments.scoring import Split, is_right
from mnrbm.experiments.supervised import Choice

N_ROWS, EPOCHS = 10_000, 15
MODELS: dict[str, tuple[Any, tuple[int, ...]]] = {
    "generative": (GenerativeClassifier, (200, 200, 400)),
    "autoencoder": (DeepAutoencoder, (400, 200, 30)),
    "DBM": (DBM, (200, 200)),
}
# For each penalty: its fixed settings, and the one that is searched, with its three values.
SEARCHES: dict[str, tuple[dict[str, Any], str, tuple[float, ...]]] = {
    "none": ({"penalty_strength": 0.0}, "weight_decay", (2e-5, 2e-4, 2e-3)),
    "L1": ({"group_size": 1}, "penalty_strength", (0.01, 0.03, 0.1)),
    "mixed norm": ({"group_size": 20}, "penalty_strength", (0.03, 0.1, 0.3)),
}
# The value with the best validation score, for each model in the order of `SEARCHES`.
CHOSEN = {
    "generative": (2e-4, 0.03, 0.1),
    "autoencoder": (2e-3, 0.01, 0.03),
    "DBM": (2e-4, 0.01, 0.03),
}


def linear_probe(model: Any, split: Split) -> dict[str, Any]:
    """The answers of a logistic regression on the means of all hidden layers."""
    train, unseen = (
        np.hstack(model.activations(model.states(X).astype(np.float32)))
        for X in (split.X_train, split.X)
    )
    judge = LogisticRegression(max_iter=300).fit(train, split.y_train)
    return {"accuracy": is_right(split.y, judge.predict(unseen))}


def penalty_run(
    study: str, dataset: str, seed: int, kind: str, penalty: str, value: float, scale: Scale
) -> Run:
    (estimator, sizes), (fixed, searched, _) = MODELS[kind], SEARCHES[penalty]
    rbm = MixedNormRBM(n_iter=EPOCHS, **fixed).set_params(**{searched: value})
    model = at_scale(estimator(sizes, rbm=rbm, n_iter=EPOCHS, random_state=seed), scale)
    scoring = {"autoencoder": squared_error, "DBM": linear_probe}.get(kind)
    choice = Choice(dataset, str(value), seed, f"{kind}, {penalty}")
    run = run_of(study, choice, model, scoring=scoring, n_filters=0)
    return replace(
        run, n_labels=N_ROWS // 20 if scale.is_quick else N_ROWS, notes=run.notes | {"value": value}
    )


def deep_penalty_tuning(
    datasets: Sequence[str], rules: Sequence[str], seeds: Sequence[int], scale: Scale
) -> list[Run]:
    """Three trials for each model and penalty."""
    return [
        with_validation(
            penalty_run("deep-penalty-tuning", dataset, seed, kind, penalty, value, scale),
            tested=False,
        )
        for dataset, seed, kind, penalty in product(datasets, seeds, list(MODELS)[::-1], SEARCHES)
        for value in SEARCHES[penalty][2]
    ]


def deep_penalty(
    datasets: Sequence[str], rules: Sequence[str], seeds: Sequence[int], scale: Scale
) -> list[Run]:
    """The best trial of each, on the test rows."""
    return [
        penalty_run("deep-penalty", dataset, seed, kind, penalty, value, scale)
        for dataset, seed, kind in product(datasets, seeds, MODELS)
        for penalty, value in zip(SEARCHES, CHOSEN[kind], strict=True)
    ]
