"""The lowest error with all the labels."""

from dataclasses import replace
from typing import Any

from sklearn.base import clone

from mnrbm.experiments.runs import Run
from mnrbm.experiments.studies.paper import PENALISED, PLAIN
from mnrbm.experiments.studies.plans import Choice, Plan, Scale
from mnrbm.experiments.studies.semi_supervised import brief_stack
from mnrbm.experiments.studies.supervised import adam, as_trial, tuned_run

RECIPE = adam(0.1, 0, 4e-3, 12) | {
    "label_smoothing": 0.1,
    "adversarial": 2.0,
    "virtual": False,
}
CHANGES: list[dict[str, Any]] = [
    {},
    {"dropout": (0.0, 0.0)},
    {"adversarial": 0.0},
    {"label_smoothing": 0.0},
    {"n_iter": 40},
]
EPOCHS = {"usps": 40}  # it has an eighth of MNIST's rows, so these are still fewer steps
LONG_PRETRAINING = 50


def recipe_run(study: str, choice: Choice, settings: dict[str, Any]) -> Run:
    return replace(tuned_run(study, choice, settings), stack=brief_stack(choice))


def with_long_pretraining(run: Run, scale: Scale) -> Run:
    epochs = scale.applied_to({"n_iter": LONG_PRETRAINING})["n_iter"]
    stack = clone(run.stack).set_params(rbm__n_iter=epochs)
    return replace(run, stack=stack, variant=f"{run.variant}-stack-{LONG_PRETRAINING}")


def best_finetuning_tuning(plan: Plan) -> list[Run]:
    """From the mixed-norm stack: the recipe, less each of its parts, and with more epochs."""
    trials = [RECIPE | change for change in CHANGES]
    runs = []
    for choice in plan.choices(PENALISED):
        brief = [
            as_trial(recipe_run("best-finetuning-tuning", choice, trial), trial) for trial in trials
        ]
        runs += [*brief, with_long_pretraining(brief[0], plan.scale)]
    return runs


def best_finetuning(plan: Plan) -> list[Run]:
    """The mixed-norm and the plain stack, fine-tuned alike."""
    runs = []
    for choice in plan.choices(PENALISED, PLAIN):
        epochs = EPOCHS.get(choice.dataset.partition("=")[0], RECIPE["n_iter"])
        runs.append(recipe_run("best-finetuning", choice, RECIPE | {"n_iter": epochs}))
    return runs
