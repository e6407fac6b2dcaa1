"""What the defaults make of data that is not digits, beside scikit-learn's simple estimators."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from mnrbm import (
    DBNClassifier,
    DBNRegressor,
    MixedNormRBM,
    RBMImputer,
    RBMOutlierDetector,
    load_dataset,
    sample,
)
from mnrbm.experiments.results import read_result
from mnrbm.units.conditioning import for_plain_input, for_standard_input, standard_of
from tools import small_tables as tool
from tools import tables

pytestmark = pytest.mark.filterwarnings("error")
BRIEF = MixedNormRBM(n_iter=20)
DIGITS = load_digits().data


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def start(X, **settings):
    return MixedNormRBM(8, n_iter=0, random_state=0, **settings).fit(X)


@pytest.mark.parametrize(
    ("X", "kind"),
    [
        (DIGITS, "pixels"),
        (16 - DIGITS, "pixels"),
        (0.4 + DIGITS / 100, "pixels"),
        (pd.DataFrame(DIGITS), "pixels"),
        (sparse.csr_array(DIGITS), "pixels"),
        (DIGITS[:, 20:30] > 7, "binary"),
        (np.where(DIGITS[:, 20:30] > 7, 1, -1), "binary"),
        (sparse.random_array((50, 200), density=0.05, rng=0), "binary"),
        (load_wine().data, "table"),
        (np.random.default_rng(0).random((50, 5)), "table"),
        (np.random.default_rng(0).normal(size=(50, 100)), "table"),
        (np.random.default_rng(0).integers(1, 6, (50, 100)), "table"),
        (np.where(DIGITS == 5, np.nan, DIGITS), "table"),
    ],
)
def test_one_look_names_the_kind(X, kind):
    model = start(X)
    assert model.data_kind_ == kind and hasattr(model, "columns_") == (kind == "table")


def test_the_look_can_be_overruled():
    assert start(DIGITS, visible="table").data_kind_ == "table"
    forced = start(wine := load_wine().data, visible="binary")
    assert np.allclose(
        forced.encoder_.encode(wine).states(float), (wine - wine.min(0)) / np.ptp(wine, axis=0)
    )


@pytest.mark.parametrize("white", [1, 255])
def test_faint_images_are_stretched_whatever_a_few_pixels_hold(white, rng):
    faint = white * (0.4 + DIGITS / 100)
    assert np.allclose(start(faint).encoder_.encode(faint).states(float), DIGITS / 16)
    hit = rng.random(faint.shape) < 0.002
    faint[hit] = np.resize([0, white], hit.sum())
    assert np.allclose(start(faint).encoder_.encode(faint).states(float)[~hit], DIGITS[~hit] / 16)


def test_later_rows_warn_only_if_their_scale_has_changed():
    X = load_breast_cancer().data
    model = start(X[:60], visible="binary")
    model.transform(X)
    X[:, 3] *= 1000
    with pytest.warns(UserWarning, match="Column 3 of the input, .* lies far outside"):
        model.transform(X)


@pytest.mark.parametrize("n_rows", [10, 200])
def test_digits_keep_the_papers_recipe(mnist, n_rows):
    X, y = mnist.X_train[:n_rows], mnist.y_train[:n_rows]
    ours = DBNClassifier((20,), rbm=MixedNormRBM(n_iter=2), n_iter=1, n_line_searches=3)
    papers = clone(ours.set_params(random_state=0))
    papers.set_params(standardize=False, linear=False, early_stopping=False)
    papers.set_params(rbm__learning_rate=0.1, rbm__visible="binary", rbm__input_range=(0, 255))
    assert np.array_equal(ours.fit(X, y).coefs_[0], papers.fit(X, y).coefs_[0])


def test_dark_ink_on_white_gains_by_being_standardised():
    digits = load_dataset("mnist-sample", size=14)
    X, y = 255 - digits.X_train, digits.y_train
    usual, plain = (
        DBNClassifier((100, 100), standardize=setting, random_state=0).fit(X[:2000], y[:2000])
        for setting in ("auto", False)
    )
    assert usual.score(X[2000:], y[2000:]) > max(0.91, plain.score(X[2000:], y[2000:]))


def test_a_given_rate_changes_no_other_setting():
    left, given = (
        MixedNormRBM(persistent=True, learning_rate=rate).resolved_params() for rate in ("auto", 1)
    )
    assert left | {"learning_rate": 1} == given


def test_samples_of_measurements_have_their_spread():
    X = load_breast_cancer().data
    made = sample(MixedNormRBM(50, random_state=0).fit(X), 1000, n_steps=200, random_state=0)
    assert np.allclose(made.std(axis=0) / X.std(axis=0), 1, atol=0.3)


def test_a_rising_series_is_forecast(rng):
    series = np.arange(500.0) + rng.normal(size=500)
    X, y = np.lib.stride_tricks.sliding_window_view(series[:-1], 3), series[3:]
    assert DBNRegressor(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.99


def test_noisy_labels_are_not_learnt_by_heart(rng):
    X = rng.normal(size=(2200, 10))
    y = X[:, 0] + rng.normal(size=2200) > 0
    ours, line = (
        log_loss(y[200:], model.fit(X[:200], y[:200]).predict_proba(X[200:]))
        for model in (DBNClassifier(random_state=0), LogisticRegression())
    )
    assert ours < line + 0.01


def test_a_few_wide_binary_rows_are_learnt():
    X, y = tables.wide(280, 1000, binary=True)
    ours, line = (
        model.fit(X[:80], y[:80]).score(X[80:], y[80:])
        for model in (DBNClassifier(rbm=BRIEF, random_state=0), LogisticRegression())
    )
    assert ours > max(0.7, line - 0.03)


@pytest.mark.slow
def test_a_deep_stack_keeps_its_layers_on_a_narrow_table():
    parts = tables.split(*tables.narrow(800, n_classes=8))
    model = DBNClassifier((30, 30, 30), random_state=0).fit(*parts["train"])
    assert model.score(*parts["validation"]) > 0.78
    model.set_params(n_iter=0, rbm=BRIEF).fit(*parts["train"])
    for tuned, rbm in zip(model.coefs_[1:], model.dbn_.rbms_[1:], strict=False):
        assert np.allclose(tuned, rbm.components_.T, atol=1e-5)


@pytest.mark.slow
def test_new_rows_raise_the_share_of_alarms_that_was_asked_for(rng):
    Z = rng.normal(size=(2200, 50))
    eager = MixedNormRBM(50, persistent=False, n_iter=60)  # which learns its rows by heart
    usual, overfit = (
        np.mean(RBMOutlierDetector(rbm, random_state=0).fit(Z[:200]).predict(Z[200:]) < 0)
        for rbm in (None, eager)
    )
    assert 0.05 < usual < 0.15 and 0.05 < overfit < 0.2


@pytest.mark.slow
def test_sparse_ratings_are_filled_better_than_by_column_means(rng):
    tastes = rng.normal(0, 0.4, (300, 1)) + rng.normal(0, 0.4, 100)
    ratings = np.clip(np.round(3.5 + tastes + rng.normal(0, 0.9, (300, 100))), 1, 5)
    hidden = rng.random(ratings.shape) < 0.85
    filled = RBMImputer(random_state=0).fit_transform(holed := np.where(hidden, np.nan, ratings))
    ours, means = (
        np.sqrt(np.mean((guess - ratings)[hidden] ** 2)) for guess in (filled, np.nanmean(holed, 0))
    )
    assert ours < means - 0.01 and 1 <= filled.min() <= filled.max() <= 5


def test_wide_input_saturates_only_at_the_papers_rate():
    X, _ = tables.wide(60, 3000, binary=True)
    layer = MixedNormRBM(300, persistent=False, n_iter=25, random_state=0)
    assert np.mean(layer.fit_transform(X).std(axis=0) > 0.1) > 0.9
    with pytest.warns(UserWarning, match="saturated.*learning_rate"):
        layer.set_params(learning_rate=0.1).fit(X)


@given(st.integers(0, 999), st.integers(1, 6), st.floats(0, 1))
def test_a_layer_gives_the_same_sums_in_either_terms(seed, n_rows, spread):
    rng = np.random.default_rng(seed)
    x = 0.5 + round(spread, 3) * rng.normal(size=(n_rows, 4)) * [1, 1, 0.01, 0]
    layer, (mean, scale) = (rng.normal(size=(4, 3)), rng.normal(size=3)), standard_of(x)
    weights, bias = standard = for_standard_input(layer, mean, scale)
    assert np.allclose((x - mean) / scale @ weights + bias, x @ layer[0] + layer[1])
    assert all(map(np.allclose, for_plain_input(standard, mean, scale), layer))


@pytest.mark.slow
def test_the_suite_scores_a_table_of_text_and_holes(tmp_path):
    tool.main(["--tables", "text and holes", "--out", str(tmp_path / "r.json")])
    found = read_result(tmp_path / "r.json")["tasks"]["classify"]["text and holes"]["figures"]
    assert found["accuracy"]["ours"] > found["accuracy"]["simple"] > 0.6
