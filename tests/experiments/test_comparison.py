"""Scores of one's own, the wrong rows that a result keeps, and paired intervals."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_rel
from sklearn.datasets import load_diabetes, load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from mnrbm import MixedNormRBM, load_dataset
from mnrbm.experiments import compare, read_results, run_study, workers
from mnrbm.experiments.results import read_result, write_result
from mnrbm.experiments.studies import groups
from mnrbm.experiments.studies.plans import QUICK, Choice

X, y = load_iris(return_X_y=True)
IRIS = {"iris": (X[::2], y[::2], X[1::2], y[1::2])}
TREES = {
    "stump": DecisionTreeClassifier(max_depth=1),
    "tree": DecisionTreeClassifier(splitter="random"),
}


def results_of(right, names=("a", "b")):
    """Results for answers that are methods × seeds × rows."""
    shared = {"study": "s", "dataset": "d", "n_test": right.shape[2]}
    return pd.DataFrame(
        shared
        | {"architecture": name, "seed": seed, "test_accuracy": row.mean()}
        | {"wrong_rows": np.flatnonzero(~row).tolist()}
        for name, table in zip(names, right, strict=True)
        for seed, row in enumerate(table)
    )


@pytest.mark.parametrize(
    ("scoring", "column"),
    [
        ("f1_macro", "test_f1_macro"),
        (["f1_macro", "accuracy"], "test_f1_macro"),
        ({"mine": make_scorer(f1_score, average="macro")}, "test_mine"),
        (lambda model, X, y: f1_score(y, model.predict(X), average="macro"), "test_score"),
        (lambda model, X, y: {"f": f1_score(y, model.predict(X), average="macro")}, "test_f"),
    ],
)
def test_each_form_of_scoring_is_measured_and_resumed(scoring, column, tmp_path):
    guesses = (
        DecisionTreeClassifier(max_depth=1, random_state=0).fit(X[::2], y[::2]).predict(X[1::2])
    )
    for _ in range(2):
        stump = run_study(TREES, IRIS, scoring=scoring, out=tmp_path).iloc[0]
        assert stump[column] == f1_score(y[1::2], guesses, average="macro")
        assert stump.wrong_rows == np.flatnonzero(guesses != y[1::2]).tolist()
    with pytest.raises(ValueError, match=r"other settings \(scoring"):
        run_study(TREES, IRIS, scoring="recall_macro", out=tmp_path)


@pytest.mark.parametrize("scoring", ["f2", 3, [len], {"a": None}])
def test_a_wrong_scoring_is_refused_before_any_training(scoring):
    with pytest.raises(ValueError, match="scor"):
        run_study({"broken": DummyClassifier(strategy="none")}, IRIS, scoring=scoring)


def test_a_model_without_labels_can_be_scored_and_compared():
    models = {str(n): MixedNormRBM(3, n_iter=n) for n in (0, 30)}
    data = {"iris": (X[::2], None, X[1::2], None)}
    results = run_study(models, data, range(3), scoring=lambda model, X, y: model.score(X))
    found, scores = compare(results, "0").iloc[0], results.test_score.to_numpy().reshape(2, 3)
    assert found.covers == "seeds"
    assert np.allclose([found.low, found.high], ttest_rel(*scores[::-1]).confidence_interval())


def test_regressors_are_compared_by_r2(tmp_path):
    rows, targets = load_diabetes(return_X_y=True)
    data = {"diabetes": (rows[::2], targets[::2], rows[1::2], targets[1::2])}
    results = run_study({"ridge": Ridge(), "tree": DecisionTreeRegressor()}, data, out=tmp_path)
    found = compare(tmp_path, "ridge").iloc[0]
    assert found.difference == pytest.approx(np.diff(results.test_r2)[0]) and np.isnan(found.low)


def test_a_scorer_may_judge_each_row():
    results = run_study(TREES, IRIS, range(2), scoring={"same": lambda m, X, y: m.predict(X) == y})
    assert compare(results, "stump", "same").equals(compare(results, "stump"))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 3000), st.floats(0, 1))
def test_wrong_rows_come_back_as_they_were_written(tmp_path_factory, n_rows, share):
    rows = np.flatnonzero(np.random.default_rng(0).random(n_rows) < share).tolist()
    write_result(path := tmp_path_factory.mktemp("rows") / "run.json", {"wrong_rows": rows})
    assert read_result(path)["wrong_rows"] == rows and path.stat().st_size < 2000
    assert isinstance(json.loads(path.read_text())["wrong_rows"], list) == (len(rows) <= 300)


def test_one_seed_is_paired_by_row():
    right = np.random.default_rng(0).random((2, 1, 200)) < 0.8
    found = compare(results_of(right), "a", confidence=0.9).iloc[0]
    expected = ttest_rel(1.0 * right[1, 0], 1.0 * right[0, 0]).confidence_interval(0.9)
    assert found.covers == "rows" and np.allclose([found.low, found.high], expected)


def test_seeds_that_all_agree_add_no_certainty():
    right = np.random.default_rng(0).random((2, 1, 200)) < 0.8
    once, often = (compare(results_of(right.repeat(n, axis=1)), "a") for n in (1, 5))
    assert often.high.item() == pytest.approx(once.high.item())


def test_runs_are_paired_by_seed_whatever_their_order_and_failures_are_left_out():
    results = results_of(np.random.default_rng(0).random((2, 4, 50)) < 0.8)
    expected = compare(results[results.seed != 2], "a")
    results.loc[2, "test_accuracy"] = np.nan
    pd.testing.assert_frame_equal(compare(results.sample(frac=1, random_state=0), "a"), expected)


def test_released_results_are_compared_by_seed_and_ambiguous_ones_are_refused():
    usps = read_results(study="table1").query("dataset == 'usps'")
    found = compare(usps.query("penalty_rule == 'gradient'"), "DBN")
    assert len(found) == 8 and set(found.n_seeds) == {3} and set(found.covers) == {"seeds"}
    with pytest.raises(ValueError, match="several runs on usps with seed 0"):
        compare(usps, "DBN")
    with pytest.raises(ValueError, match="baseline must be one of.*'DBN'"):
        compare(usps, "DNB")


def test_images_are_shifted_by_two_pixels_each_way():
    dot = np.zeros((200, 28, 28), np.uint8)
    dot[:, 10, 10] = 255
    moved = groups.shifted(dot.reshape(200, -1), np.random.default_rng(0))
    places = {divmod(int(place), 28) for place in moved.argmax(axis=1)}
    assert places == {(i, j) for i in (8, 10, 12) for j in (8, 10, 12)} - {(10, 10)}


@pytest.mark.parametrize("method", ["mixed norm", "PCA", "plain, k-means"])
def test_a_run_of_the_study_of_groups_reads_digits(method, tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "N_DRAWS", 1)
    monkeypatch.setattr(groups, "KEPT_SHARES", (4,))
    data = load_dataset("mnist-sample")
    data = replace(data, X_train=data.X_train[:1500], y_train=data.y_train[:1500])
    run = groups.groups_run("groups", Choice("mnist-sample", "gradient", 0, method, QUICK), 0.15)
    record = workers.perform(run, data, tmp_path)
    clean, shifted = (record[f"test_pooled_nearest_1000_{view}"] for view in ("clean", "shifted"))
    assert clean > 0.6 and clean > shifted + 0.1
    assert len(record["wrong_rows_pooled_nearest_1000_clean"]) == round(1000 * (1 - clean))
