"""The studies past the paper: which rows and labels each run may see."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from mnrbm import Dataset, DBNClassifier, MixedNormRBM, load_dataset
from mnrbm.experiments import (
    read_results,
    runner,
    runs,
    studies,
    training,
    workers,
)
from mnrbm.experiments.results import published_folder
from mnrbm.experiments.studies import generative, supervised
from mnrbm.experiments.studies.paper import PENALISED
from mnrbm.experiments.studies.plans import Choice, Scale

TINY = Scale((12,), 2, 2, is_quick=True)
PUBLISHED = [name for name in studies.STUDIES if name != "dropout-tuning"]  # no page shows that


@pytest.fixture(scope="module")
def digits():
    return load_dataset("mnist-sample")


@pytest.mark.parametrize("study", PUBLISHED)
def test_the_published_results_are_what_the_commands_would_run(study):
    repeated = (
        "best-finetuning",
        "dbm",
        "deep-penalty",
        "few-labels",
        "precision",
        "semi-supervised",
        "topics",
    )
    seeds = range(5 if study == "scenes" else 3 if study in repeated else 1)
    assert runner.unfinished(studies.plan(study, seeds=seeds), published_folder() / study) == []


@pytest.mark.parametrize("study", [name for name in PUBLISHED if name.endswith("-tuning")])
def test_trials_were_never_tested(study):
    assert not any(run.tested for run in studies.plan(study))
    results = read_results(study=study)
    assert (results.n_test == 0).all()
    assert results.filter(regex="^validation_|^log_likelihood$").notna().any(axis=1).all()


@pytest.mark.parametrize(
    "study",
    ["strength", "finetune-epochs", "likelihood-tuning", "dropout-tuning", "few-labels-tuning"],
)
@pytest.mark.parametrize(
    ("dataset", "n_rows"),
    [("mnist", 10_000), ("mnist=my/copy", 10_000), ("usps", 1_000), ("mine=mnist", 1_000)],
)
def test_the_size_of_the_validation_split_goes_by_the_sets_name(study, dataset, n_rows):
    assert {run.n_validation for run in studies.plan(study, [dataset])} == {n_rows}


def test_a_set_that_is_no_larger_than_its_validation_split_is_refused(digits):
    (run,) = studies.plan("finetune-epochs", ["mnist=mnist-sample"])
    with pytest.raises(ValueError, match="5,000 training rows: too few to hold out 10,000"):
        training.learning_data(run, digits)


def test_labels_are_drawn_evenly_by_seed_and_apart_from_the_validation_rows():
    numbered = Dataset(np.arange(900)[:, None], np.arange(900) % 3, None, None)
    run = runs.Run("s", "d", "a", 0, None, None, n_validation=300, n_labels=30)
    draws = [training.learning_data(replace(run, seed=seed), numbered) for seed in (0, 1)]
    for X, y, (held, _) in draws:
        assert np.bincount(y).tolist() == [10, 10, 10] and (X.ravel() % 3 == y).all()
        assert not set(X.ravel()) & set(held.ravel()) and (held == draws[0][2][0]).all()
    assert set(draws[0][0].ravel()) != set(draws[1][0].ravel())


def test_a_student_learns_from_guesses_and_not_from_the_hidden_labels(digits, tmp_path):
    choice = Choice("mnist-sample", "gradient", 0, PENALISED, TINY)
    run = supervised.few_label_run("s", choice, 1000, supervised.FEW_LABELS[1000])
    run = supervised.with_student(run, choice)
    run.estimator.set_params(solver="cg", n_iter=2)  # the quickest way to guess every class
    record = workers.perform(run, digits, tmp_path)

    stack = run.stack.fit(digits.X_train)
    X, y, _ = training.learning_data(run, digits)
    guesses = run.estimator.set_params(pretrained=stack).fit(X, y).predict(digits.X_train)
    student = DBNClassifier(pretrained=stack, random_state=0, **supervised.STUDENT | {"n_iter": 2})
    student.fit(digits.X_train, guesses)
    assert record["n_train"] == 100 and (guesses != digits.y_train).any()
    assert record["history"][-1]["loss"] == pytest.approx(student.history_[-1]["loss"], rel=1e-5)
    assert record["test_accuracy"] == student.score(digits.X_test, digits.y_test)


def test_more_draws_of_the_training_images_leave_the_test_images_alone(digits):
    once, thrice = (generative.binarised("mnist-sample", n_draws) for n_draws in (1, 3))
    assert (once.X_test == thrice.X_test).all() and np.unique(thrice.X_train).tolist() == [0, 1]
    draws = thrice.X_train.reshape(3, *digits.X_train.shape)
    assert (draws[0] == once.X_train).all() and (draws[1] != draws[2]).any()
    assert not draws[:, digits.X_train == 0].any() and draws[:, digits.X_train == 255].all()
    assert draws[:, digits.X_train == 64].mean() == pytest.approx(64 / 255, abs=0.02)


def test_the_measured_log_likelihood_matches_enumeration():
    X = (np.random.default_rng(0).random((200, 5)) < [0.1, 0.3, 0.5, 0.7, 0.9]).astype(float)
    rbm = MixedNormRBM(3, n_iter=20, random_state=0).fit(X)
    W, b, a = rbm.components_.T, rbm.intercept_visible_, rbm.intercept_hidden_
    visible, hidden = (np.array(list(product([0, 1], repeat=n))) for n in (5, 3))
    joint = visible @ W @ hidden.T + (visible @ b)[:, None] + hidden @ a
    log_p = logsumexp(joint, axis=1) - logsumexp(joint)
    expected = log_p[(X @ 2 ** np.arange(5)[::-1]).astype(int)].mean()
    measured = generative.log_likelihood(rbm, X, [10, 500])
    assert measured["log_likelihood"] == pytest.approx(expected, abs=0.02)
