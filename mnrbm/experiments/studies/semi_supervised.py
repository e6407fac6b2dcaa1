"""Fine-tuning on few labels, with the adversarial loss on all the training rows."""

from dataclasses import replace
from itertools import product
from typing import Any

from mnrbm.estimators.dbn import DBN
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.experiments.runs import Run
from mnrbm.experiments.studies.paper import PENALISED, PLAIN
from mnrbm.experiments.studies.plans import Choice, Plan
from mnrbm.experiments.studies.supervised import (
    KINDS,
    UNTRAINED,
    adam,
    as_trial,
    few_label_run,
)

LAYERS: dict[str, dict[str, Any]] = {
    PENALISED: {"n_iter": 12},
    PLAIN: {"n_iter": 12, "penalty_strength": 0.0},
    UNTRAINED: {"n_iter": 0, "visible_bias_init": "zero", "center": False},
}


def adversarial(length: float, on_pixels: float, on_hidden: float, epochs: int) -> dict[str, Any]:
    return adam(on_pixels, on_hidden, 2e-3, epochs) | {"adversarial": length}


BALANCED = adversarial(2.0, 0.2, 0, 6) | {"balance": True}
TRIALS = {
    100: [adversarial(2.0, 0.2, 0, 10), BALANCED],
    1_000: [
        adversarial(2.0, 0.2, 0, 5),
        adversarial(3.0, 0.2, 0, 5),
        adversarial(2.0, 0.4, 0.2, 5),
    ],
}
CHOSEN = {
    100: BALANCED | {"stop_on_drift": True},
    1_000: adversarial(2.0, 0.2, 0, 12),  # the best trial, for longer
}


def brief_stack(choice: Choice) -> DBN:
    """A stack with the estimator's defaults, but few epochs. All seeds share it."""
    settings = choice.scale.applied_to(LAYERS[choice.architecture])
    rbm = MixedNormRBM(penalty_rule=choice.rule, **settings)
    return DBN(choice.scale.layers, rbm=rbm, random_state=0)


def semi_supervised_run(study: str, choice: Choice, n_labels: int, settings: dict[str, Any]) -> Run:
    """So many labels, drawn by the seed."""
    run = few_label_run(study, choice, n_labels, settings)
    return replace(run, stack=brief_stack(choice), has_unlabelled=True)


def semi_supervised_tuning(plan: Plan) -> list[Run]:
    """Short runs from the mixed-norm stack."""
    return [
        as_trial(semi_supervised_run("semi-supervised-tuning", choice, n, trial), trial)
        for choice, n in product(plan.choices(PENALISED), TRIALS)
        for trial in TRIALS[n]
    ]


def semi_supervised(plan: Plan) -> list[Run]:
    """Each kind of stack, with the chosen settings."""
    return [
        semi_supervised_run("semi-supervised", choice, n_labels, CHOSEN[n_labels])
        for choice, n_labels in product(plan.choices(*KINDS), CHOSEN)
    ]
