"""Gaussian, categorical and binary columns with holes, against enumeration and quadrature."""

import importlib.util
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import kstest
from sklearn.datasets import load_iris

from mnrbm import (
    DBNClassifier,
    FreshChains,
    MixedNormRBM,
    inpaint,
    log_likelihood,
    log_partition,
    sample,
)
from mnrbm.engine.randomness import FastCoins

BACKENDS = ["numpy"] + ["torch"] * bool(importlib.util.find_spec("torch"))
rng = np.random.default_rng(0)
TOWN = rng.choice(["coast", "hill", "peak"], 60)
WHOLE = pd.DataFrame(
    {
        "town": pd.Categorical(TOWN),
        "height": 500.0 * np.unique(TOWN, return_inverse=True)[1] + rng.normal(0, 200, 60),
        "snow": np.where(rng.random(60) < np.where(TOWN == "peak", 0.9, 0.2), "yes", "no"),
    }
)
HOLED = WHOLE.mask(rng.random(WHOLE.shape) < 0.15)
HEIGHTS = np.arange(-3000, 4000, 10.0)


def small(**more):
    defaults = {"n_components": 3, "group_size": 2, "n_iter": 4, "batch_size": 20}
    return MixedNormRBM(**defaults | {"visible": "auto", "random_state": 0} | more)


@pytest.fixture(scope="module")
def rbm():
    return small(n_iter=150, learning_rate=0.1).fit(HOLED)


@pytest.fixture(scope="module")
def weights(rbm):
    """log Σ_h exp(-E) of every row, as towns × heights × snow, from the energy alone."""
    W, b, a = rbm.components_.T, rbm.intercept_visible_, rbm.intercept_hidden_
    standard = (HEIGHTS - HOLED.height.mean()) / HOLED.height.std(ddof=0)
    x = np.array([[*town, z, snow] for town in np.eye(3) for z in standard for snow in (0, 1)])
    own = x[:, 3] ** 2 / (2 * rbm.variances_[0])
    terms = [
        x @ (b + W @ h) + a @ h - own for h in map(np.array, itertools.product((0, 1), repeat=3))
    ]
    return logsumexp(terms, axis=0).reshape(3, -1, 2)


ROW, AT = pd.DataFrame({"town": ["hill"], "height": [400.0], "snow": ["yes"]}), (1, 340, 1)


def test_the_kinds_are_chosen_by_column_and_can_be_overruled():
    frame = WHOLE.assign(code=np.arange(60) % 4, spin=[-1, 1] * 30, same=7)
    kinds = [c["kind"] for c in small().fit(frame).columns_]
    assert kinds == ["categorical", "gaussian", "binary", "gaussian", "binary", "categorical"]
    chosen = small(visible={"code": "categorical", -2: "gaussian"}).fit(frame)
    assert [c["kind"] for c in chosen.columns_][3:5] == ["categorical", "gaussian"]
    assert chosen.components_.shape == (3, 3 + 1 + 1 + 4 + 1 + 1)


def test_free_energy_partition_function_and_likelihood(rbm, weights):
    log_Z = logsumexp(weights) + np.log(10)  # in metres, as the grid is
    assert rbm.free_energy(ROW)[0] == pytest.approx(-weights[AT], abs=1e-4)
    assert log_partition(rbm).value == pytest.approx(log_Z, abs=1e-4)
    assert log_likelihood(rbm, ROW).value == pytest.approx(weights[AT] - log_Z, abs=1e-4)
    found = log_likelihood(rbm, ROW, "ais", n_steps=300, random_state=0)
    assert found.stderr > 0 and found.value != found.lower
    assert [found.value, found.lower] == pytest.approx([weights[AT] - log_Z] * 2, abs=0.05)


def test_the_pseudo_likelihood(rbm, weights):
    lines = weights[:, 340, 1], weights[1, :, 1] + np.log(10), weights[1, 340]
    expected = sum(weights[AT] - logsumexp(line) for line in lines)
    assert rbm.score_samples(ROW)[0] == pytest.approx(expected, abs=1e-4)


def test_samples_follow_the_model_and_come_in_the_users_terms(rbm, weights):
    p, made = np.exp(weights - logsumexp(weights)), sample(rbm, 8000, n_steps=150, random_state=0)
    assert made.dtypes.astype(str).tolist() == WHOLE.dtypes.astype(str).tolist()
    assert made.town.value_counts(normalize=True, sort=False).tolist() == pytest.approx(
        p.sum((1, 2)), abs=0.02
    )
    assert (made.snow == "yes").mean() == pytest.approx(p[..., 1].sum(), abs=0.02)
    assert made.height.mean() == pytest.approx(p.sum((0, 2)) @ HEIGHTS, abs=20)


def test_inpainting_gives_the_conditional_mean_in_the_frames_own_order(rbm, weights):
    rows = pd.concat([ROW] * 300)[["snow", "height", "town"]]
    filled = inpaint(rbm, rows, np.array([False, True, False]), random_state=0)
    p = np.exp(weights[1, :, 1] - logsumexp(weights[1, :, 1]))
    assert filled.height.mean() == pytest.approx(p @ HEIGHTS, abs=10)
    pd.testing.assert_frame_equal(filled.drop(columns="height"), rows.drop(columns="height"))


def test_columns_that_are_named_by_numbers_are_matched_by_them():
    frame = WHOLE.set_axis([2020, 2021, 2022], axis=1)
    rbm, turned = small().fit(frame), frame.iloc[:, ::-1]
    assert (rbm.transform(turned) == rbm.transform(frame)).all()
    assert sample(rbm, 2, n_steps=2).columns.tolist() == [2020, 2021, 2022]
    filled = [inpaint(rbm, X, X.columns == 2021, random_state=0)[2021] for X in (frame, turned)]
    assert (filled[0] == filled[1]).all()


def test_a_missing_label_is_not_a_missing_cell():
    with pytest.raises(ValueError, match=r"y contains NaN: row \d+ has no label"):
        DBNClassifier((3,), rbm=small()).fit(HOLED, HOLED.snow)


def test_a_new_category_is_a_missing_cell(rbm):
    with pytest.warns(UserWarning, match="'town' has values that training never saw.*'moor'"):
        assert (
            rbm.transform(ROW.assign(town="moor")) == rbm.transform(ROW.assign(town=None))
        ).all()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("chains", [{}, {"persistent": False}, {"sampler": FreshChains(2, True)}])
@pytest.mark.parametrize("X", [HOLED, WHOLE[["height"]]], ids=["mixed", "gaussian"])
def test_the_engines_agree(backend, chains, X):
    for step, center in itertools.product(["joint", "alternating"], ["auto", False]):
        plain, fast = (
            small(
                engine=engine,
                backend=backend,
                penalty_step=step,
                center=center,
                weight_scale=1,
                **chains,
            ).fit(X)
            for engine in ("plain", "fast")
        )
        for ours, theirs in zip(plain.parameters(), fast.parameters(), strict=True):
            assert np.allclose(ours, theirs, atol=1e-5)
        assert np.allclose(plain.variances_, fast.variances_, atol=1e-4)
        assert not np.isclose(plain.variances_, 2 / 3)  # which is where they start


@settings(max_examples=10)
@given(st.integers(-6, 6), st.floats(-1e3, 1e3))
def test_the_units_of_a_measurement_make_no_difference(power, shift):
    other = WHOLE.assign(height=(WHOLE.height + shift) * 10.0**power)
    assert np.allclose(small().fit_transform(other), small().fit_transform(WHOLE), atol=1e-4)


def test_samples_of_real_measurements_have_their_spread():
    X = load_iris().data
    made = sample(
        MixedNormRBM(40, visible="gaussian", random_state=0).fit(X),
        500,
        n_steps=300,
        random_state=0,
    )
    assert made.std(axis=0) == pytest.approx(X.std(axis=0), rel=0.2)


@pytest.mark.parametrize("X", [rng.random((30, 5)) < 0.4, WHOLE], ids=["binary", "table"])
def test_the_history_has_the_held_out_pseudo_likelihood(X):
    model = small(visible="auto" if X is WHOLE else "binary").fit(X, validation_data=X)
    scale = np.log(WHOLE.height.std(ddof=0)) if X is WHOLE else 0
    assert model.history_[-1]["validation_pseudo_likelihood"] == pytest.approx(
        model.score(X) + scale, abs=1e-3
    )


def test_the_two_walks_close_in_on_a_binary_machine():
    X = rng.random((40, 6)) < 0.3
    model = small(visible="binary", n_iter=30).fit(X)
    exact, found = (
        log_likelihood(model, X, way, n_steps=200, random_state=0) for way in ("exact", "ais")
    )
    assert [found.value, found.lower] == pytest.approx([exact.value] * 2, abs=0.03)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"visible": "binary"}, WHOLE, "text in row 0, column 'town'.*visible='table'"),
        ({"visible": "binary"}, [[1, 2], [3, np.nan]], "NaN in row 1, column 1.*visible='table'"),
        ({"visible": "gaussian"}, WHOLE, "'town' holds text"),
        ({"visible": {"town": "binary"}}, WHOLE, "3 different values"),
        ({"visible": {"city": "binary"}}, WHOLE, "'city', which X lacks"),
        ({"visible": {"town": "poisson"}}, WHOLE, "visible must be one of"),
        ({"input_range": (0, 1)}, WHOLE, "leave out input_range"),
        ({"sampler": FreshChains()}, WHOLE, "sample_visible=True"),
        ({}, WHOLE.assign(height=np.nan), "'height' has no value"),
        ({}, WHOLE.assign(height=np.inf), "infinity"),
        ({}, [[f"id{i}"] for i in range(1001)], "1,001 different values, over 1,000"),
    ],
)
def test_mistakes_are_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        small(**options).fit(X)


def test_the_engines_gaussian_noise_is_gaussian():
    noise = FastCoins(np.random.default_rng(0), "F").standard_normal((1001, 99), np.float32)
    assert noise.shape == (1001, 99) and kstest(noise.ravel(), "norm").pvalue > 0.01
    assert noise.std() == pytest.approx(1, abs=0.01)
