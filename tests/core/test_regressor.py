"""A stack under a linear layer."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score

from mnrbm import DBNRegressor, MixedNormRBM
from mnrbm.experiments import run_study

pytestmark = pytest.mark.filterwarnings("ignore:.*flat")

X, Y = make_friedman1(300, 5, noise=0.5, random_state=0)
TWO = np.column_stack([Y, 1e4 * X[:, 0] - 3e4])
RBM = MixedNormRBM(n_iter=3, group_size=4)
SMALL = DBNRegressor((12,), rbm=RBM, n_iter=8, random_state=0)


@pytest.mark.slow
def test_the_defaults_fit_a_small_noisy_table_and_a_curved_one():
    model = DBNRegressor(random_state=0)
    assert cross_val_score(model, *load_diabetes(return_X_y=True), cv=5).mean() > 0.44
    unseen = make_friedman1(500, 5, noise=0.5, random_state=1)
    assert model.fit(X, Y).score(*unseen) > 0.9 > LinearRegression().fit(X, Y).score(*unseen)


@pytest.mark.parametrize("backend", ["numpy", "torch"])
@pytest.mark.parametrize(("solver", "n_iter"), [("cg", 8), ("adam", 200)])
def test_each_solver_learns_targets_in_different_units(solver, n_iter, backend):
    pytest.importorskip(backend)
    model = clone(SMALL).set_params(solver=solver, n_iter=n_iter, rbm__backend=backend).fit(X, TWO)
    assert r2_score(TWO, model.predict(X), multioutput="raw_values").min() > 0.6


def test_predictions_have_the_units_and_the_shape_of_the_targets():
    brief = clone(SMALL).set_params(n_iter=1, n_top_iter=1, n_line_searches=2, linear=False)
    brief.set_params(rbm__visible="binary")
    model = clone(brief).fit(X, Y)
    (W, a), (V, b) = zip(model.coefs_, model.intercepts_, strict=True)
    assert np.allclose(model.predict(X), Y.mean() + Y.std() * (expit(X @ W + a) @ V + b).ravel())
    moved = brief.fit(X, 1e9 + 64 * Y[:, None]).predict(X.astype(np.float32))
    assert moved.shape == (300, 1) and np.allclose(
        (moved[:, 0] - 1e9) / 64, model.predict(X), atol=0.01
    )
    with_constant = brief.fit(X, np.column_stack([Y, np.full(300, 4.0)]))
    assert (with_constant.predict(X)[:, 1] == 4).all()


def test_early_stopping_keeps_the_best_epoch():
    noisy = Y + np.random.default_rng(0).normal(0, 5, 300)
    model = clone(SMALL).set_params(n_iter=100, n_iter_no_change=3)
    model.fit(X[:60], noisy[:60], validation_data=(X[60:], noisy[60:]))
    scores = [epoch["validation_r2"] for epoch in model.history_ if epoch["phase"] != "pretrain"]
    assert np.argmax(scores) == len(scores) - 4
    assert model.score(X[60:], noisy[60:]) == pytest.approx(max(scores), abs=1e-5)


def test_a_fit_that_is_stopped_in_pretraining_predicts_the_mean():
    with pytest.warns(UserWarning, match="the same answer"):
        model = clone(SMALL).fit(X, TWO, callback=lambda _: True)
    assert np.allclose(model.predict(X), TWO.mean(axis=0))


def test_a_study_scores_regressors():
    data = X[:200], Y[:200], X[200:], Y[200:]
    results = run_study({"ours": SMALL, "linear": LinearRegression()}, {"friedman": data})
    for model, row in zip([SMALL, LinearRegression()], results.itertuples(), strict=True):
        errors = clone(model).fit(*data[:2]).predict(data[2]) - data[3]
        assert row.n_test == 100 and row.test_rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
        assert row.test_r2 == pytest.approx(1 - np.mean(errors**2) / data[3].var())


@pytest.mark.parametrize(
    ("y", "validation", "message"),
    [
        (None, None, "requires y"),
        (np.r_[np.nan, Y[1:]], None, "y contains NaN"),
        (["high"] * 300, None, "could not convert"),
        (Y, X, r"must be a tuple \(X, y\)"),
        (Y, (X, TWO), "have 2 targets each"),
    ],
)
def test_wrong_targets_are_refused(y, validation, message):
    with pytest.raises(ValueError, match=message):
        clone(SMALL).fit(X, y, validation_data=validation)
