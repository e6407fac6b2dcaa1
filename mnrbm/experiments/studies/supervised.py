"""The studies of fine-tuning: dropout with all the labels, and learning from few."""

from dataclasses import replace
from itertools import product
from typing import Any

from mnrbm.estimators.classifier import DBNClassifier
from mnrbm.experiments.runs import Run, variant_of
from mnrbm.experiments.studies.paper import PENALISED, PLAIN, digits, paper_run, with_validation
from mnrbm.experiments.studies.plans import Choice, Plan

UNTRAINED = "no pre-training"
KINDS = (PENALISED, PLAIN, UNTRAINED)


def adam(on_pixels: float, on_hidden: float, rate: float, epochs: int) -> dict[str, Any]:
    return {
        "solver": "adam",
        "dropout": (on_pixels, on_hidden),
        "learning_rate": rate,
        "n_iter": epochs,
    }


DROPOUT_TRIALS = [
    *(adam(0.2, 0.3, rate, 30) for rate in (5e-4, 2e-3, 6e-3)),
    adam(0.4, 0.3, 2e-3, 30),
    *(adam(*rates, 2e-3, 90) | {"batch_size": 256} for rates in [(0.2, 0.5), (0.35, 0.25)]),
]
DROPOUT = adam(0.35, 0.4, 2e-3, 200) | {"batch_size": 256}  # between the last two, and longer
FEW_LABEL_TRIALS: dict[int, list[dict[str, Any]]] = {
    1_000: [
        {"solver": "cg", "n_iter": 15},
        adam(0.2, 0.3, 2e-3, 150),
        adam(0.5, 0.3, 2e-3, 150),
        adam(0.6, 0.5, 2e-3, 400),
    ],
    10_000: [adam(0.2, 0.3, 2e-3, 40), adam(0.5, 0.3, 2e-3, 40)],
}
FEW_LABELS = {
    100: adam(0.6, 0.5, 2e-3, 1000),  # as for 1,000 labels, but an epoch is now one step
    1_000: FEW_LABEL_TRIALS[1_000][-1],
    10_000: FEW_LABEL_TRIALS[10_000][0],
}
STUDENT = adam(0.5, 0.3, 2e-3, 8)


def classifier(choice: Choice, settings: dict[str, Any]) -> DBNClassifier:
    scale = choice.scale
    return DBNClassifier(scale.layers, random_state=choice.seed, **scale.applied_to(settings))


def tuned_run(study: str, choice: Choice, settings: dict[str, Any]) -> Run:
    """A stack of Table 1, fine-tuned in another way. Every seed starts from the stack of seed 0."""
    if choice.architecture == UNTRAINED:
        stack = paper_run(study, choice._replace(seed=0, architecture=PLAIN), n_iter=0).stack
    else:
        stack = paper_run(study, choice._replace(seed=0), penalty_rule=choice.rule).stack
    model = classifier(choice, settings)
    return choice.run(study, model, digits, stack=stack, variant=choice.rule, shared=True)


def as_trial(run: Run, settings: dict[str, Any]) -> Run:
    """The same run, judged on a validation split and never tested."""
    variant = f"{run.variant}-{variant_of(settings)}"
    return with_validation(replace(run, variant=variant), tested=False)


def dropout_tuning(plan: Plan) -> list[Run]:
    """Runs of Adam with dropout, on the mixed-norm stack."""
    return [
        as_trial(tuned_run("dropout-tuning", choice, trial), trial)
        for choice, trial in product(plan.choices(PENALISED), DROPOUT_TRIALS)
    ]


def dropout(plan: Plan) -> list[Run]:
    """The mixed-norm and the plain stack, fine-tuned alike on all the labels."""
    return [tuned_run("dropout", choice, DROPOUT) for choice in plan.choices(PENALISED, PLAIN)]


def few_label_run(study: str, choice: Choice, n_labels: int, settings: dict[str, Any]) -> Run:
    """A run that sees only so many labels, drawn by its seed."""
    run = tuned_run(study, choice, settings)
    n_labels = n_labels // 10 if choice.scale.is_quick else n_labels
    return replace(run, n_labels=n_labels, variant=f"{n_labels}-{run.variant}")


def with_student(run: Run, choice: Choice) -> Run:
    return replace(run, student=classifier(choice, STUDENT), variant=f"{run.variant}-self")


def few_labels_tuning(plan: Plan) -> list[Run]:
    """Ways of fine-tuning on 1,000 labels for each kind of stack, and more for the mixed norm."""

    def trials(choice: Choice, n_labels: int) -> list[Run]:
        return [
            as_trial(few_label_run("few-labels-tuning", choice, n_labels, trial), trial)
            for trial in FEW_LABEL_TRIALS[n_labels]
        ]

    runs = []
    for choice in plan.choices(*KINDS):
        runs += trials(choice, 1_000)
        if choice.architecture == PENALISED:
            runs += [with_student(runs[-1], choice), *trials(choice, 10_000)]
    return runs


def few_labels(plan: Plan) -> list[Run]:
    """Each kind of stack with each number of labels, and self-training for one of those."""
    runs = []
    for choice, n_labels in product(plan.choices(*KINDS), FEW_LABELS):
        runs.append(few_label_run("few-labels", choice, n_labels, FEW_LABELS[n_labels]))
        if choice.architecture == PENALISED and n_labels == 1_000:
            runs.append(with_student(runs[-1], choice))
    return runs
