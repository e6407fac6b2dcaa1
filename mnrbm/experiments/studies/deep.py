"""The studies of the deep generative models, at their published sizes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances
from sklearn.svm import SVC

from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.autoencoder import DeepAutoencoder
from mnrbm.estimators.classifier import DBNClassifier
from mnrbm.estimators.dbm import DBM
from mnrbm.estimators.generation import sample
from mnrbm.estimators.generative import GenerativeClassifier
from mnrbm.estimators.likelihood import log_likelihood
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.experiments.runs import Run
from mnrbm.experiments.scoring import Split
from mnrbm.experiments.studies.paper import PENALISED, PLAIN, digits
from mnrbm.experiments.studies.plans import Choice, Plan, Scale
from mnrbm.experiments.studies.supervised import UNTRAINED, adam, as_trial
from mnrbm.io.datasets import Dataset

JOINT_TRIALS: list[dict[str, Any]] = [
    {"learning_rate": 1.5e-3, "n_gibbs_steps": 1, "n_iter": 14},
    {"learning_rate": 3e-3, "n_gibbs_steps": 2, "n_iter": 11},
]
JOINT: dict[str, Any] = {"n_iter": 100}  # the default rate and steps lie between those trials
DBM_STRENGTH = 0.03
SMOOTHED = {"label_smoothing": 0.1}
ADVERSARIAL = SMOOTHED | {"adversarial": 2.0, "virtual": False}
TUNING_TRIALS = [adam(0.4, 0.2, 2e-3, 12) | SMOOTHED, adam(0.1, 0, 2e-3, 12) | ADVERSARIAL]
TUNING = adam(0.2, 0.15, 3e-3, 30) | ADVERSARIAL | {"adversarial": 1.5}
N_SAMPLES, SVM_ROWS = 50, 10_000  # of each class; that a separate classifier learns from


def at_scale(model: Any, scale: Scale) -> Any:
    """If quick, a tenth of the units, and one epoch in the place of any others."""
    if not scale.is_quick:
        return model
    sizes = [max(30, size // 10) for size in model.hidden_layer_sizes]
    return model.set_params(
        hidden_layer_sizes=sizes, n_iter=1, rbm__n_iter=min(1, np.ravel(model.rbm)[0].n_iter)
    )


def run_of(study: str, choice: Choice, model: Any, **more: Any) -> Run:
    return choice.run(study, model, digits, variant=choice.rule, **more)


def layer(choice: Choice, strength: float, n_iter: int) -> MixedNormRBM:
    """The template of an architecture: groups of 20 if it has a mixed norm, or else no penalty."""
    strength *= choice.architecture == PENALISED
    return MixedNormRBM(penalty_strength=strength, penalty_rule=choice.rule, n_iter=n_iter)


def bound(model: Any, split: Split, n_steps: int) -> dict[str, float]:
    """The bound on the log-likelihood, of pixels that are drawn once with their grey level."""
    low, high = model.input_range_
    X = np.where(low + (high - low) * random_stream(1).random(split.X.shape) < split.X, high, low)
    found = log_likelihood(model, X, n_steps=n_steps, random_state=0)
    return {"bound": found.value, "bound_stderr": found.stderr, "bound_by_reverse_ais": found.lower}


def bound_scoring(n_steps: int, scale: Scale) -> Any:
    return partial(bound, n_steps=20 if scale.is_quick else n_steps)


def machine(choice: Choice, settings: dict[str, Any], n_pretrain: int = 20) -> DBM:
    rbm = layer(choice, DBM_STRENGTH, n_pretrain)
    return at_scale(DBM((500, 1000), rbm=rbm, random_state=0, **JOINT | settings), choice.scale)


def brief_machine(choice: Choice) -> DBM:
    """One whose top layer stays in use, since its joint training is short and gentle."""
    rbm = layer(choice, DBM_STRENGTH, 15).set_params(weight_decay=1e-3)
    layers = [rbm, layer(choice, DBM_STRENGTH, 15).set_params(n_gibbs_steps=3)]
    model = DBM((500, 1000), rbm=layers, n_iter=4, learning_rate=4e-4, random_state=0)
    return at_scale(model, choice.scale)


def classifier_run(study: str, choice: Choice, settings: dict[str, Any], stack: DBM) -> Run:
    """Every seed of fine-tuning starts from the same machine."""
    model = DBNClassifier(random_state=choice.seed, **choice.scale.applied_to(settings))
    return run_of(study, choice, model, stack=stack, shared=True)


def dbm_tuning(plan: Plan) -> list[Run]:
    """Short joint trainings, judged by their bound, and ways to make a classifier."""
    runs = []
    for choice in plan.choices(PLAIN):
        for trial in JOINT_TRIALS:
            model = machine(choice, trial, n_pretrain=8).set_params(random_state=choice.seed)
            run = run_of("dbm-tuning", choice, model, scoring=bound_scoring(2000, plan.scale))
            runs.append(as_trial(run, trial))
        long, brief = machine(choice, {}), brief_machine(choice)
        for trial, stack in [*((trial, long) for trial in TUNING_TRIALS), (TUNING, brief)]:
            runs.append(as_trial(classifier_run("dbm-tuning", choice, trial, stack), trial))
    return runs


def dbm(plan: Plan) -> list[Run]:
    """Classifiers that are fine-tuned from a plain and from a mixed-norm machine."""
    return [
        classifier_run("dbm", choice, TUNING, brief_machine(choice))
        for choice in plan.choices(PLAIN, PENALISED)
    ]


def without_labels(loader: Any) -> Dataset:
    return replace(loader(), y_train=None)


def dbm_likelihood(plan: Plan) -> list[Run]:
    """The bounds of a plain and of a mixed-norm machine, after long joint training."""
    runs = []
    for choice in plan.choices(PLAIN, PENALISED):
        model = machine(choice, {}).set_params(random_state=choice.seed)
        run = run_of(
            "dbm-likelihood", choice, model, scoring=bound_scoring(20_000, plan.scale), shared=True
        )
        runs.append(replace(run, data=partial(without_labels, run.data)))
    return runs


def sample_scores(model: Any, split: Split, n_steps: int, n_rows: int) -> dict[str, float]:
    """How often an SVM agrees with a sample's label, and median distances to the nearest row."""
    labels, span = np.repeat(model.classes_, N_SAMPLES), np.ptp(model.input_range_)
    drawn = sample(
        model, len(labels), label=labels, n_steps=n_steps, probabilities=True, random_state=0
    )
    classifier = SVC().fit(
        *(part[:: max(1, len(part) // n_rows)] for part in (split.X_train, split.y_train))
    )
    real = split.X[:: max(1, len(split.X) // len(labels))][: len(labels)]
    scores = {"agreement": float(np.mean(classifier.predict(drawn) == labels))}
    for name, rows in {"samples": drawn, "unseen_rows": real}.items():
        to_training, within = (
            pairwise_distances(rows, other) / span for other in (split.X_train, rows)
        )
        scores[f"{name}_to_training"] = float(np.median(to_training.min(axis=1)))
        scores[f"{name}_to_each_other"] = float(np.median(np.sort(within)[:, 1]))
    return scores


def pictures(model: Any, unseen: Any) -> dict[str, Any]:
    """Four samples of each class, with one hexadecimal digit for each pixel."""
    labels = np.tile(model.classes_, 4)
    drawn = sample(
        model, len(labels), label=labels, n_steps=1000, probabilities=True, random_state=1
    )
    levels = np.rint(15 * model.encoder_.as_images(drawn)).astype(int)
    return {"samples": ["".join(f"{level:x}" for level in row) for row in levels]}


def generative_classifier(plan: Plan) -> list[Run]:
    """The 500-500-2000 network with the labels on top."""
    runs, n_steps, n_rows = [], *((5, 200) if plan.scale.is_quick else (1000, SVM_ROWS))
    for choice in plan.choices(PLAIN):
        rbm = layer(choice, 0.0, 15)
        model = GenerativeClassifier(
            (500, 500, 2000), rbm=rbm, n_iter=40, n_gibbs_steps=3, random_state=choice.seed
        )
        scoring = partial(sample_scores, n_steps=n_steps, n_rows=n_rows)
        run = run_of("generative-classifier", choice, at_scale(model, choice.scale), shared=True)
        runs.append(replace(run, scoring=scoring, extra_measures=pictures))
    return runs


def squared_error(model: Any, split: Split) -> dict[str, float]:
    """Summed over an image's pixels, which lie between 0 and 1."""
    return {"squared_error": -model.score(split.X) * split.X.shape[1]}


def beside_pca(model: Any, split: Split) -> dict[str, float]:
    train, unseen = (X / np.ptp(model.input_range_) for X in (split.X_train, split.X))
    pca = PCA(model.hidden_layer_sizes[-1], svd_solver="covariance_eigh").fit(train)
    error = np.square(pca.inverse_transform(pca.transform(unseen)) - unseen).sum(axis=1).mean()
    return squared_error(model, split) | {"squared_error_of_pca": float(error)}


def autoencoder(plan: Plan) -> list[Run]:
    """The 1000-500-250-30 network, with and without pre-training."""
    runs = []
    for choice in plan.choices(PLAIN, UNTRAINED):
        rbm = layer(choice, 0.0, 0 if choice.architecture == UNTRAINED else 10)
        model = DeepAutoencoder((1000, 500, 250, 30), rbm=rbm, n_iter=36, random_state=choice.seed)
        runs.append(
            run_of("autoencoder", choice, at_scale(model, choice.scale), scoring=beside_pca)
        )
    return runs
