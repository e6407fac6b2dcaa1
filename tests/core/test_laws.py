"""The laws that the defaults obey: storage is no evidence, every column has a say, a text's length
says nothing, and no default is worse than the simple rival."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.ndimage import gaussian_filter1d
from sklearn.datasets import load_digits, load_wine, make_moons
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

import mnrbm
from mnrbm import (
    DBM,
    DBN,
    DBNClassifier,
    DBNRegressor,
    DeepAutoencoder,
    GenerativeClassifier,
    MixedNormRBM,
    RBMImputer,
    RBMOutlierDetector,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DIGITS, LABELS = load_digits(return_X_y=True)
BRIEF = MixedNormRBM(n_iter=1)


def dummies(rng, n_rows=200, n_levels=10):
    return np.eye(n_levels)[rng.integers(n_levels, size=(n_rows, 8))].reshape(n_rows, -1)


def word_chances(rng, n_rows=200, n_words=100):
    topics = rng.dirichlet(np.full(n_words, 0.1), 2)[np.arange(n_rows) % 2]
    return (topics + rng.dirichlet(np.ones(n_words))) / 2


FAMILIES = {
    "binary": dummies,
    "pixels": lambda rng: rng.permutation(DIGITS)[:200],
    "counts": lambda rng: rng.multinomial(rng.integers(10, 60), word_chances(rng)),
    "table": lambda rng: rng.integers(1, 6, (200, 70)) * (rng.random((200, 70)) < 0.2),
}


def named(X):
    return pd.DataFrame(X).add_prefix("c")


STORES = [sparse.csr_array, sparse.csc_matrix, named, np.ndarray.tolist]
STORES += [lambda X: X.astype(np.uint8), lambda X: pl.from_pandas(named(X))]
STORES += [lambda X: pa.Table.from_pandas(named(X))]
seeds = st.integers(0, 999)


@settings(max_examples=25)
@given(seeds, st.sampled_from([*FAMILIES]), st.sampled_from(STORES))
def test_storage_is_no_evidence(seed, kind, store):
    X = FAMILIES[kind](np.random.default_rng(seed)).astype(float)
    plain, other = (DBN((3,), rbm=BRIEF, random_state=0).fit(own) for own in (X, store(X)))
    assert plain.data_kind_ == other.data_kind_ == kind
    assert np.allclose(plain.transform(X), other.transform(store(X)), atol=1e-4)


@settings(max_examples=25)
@given(seeds, st.sampled_from(["binary", "pixels", "counts"]), st.integers(2, 7), st.booleans())
def test_one_more_column_hides_no_other(seed, kind, power, is_whole):
    rng = np.random.default_rng(seed)
    X, more = FAMILIES[kind](rng), rng.uniform(2, 8, 200) * 10**power
    both = np.column_stack([X, more.round() if is_whole else more])
    states = MixedNormRBM(2, n_iter=0).fit(both)._rows(both).states(float)
    assert np.ptp(states, axis=0)[states.std(axis=0) > 0].min() > 0.5
    assert np.count_nonzero(states.std(axis=0)) > np.count_nonzero(X.std(axis=0))


@settings(max_examples=15)
@given(seeds, st.integers(-6, 6), st.sampled_from([10, 150]))
def test_a_measurement_among_dummies_is_seen_in_any_unit(seed, power, n_levels):
    rng = np.random.default_rng(seed)
    X = np.column_stack([dummies(rng, n_levels=n_levels), rng.random(200) * 10.0**power])
    rows = MixedNormRBM(2, n_iter=0).fit(X := sparse.csr_array(X))._rows(X)
    assert np.ptp(rows.states(float), axis=0)[[*np.flatnonzero(X.sum(axis=0))]].min() > 0.5
    assert rows.stays_sparse or n_levels == 10


@given(seeds, st.floats(1, 5))
@settings(max_examples=5)
def test_noise_leaves_digits_pixels_and_curves_a_table(seed, noise):
    rng = np.random.default_rng(seed)
    cases = rng.normal(DIGITS, noise), gaussian_filter1d(rng.normal(0, 9, (300, 100)), noise)
    assert [MixedNormRBM(2, n_iter=0).fit(X).data_kind_ for X in cases] == ["pixels", "table"]


@pytest.mark.parametrize("others", ["measured", "flags"])
def test_a_third_value_is_a_number(others):
    rng = np.random.default_rng(0)
    X = 10.0 * rng.integers(2, size=(200, 2))
    X[:, 0] += rng.normal(size=200) * (others == "measured")
    model = DBNRegressor(rbm=BRIEF, random_state=0).fit(X, X.sum(axis=1))
    assert np.allclose(model.predict([[0, 20], [0, 5], [10, -10]]), [20, 5, 0], atol=1)


@pytest.mark.parametrize("library", [pl.from_pandas, pa.Table.from_pandas])
def test_another_librarys_frame_keeps_its_names_and_kinds(library):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=60), "code": pd.Categorical(["x", "y", None] * 20)})
    X["day"] = pd.date_range("2024-01-01", periods=60)
    models = [DBNClassifier(rbm=BRIEF, random_state=0).fit(own, X.a > 0) for own in (X, library(X))]
    assert models[1].feature_names_in_.tolist() == ["a", "code", "day"]
    assert np.allclose(models[0].predict_proba(X), models[1].predict_proba(library(X)))
    with pytest.raises(ValueError, match="feature names"):
        models[1].predict(library(X[["day", "a", "code"]]))
    layer = MixedNormRBM(2, n_iter=1)
    assert RBMImputer(layer).fit_transform(library(X)).code.notna().all()
    assert [*RBMOutlierDetector(layer).fit(library(X)).blame(library(X))] == [*X]
    assert mnrbm.inpaint(layer.fit(X), library(X), library(X.isna())).code.notna().all()
    assert mnrbm.load_dataset(library(X)).feature_names == [*X]


@pytest.mark.parametrize(
    "kind", [DBN, DBM, DeepAutoencoder, DBNClassifier, GenerativeClassifier, DBNRegressor]
)
def test_a_text_said_three_times_says_the_same(kind):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.multinomial(30 + 40 * y, word_chances(rng))
    model = kind((6, 4), rbm=BRIEF, random_state=0, **{} if kind is DBN else {"n_iter": 2})
    names = "predict_proba", "predict", "transform"
    answer = next(getattr(model.fit(X, y), name) for name in names if hasattr(model, name))
    assert np.allclose(answer(X), answer(sparse.csr_array(3 * X)), atol=1e-4)


@pytest.mark.slow
@settings(max_examples=4)
@given(seeds, st.integers(1, 8), st.integers(10, 60))
def test_the_autoencoder_is_no_worse_than_pca(seed, rank, width):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(900, rank)) @ rng.normal(size=(rank, width))
    X, new = np.split((X := rng.normal(X)) / X.std(axis=0), [400])
    model = DeepAutoencoder(random_state=0).fit(X)
    ours, theirs = (
        np.mean((own.inverse_transform(own.transform(new)) - new) ** 2)
        for own in (model, PCA(len(model.code_mean_)).fit(X))
    )
    assert ours < 1.1 * theirs


def test_the_autoencoder_keeps_its_network_on_a_curve():
    angles = np.random.default_rng(0).uniform(-2, 2, (800, 1))
    X = np.sin(angles * [1, 2, 3, 1, 2, 3] + [0, 0, 0, 1.5, 1.5, 1.5])
    model = DeepAutoencoder(random_state=0).fit(X[:600])
    assert not model.is_pca_ and -model.score(X[600:]) < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("kind", [DBNClassifier, GenerativeClassifier])
@pytest.mark.parametrize("noise", [0, 3])
def test_small_digits_are_classified_as_well_as_by_logistic_regression(kind, noise):
    rng = np.random.default_rng(1)
    X, (old, new) = rng.normal(DIGITS, noise), np.split(rng.permutation(len(DIGITS)), [800])
    rival = LogisticRegression().fit(X[old] / 16, LABELS[old]).score(X[new] / 16, LABELS[new])
    assert kind(random_state=0).fit(X[old], LABELS[old]).score(X[new], LABELS[new]) > rival - 0.025


def test_the_classifier_bends_on_two_columns():
    X, y = make_moons(1300, noise=0.2, random_state=2)
    assert DBNClassifier(random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.93


def test_a_stack_is_sized_by_its_data(mnist):
    def sizes(X):
        return DBN(rbm=MixedNormRBM(n_iter=0)).fit(X).resolved_params()["hidden_layer_sizes"]

    assert sizes(load_wine().data) == sizes(DIGITS) == (100,)
    assert sizes(mnist.X_train) == (500, 500, 2000) > sizes(mnist.X_train[:300])


@pytest.mark.slow
def test_rare_flags_do_not_drown_the_one_that_matters():
    rng = np.random.default_rng(0)
    codes = rng.integers([10, 700, 700], size=(500, 3))
    X = np.hstack([*np.eye(700)[codes.T], rng.uniform(2e4, 2e5, (500, 1))])
    X, y = sparse.csr_array(X), codes[:, 0] < 5
    model = DBNClassifier(rbm=BRIEF, random_state=0).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.99
