"""The paper's experiments, as lists of runs."""

from dataclasses import replace
from functools import cache, partial
from itertools import permutations, product
from typing import Any

from mnrbm.estimators.classifier import DBNClassifier
from mnrbm.estimators.dbn import DBN
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.experiments.runs import Run, variant_of
from mnrbm.experiments.studies.plans import Choice, Plan
from mnrbm.io.datasets import Dataset, load_dataset

PLAIN, PENALISED = "DBN", "MN DBN (20)"  # the pair that the smaller studies compare
ARCHITECTURES: dict[str, dict[str, Any]] = (
    {PLAIN: {"penalty_strength": 0.0}}
    | {f"MN DBN ({size})": {"group_size": size} for size in (5, 10, 20, 100)}
    | {
        f"MN w/O DBN ({size}/{percent}%)": {"group_size": size, "overlap": percent / 100}
        for size, percent in product((20, 50), (20, 50))
    }
)
# The paper's Table 1, in per cent, and the USPS column of its Table 2, in the order of the rows.
PAPER_ACCURACY = {
    "mnist": [98.83, 97.28, 98.83, 98.77, 98.80, 95.10, 93.50, 96.50, 95.84],
    "rimes": [99.30, 99.24, 99.33, 99.38, 99.40, 95.70, 93.62, 97.60, 96.27],
    "usps": [94.85, 92.90, 94.70, 94.65, 94.35, 85.05, 80.90, 92.95, 91.35],
}
PAPER_USPS_HOURS = [31.15, 8.62, 10.00, 12.75, 15.85, 10.40, 22.90, 9.56, 24.00]
# Its RIMES column, as text because three entries are lower bounds.
PAPER_RIMES_HOURS = [">60", "33.70", "40.70", "69.80", "85.80", "39.27", ">45", "35.60", ">45"]
STRENGTHS = (0.0, 0.01, 0.03, 0.1, 0.3, 1.0)


@cache
def digits(source: str, framing: str | None = None) -> Dataset:
    """A data set at 28 × 28, as in the paper's §3.2."""
    data = load_dataset(source, size=28, framing=framing)
    if data.y_test is None:
        raise ValueError(f"{source} has no labelled test part. Give it train/ and test/ folders.")
    return data


@cache
def crossed(train: str, test: str) -> Dataset:
    """One set's training part with another's test part, both framed and scaled as MNIST is."""
    first, second = (
        digits(name, None if name.startswith("mnist") else "mnist") for name in (train, test)
    )
    assert second.X_test is not None
    factor = first.preparation["pixel_range"][1] / second.preparation["pixel_range"][1]
    return replace(first, X_test=second.X_test * factor, y_test=second.y_test)


def paper_run(study: str, choice: Choice, **changes: Any) -> Run:
    """One network of Table 1 under the bare recipe."""
    scale, seed = choice.scale, choice.seed
    settings: dict[str, Any] = {
        "n_iter": scale.pretrain_epochs,
        "visible_bias_init": "zero",
        "center": False,
    }
    rbm = MixedNormRBM(**settings | ARCHITECTURES[choice.architecture] | changes)
    model = DBNClassifier(
        scale.layers, n_iter=scale.finetune_epochs, n_line_searches=3, random_state=seed
    )
    stack = DBN(scale.layers, rbm=rbm, random_state=seed)
    run = choice.run(study, model, digits, stack=stack, variant=variant_of(changes))
    return replace(run, shared=run.dataset == "mnist" and rbm.penalty_rule == "gradient")


def table1(plan: Plan) -> list[Run]:
    """The nine rows."""
    return [
        paper_run("table1", choice, penalty_rule=choice.rule)
        for choice in plan.choices(*ARCHITECTURES)
    ]


def alternating(plan: Plan) -> list[Run]:
    """Groups of 20, with the two steps of Algorithm 1."""
    return [
        paper_run("alternating", choice, penalty_rule=choice.rule, penalty_step="alternating")
        for choice in plan.choices(PENALISED)
    ]


def with_validation(run: Run, *, tested: bool) -> Run:
    """The same run, judged on a validation split. A trial, which chooses settings, is untested."""
    return replace(run, n_validation=10_000 if run.dataset == "mnist" else 1_000, tested=tested)


def strength(plan: Plan) -> list[Run]:
    """Groups of 20 at several λ, with a validation split on which to choose."""
    runs = [
        paper_run("strength", choice, penalty_rule=choice.rule, penalty_strength=value)
        for choice, value in product(plan.choices(PENALISED), STRENGTHS)
    ]
    return [with_validation(run, tested=True) for run in runs]


def finetune_epochs(plan: Plan) -> list[Run]:
    """Twenty epochs, watched on a validation split. These runs never see the test rows."""
    longer = replace(plan.scale, finetune_epochs=6 if plan.scale.is_quick else 20)
    runs = [
        paper_run("finetune-epochs", choice, penalty_rule=choice.rule)
        for choice in plan._replace(scale=longer).choices(PENALISED)
    ]
    return [with_validation(run, tested=False) for run in runs]


def cross(plan: Plan) -> list[Run]:
    """Train on each data set and test on each other one."""
    runs = []
    for train, test in permutations(dict.fromkeys(plan.datasets), 2):
        data = partial(crossed, *(name.rpartition("=")[2] for name in (train, test)))
        target = test.partition("=")[0]
        for choice in plan._replace(datasets=[train]).choices(PLAIN, PENALISED):
            run = paper_run("cross", choice, penalty_rule=choice.rule)
            variant, notes = f"on-{target}-{choice.rule}", run.notes | {"test_dataset": target}
            runs.append(replace(run, data=data, variant=variant, notes=notes))
    return runs
