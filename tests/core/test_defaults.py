"""The defaults on tables of many shapes, and the warnings where they cannot help."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import make_friedman1

from mnrbm import DBN, DBNClassifier, DBNRegressor, MixedNormRBM
from mnrbm.deep.conditioning import for_plain_input, for_standard_input, standard_of
from mnrbm.experiments import small_tables
from mnrbm.experiments.results import read_result
from tools import small_tables as tool

pytestmark = pytest.mark.filterwarnings("error")
BRIEF = MixedNormRBM(n_iter=20)
NARROW = small_tables.split(*small_tables.narrow(800, n_classes=8))


def network(sizes=(30, 30, 30), rbm=BRIEF, **settings):
    return DBNClassifier(sizes, rbm=rbm, random_state=0, **settings)


def accuracy(model, parts):
    return model.fit(*parts["train"]).score(*parts["validation"])


@pytest.mark.parametrize("visible", ["binary", "auto"])
def test_a_narrow_table_is_learnt_by_a_deep_stack(visible):
    model = network(rbm=clone(BRIEF).set_params(visible=visible))
    assert accuracy(model, NARROW) > 0.78
    assert model.score(*NARROW["train"]) > 0.98
    assert (model.history_[-1]["pretrained_layers"] == 0) == (visible == "binary")


def test_a_classifier_that_has_not_learnt_its_rows_says_what_to_change():
    unlearnt = pytest.warns(UserWarning, match="not learnt its training rows.*standardize=True")
    with pytest.warns(UserWarning, match="flat"), unlearnt:
        network(standardize=False, n_line_searches=3).fit(*NARROW["train"])


def test_labels_that_nothing_could_learn_earn_no_warning():
    X, y = NARROW["train"]
    model = network((2,)).fit(X, np.random.default_rng(0).permutation(y))
    assert model.score(X, y) < 0.5


def test_a_stack_that_is_given_is_kept_unless_asked():
    X, y = NARROW["train"]
    with pytest.warns(UserWarning, match="flat.*varies little.*visible='auto'"):
        stack = DBN((30, 30, 30), rbm=BRIEF, random_state=0).fit(X)
    kept = network(pretrained=stack, n_iter=0).fit(X, y)
    assert np.allclose(kept.coefs_[0], stack.rbms_[0].components_.T, atol=1e-6)
    assert network(pretrained=stack, standardize=True).fit(X, y).score(X, y) > 0.98


def test_a_wide_table_saturates_only_at_the_papers_rate():
    X, _ = small_tables.wide(60, 3000, binary=True)
    layer = MixedNormRBM(300, n_iter=25, random_state=0)
    assert np.mean(layer.fit_transform(X).std(axis=0) > 0.1) > 0.9
    with pytest.warns(UserWarning, match="saturated.*learning_rate"):
        layer.set_params(learning_rate=0.1).fit(X)


def test_faint_images_give_the_same_classifier():
    bold, faint = (small_tables.digits(contrast) for contrast in (1, 0.125))
    first, second = (network((20,), n_iter=1).fit(X[:200], y[:200]) for X, y in (bold, faint))
    assert np.allclose(first.predict_proba(bold[0]), second.predict_proba(faint[0]), atol=1e-3)


def test_a_wide_column_does_not_drown_the_others():
    X, y = NARROW["train"]
    noise = np.random.default_rng(0).uniform(-1, 1, (len(X), 1))
    scores = [
        network((20,), n_iter=1).fit(both, y).score(both, y)
        for both in (np.hstack([X, width * noise]) for width in (30, 3000))
    ]
    assert min(scores) > 0.85 and abs(scores[0] - scores[1]) < 0.03


def test_a_deep_regressor_learns_a_narrow_table():
    X, y = make_friedman1(400, noise=1, random_state=0)
    model = DBNRegressor((30, 30, 30), rbm=BRIEF, random_state=0).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.7


@pytest.mark.parametrize("n_rows", [10, 200])
def test_digits_keep_the_papers_recipe(mnist, n_rows):
    X, y = mnist.X_train[:n_rows], mnist.y_train[:n_rows]
    ours = network((20,), MixedNormRBM(n_iter=2), n_iter=1, n_line_searches=3)
    papers = clone(ours).set_params(standardize=False, rbm__learning_rate=0.1)
    assert np.array_equal(ours.fit(X, y).coefs_[0], papers.fit(X, y).coefs_[0])


@given(st.integers(0, 999), st.integers(1, 6), st.floats(0, 1))
def test_a_layer_gives_the_same_sums_in_either_terms(seed, n_rows, spread):
    rng = np.random.default_rng(seed)
    x = 0.5 + round(spread, 3) * rng.normal(size=(n_rows, 4)) * [1, 1, 0.01, 0]
    layer, (mean, scale) = (rng.normal(size=(4, 3)), rng.normal(size=3)), standard_of(x)
    weights, bias = standard = for_standard_input(layer, mean, scale)
    assert np.allclose((x - mean) / scale @ weights + bias, x @ layer[0] + layer[1])
    assert all(map(np.allclose, for_plain_input(standard, mean, scale), layer))


def test_the_suite_scores_a_table_of_text_and_holes(tmp_path, monkeypatch):
    monkeypatch.setattr(tool, "MixedNormRBM", partial(MixedNormRBM, n_iter=20))
    tool.main(["--tables", "text and holes", "--layers", "20", "--out", str(tmp_path / "r.json")])
    found = read_result(tmp_path / "r.json")["tables"]["text and holes"]
    assert found["accuracy"]['visible="auto"'] > found["accuracy"]["logistic"] > 0.6
    assert not found["warned"]
