"""The studies of likelihood: single RBMs on binary digits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.likelihood import log_partition
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.experiments.runs import Run, variant_of
from mnrbm.experiments.studies.paper import digits, with_validation
from mnrbm.experiments.studies.plans import Choice, Plan
from mnrbm.io.datasets import Dataset

STRENGTHS = {"RBM": 0.0, "MN RBM (20)": 0.1}
AIS_STEPS = (2_000, 20_000)  # two lengths of AIS, to show how far the estimate still moves
# Plain persistent CD: the paper's momentum and no jumps, in the place of the recipe for chains.
PERSISTENT = {"persistent": True, "learning_rate_schedule": "linear", "jumps": False}
PERSISTENT |= {"momentum": 0.9, "warmup_momentum": 0.5}
TRIALS: list[dict[str, Any]] = [
    {"learning_rate": 0.01, "weight_decay": 2e-4, "n_gibbs_steps": 1},
    {"learning_rate": 0.01, "weight_decay": 2e-5, "n_gibbs_steps": 1},
    {"learning_rate": 0.03, "weight_decay": 2e-4, "n_gibbs_steps": 1},
    {"learning_rate": 0.03, "weight_decay": 2e-5, "n_gibbs_steps": 1},
    {"learning_rate": 0.003, "weight_decay": 2e-5, "n_gibbs_steps": 1, "weight_scale": 0.01},
    {"learning_rate": 0.01, "weight_decay": 2e-5, "n_gibbs_steps": 5, "weight_scale": 0.01},
]
# Each training's settings, and the times that each training image is binarised for it.
TRAININGS: dict[str, tuple[dict[str, Any], int]] = {
    "CD-1": ({"n_iter": 50}, 1),
    "persistent": (PERSISTENT | TRIALS[0] | {"n_iter": 60}, 4),
}


@cache
def binarised(source: str, n_draws: int) -> Dataset:
    """Pixels drawn with their grey level as the probability of a 1. Test images are drawn once."""
    data, rng = digits(source), random_stream(0)
    assert data.X_test is not None and data.y_train is not None
    white = data.preparation["pixel_range"][1]
    greys = [data.X_train, data.X_test, *[data.X_train] * (n_draws - 1)]
    first, test, *more = ((rng.random(X.shape) * white < X).astype(np.uint8) for X in greys)
    train = np.vstack([first, *more])
    return replace(data, X_train=train, y_train=np.tile(data.y_train, n_draws), X_test=test)


def log_likelihood(rbm: MixedNormRBM, X: Any, ais_steps: Sequence[int]) -> dict[str, Any]:
    """The mean log-likelihood of the rows, by AIS with the last and greatest number of steps."""
    estimates = [log_partition(rbm, "ais", n_steps=n, random_state=0) for n in ais_steps]
    scores = -rbm.free_energy(X) - estimates[-1].value
    return {
        "log_likelihood": float(scores.mean()),
        "log_likelihood_stderr": float(scores.std(ddof=1) / len(scores) ** 0.5),
        "log_partition": [
            {"n_steps": n} | estimate._asdict()
            for n, estimate in zip(ais_steps, estimates, strict=True)
        ],
    }


def rbm_run(
    study: str, choice: Choice, ais_steps: Sequence[int], settings: dict[str, Any], n_draws: int = 1
) -> Run:
    scale = choice.scale
    settings = scale.applied_to(settings) | {"penalty_strength": STRENGTHS[choice.architecture]}
    ais_steps = [n // 100 for n in ais_steps] if scale.is_quick else ais_steps
    return choice.run(
        study,
        MixedNormRBM(scale.layers[0], random_state=choice.seed, **settings),
        partial(binarised, n_draws=n_draws),
        extra_measures=partial(log_likelihood, ais_steps=ais_steps),
    )


def likelihood_tuning(plan: Plan) -> list[Run]:
    """Short runs of persistent CD on a plain RBM, judged on a validation split."""
    runs = []
    for choice, trial in product(plan.whatever_the_rule("RBM"), TRIALS):
        run = rbm_run("likelihood-tuning", choice, [5000], PERSISTENT | trial | {"n_iter": 30})
        runs.append(with_validation(replace(run, variant=variant_of(trial)), tested=False))
    return runs


def likelihood(plan: Plan) -> list[Run]:
    """A plain and a mixed-norm RBM, under the default CD-1 and under long persistent CD."""
    runs = []
    for training, choice in product(TRAININGS, plan.choices(*STRENGTHS)):
        settings, n_draws = TRAININGS[training]
        settings = settings | {"penalty_rule": choice.rule}
        run = rbm_run("likelihood", choice, AIS_STEPS, settings, n_draws)
        notes = run.notes | {"training": training}
        runs.append(replace(run, variant=f"{training}-{choice.rule}", notes=notes))
    return runs
