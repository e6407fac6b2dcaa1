"""Whether bfloat16 products change what is learnt: short runs on PyTorch, in both precisions."""

import copy
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from mnrbm.estimators.classifier import DBNClassifier
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.experiments.runs import Run
from mnrbm.experiments.studies.generative import log_likelihood, rbm_run
from mnrbm.experiments.studies.paper import digits
from mnrbm.experiments.studies.plans import Plan
from mnrbm.fitting.hardware import PRECISIONS

N_HIDDEN, AIS_STEPS = 100, 5_000


def by_both_chains(rbm: MixedNormRBM, X: Any, ladder: int) -> dict[str, Any]:
    """One machine's log-likelihood, by AIS in its own precision and in each of the two."""
    found = {
        precision: log_likelihood(copy.copy(rbm).set_params(precision=precision), X, [ladder])
        for precision in PRECISIONS
    }
    by_chains = {name: record["log_likelihood"] for name, record in found.items()}
    return found[rbm.precision] | {"log_likelihood_by_chains": by_chains}


def precision(plan: Plan) -> list[Run]:
    """A mixed-norm classifier that is tuned by Adam, and a mixed-norm model of binary digits."""
    scale = plan.scale
    runs, ladder = [], AIS_STEPS // 100 if scale.is_quick else AIS_STEPS
    narrow = plan._replace(scale=replace(scale, layers=(min(N_HIDDEN, scale.layers[0]),)))
    for choice, name in product(narrow.whatever_the_rule("MN RBM (20)"), PRECISIONS):
        hardware: dict[str, Any] = {"backend": "torch", "precision": name, "warmup_epochs": 1}
        settings = hardware | {"persistent": True, "n_iter": 3}  # the recipe for chains
        run = rbm_run("precision", choice, [], settings)
        run = replace(run, architecture=name, n_filters=0)
        measures = partial(by_both_chains, ladder=ladder)
        runs.append(replace(run, variant="rbm", extra_measures=measures))
        layer = MixedNormRBM(n_iter=4, **hardware)
        model = DBNClassifier(
            scale.layers[:2], rbm=layer, solver="adam", n_iter=5, random_state=choice.seed
        )
        data = partial(digits, choice.dataset.rpartition("=")[2])
        runs.append(replace(run, variant="dbn", estimator=model, data=data, extra_measures=None))
    return runs
