"""Does the mixed norm help the deep generative models? Small ones, after an equal search."""

from itertools import product
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from mnrbm.estimators.autoencoder import DeepAutoencoder
from mnrbm.estimators.dbm import DBM
from mnrbm.estimators.generative import GenerativeClassifier
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.experiments.runs import Run
from mnrbm.experiments.scoring import Split, is_right
from mnrbm.experiments.studies.deep import at_scale, squared_error
from mnrbm.experiments.studies.paper import digits, with_validation
from mnrbm.experiments.studies.plans import Choice, Plan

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
        np.hstack([model.transform(X.astype(np.float32), k) for k in range(len(model.rbms_))])
        for X in (split.X_train, split.X)
    )
    classifier = LogisticRegression(max_iter=300).fit(train, split.y_train)
    return {"accuracy": is_right(split.y, classifier.predict(unseen))}


def penalty_run(study: str, choice: Choice, value: float) -> Run:
    kind, penalty = choice.architecture.split(", ")
    (estimator, sizes), (fixed, searched, _) = MODELS[kind], SEARCHES[penalty]
    rbm = MixedNormRBM(n_iter=EPOCHS, **fixed).set_params(**{searched: value})
    model = estimator(sizes, rbm=rbm, n_iter=EPOCHS, random_state=choice.seed)
    return choice.run(
        study,
        at_scale(model, choice.scale),
        digits,
        variant=str(value),
        notes={"value": value},
        scoring={"autoencoder": squared_error, "DBM": linear_probe}.get(kind),
        n_filters=0,
        n_labels=N_ROWS // 20 if choice.scale.is_quick else N_ROWS,
    )


def deep_penalty_tuning(plan: Plan) -> list[Run]:
    """Three trials for each model and penalty."""
    values = {
        f"{kind}, {penalty}": SEARCHES[penalty][2]
        for kind, penalty in product(reversed(MODELS), SEARCHES)
    }
    return [
        with_validation(penalty_run("deep-penalty-tuning", choice, value), tested=False)
        for choice in plan.whatever_the_rule(*values)
        for value in values[choice.architecture]
    ]


def deep_penalty(plan: Plan) -> list[Run]:
    """The best trial of each, on the test rows."""
    values = {
        f"{kind}, {penalty}": value
        for kind in MODELS
        for penalty, value in zip(SEARCHES, CHOSEN[kind], strict=True)
    }
    return [
        penalty_run("deep-penalty", choice, values[choice.architecture])
        for choice in plan.whatever_the_rule(*values)
    ]
