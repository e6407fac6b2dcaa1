"""The deep generative models, against sums over every state and against finite differences."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit, logsumexp
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split

from mnrbm import (
    DBM,
    DBN,
    DBNClassifier,
    DeepAutoencoder,
    GenerativeClassifier,
    MixedNormRBM,
    inpaint,
    log_likelihood,
    sample,
)
from mnrbm.backpropagation import PLAIN
from mnrbm.deep.joint_training import joint_gradient, shifted_biases
from mnrbm.deep.mean_field import DeepMachine, as_rbm, mean_field, mean_field_terms
from mnrbm.engine import compiled
from mnrbm.estimators.measures import layer_codes

pytestmark = pytest.mark.filterwarnings("ignore:.*flat")
rng = np.random.default_rng(0)
CLASSES = 1 * (rng.random(300) < 0.3)
ROWS = 1.0 * (np.array([[1, 1, 1, 0, 0], [0, 0, 1, 1, 1]])[CLASSES] ^ (rng.random((300, 5)) < 0.1))


def states(n_units):
    return np.array(list(product([0.0, 1.0], repeat=n_units)))


def log_weights(W, b):
    """-E of every joint state, with an axis for each layer."""
    every, total = (
        [states(len(bias)) for bias in b],
        np.zeros(2 ** len(b[0])) + states(len(b[0])) @ b[0],
    )
    for depth, weights in enumerate(W):
        total = total[..., None] + (every[depth] @ weights + b[depth + 1]) @ every[depth + 1].T
    return total


def log_marginal(W, b):
    total = log_weights(W, b)
    return logsumexp(total.reshape(len(total), -1), axis=1) - logsumexp(total)


def places(X):
    return (X @ 2 ** np.arange(X.shape[1])[::-1]).astype(int)


def frequencies(X):
    return np.bincount(places(X), minlength=2 ** X.shape[1]) / len(X)


def tiny(kind, sizes, **more):
    rbm = MixedNormRBM(penalty_strength=0, n_iter=20, batch_size=30, weight_scale=0.5)
    return kind(sizes, rbm=rbm, random_state=0, **more)


JOINT = {"n_iter": 100, "learning_rate": 0.03}


@pytest.fixture(scope="module", params=[(3, 2), (3, 2, 2)])
def dbm(request):
    return tiny(DBM, request.param, **JOINT).fit(ROWS)


@pytest.fixture(scope="module")
def generative():
    return tiny(GenerativeClassifier, (3, 4), **JOINT).fit(ROWS, CLASSES)


@st.composite
def machines(draw):
    sizes = draw(st.lists(st.integers(1, 3), min_size=3, max_size=4))
    own = np.random.default_rng(draw(st.integers(0, 999)))
    W = [own.normal(size=pair) for pair in zip(sizes, sizes[1:], strict=False)]
    return DeepMachine(W, [own.normal(size=n) for n in sizes])


@settings(max_examples=30, deadline=None)
@given(machines())
def test_mean_field_only_ever_raises_a_bound(machine):
    (W, b, _), xs = machine, states(len(machine.biases[0]))
    exact = log_marginal(W, b) + logsumexp(log_weights(W, b))
    start = [np.full(len(bias), 0.5) for bias in b[1:]]
    bounds = [mean_field_terms(mean_field(xs, machine, start, n), machine) for n in (1, 2, 9)]
    assert (np.diff([*bounds, exact], axis=0) > -1e-9).all()


@settings(max_examples=30, deadline=None)
@given(machines())
def test_the_even_and_the_odd_layers_are_an_rbm(machine):
    W, b, a = as_rbm(machine)
    flat = np.exp(log_marginal([W], [b, a])).reshape(2 ** len(machine.biases[0]), -1).sum(axis=1)
    assert np.allclose(flat, np.exp(log_marginal(*machine[:2])))


@settings(max_examples=15, deadline=None)
@given(machines())
def test_the_centred_update_is_the_slope_of_the_difference_in_energy(machine):
    (W, b, _), own = machine, np.random.default_rng(0)
    data, chains = ([1.0 * (own.random((n, len(bias))) < 0.5) for bias in b] for n in (4, 6))
    offsets = [own.random(len(bias)) for bias in b]
    parts = [*W, *shifted_biases(W, b, offsets, +1)]

    def gap(vector):
        cut = np.split(vector, np.cumsum([part.size for part in parts])[:-1])
        weights = [piece.reshape(old.shape) for piece, old in zip(cut, W, strict=False)]
        table = log_weights(weights, shifted_biases(weights, cut[len(W) :], offsets, -1))
        return table[*map(places, data)].mean() - table[*map(places, chains)].mean()

    found = [part.ravel() for own in joint_gradient(data, chains, offsets, PLAIN) for part in own]
    slopes = approx_fprime(np.concatenate([part.ravel() for part in parts]), gap)
    assert np.allclose(np.concatenate(found), slopes, atol=1e-5)


def test_a_dbm_learns_its_rows_and_its_bound_is_close(dbm):
    exact = log_marginal(*dbm._deep_machine()[:2])[places(ROWS)].mean()
    assert exact > np.log(frequencies(ROWS)[places(ROWS)]).mean() - 0.15
    listed = log_likelihood(dbm, ROWS)
    assert exact - 0.2 < listed.value == listed.lower <= exact
    annealed = log_likelihood(dbm, ROWS, "ais", n_steps=300, random_state=0)
    assert annealed[::2] == pytest.approx(listed[::2], abs=0.06)


def test_a_dbm_draws_and_fills_in_as_its_distribution_says(dbm):
    p = np.exp(log_marginal(*dbm._deep_machine()[:2]))
    assert np.abs(frequencies(sample(dbm, 4000, n_steps=200, random_state=0)) - p).max() < 0.025
    filled = inpaint(dbm, np.ones((400, 5)), np.arange(5) > 1, random_state=0).mean(axis=0)
    assert filled == pytest.approx(p[-8:] @ states(5)[-8:] / p[-8:].sum(), abs=0.03)


def log_directed(lower, upper, W, bias):
    """log p(lower state | upper state), as lower × upper."""
    p = expit(upper @ W.T + bias)
    return lower @ np.log(p).T + (1 - lower) @ np.log1p(-p).T


def exact_bound(up, down, log_prior):
    xs, hs = states(5), states(3)
    log_q = log_directed(hs, xs, up[0].T, up[1]).T
    return (np.exp(log_q) * (log_directed(xs, hs, *down) + log_prior - log_q)).sum(axis=1)


def test_the_bound_of_a_dbn():
    dbn = tiny(DBN, (3, 4)).fit(ROWS)
    (W, b, a), (top, *biases) = (rbm.parameters() for rbm in dbn.rbms_)
    expected = exact_bound((W, a), (W, b), log_marginal([top], biases))[places(ROWS)].mean()
    found = log_likelihood(dbn, np.tile(ROWS, (30, 1)), random_state=0)
    assert found.value == pytest.approx(expected, abs=0.03)
    one = tiny(DBN, (3,)).fit(ROWS)
    assert log_likelihood(one, ROWS) == log_likelihood(one.rbms_[0], ROWS)


def top_of(model):
    """log p(code, label) of the top RBM, as codes × labels."""
    W, b, a = model.top_
    joint = log_marginal([W], [b, a]).reshape(8, 4)[:, [2, 1]]  # the two one-hot labels
    return joint - logsumexp(joint)


def test_a_generative_classifier_draws_each_class_as_its_distribution_says(generative):
    (up_W, up_b, *down), joint = generative.directed_[0], top_of(generative)
    for label in 0, 1:
        p = np.exp(log_directed(states(5), states(3), *down) + joint[:, label]).sum(axis=1)
        drawn = sample(generative, 4000, label=label, n_steps=100, random_state=0)
        assert np.abs(frequencies(drawn) - p / p.sum()).max() < 0.03
        assert drawn.mean(axis=0) == pytest.approx(ROWS[label == CLASSES].mean(axis=0), abs=0.12)
    expected = exact_bound((up_W, up_b), down, logsumexp(joint, axis=1))[places(ROWS)].mean()
    found = log_likelihood(generative, np.tile(ROWS, (30, 1)), random_state=0)
    assert found.value == pytest.approx(expected, abs=0.03)


def test_with_one_layer_it_classifies_by_the_exact_posterior():
    model = tiny(GenerativeClassifier, (4,), n_iter=20, learning_rate=0.03, linear=False).fit(
        ROWS[:, :3], CLASSES
    )
    joint = np.exp(top_of(model))
    assert np.allclose(
        model.predict_proba(states(3)), joint / joint.sum(1, keepdims=True), atol=1e-5
    )


def test_unlabelled_rows_are_learnt_too():
    model, few = tiny(GenerativeClassifier, (3, 4), **JOINT), slice(8)
    alone = log_likelihood(clone(model).fit(ROWS[few], CLASSES[few]), ROWS, random_state=0)
    model.fit(ROWS[few], CLASSES[few], unlabelled=ROWS[8:])
    assert log_likelihood(model, ROWS, random_state=0).value > alone.value + 0.1
    assert model.score(ROWS, CLASSES) > 0.9


def test_what_a_model_cannot_do_is_refused(generative, dbm):
    with pytest.raises(ValueError, match="not among the training labels"):
        sample(generative, label=5)
    with pytest.raises(ValueError, match="needs a GenerativeClassifier"):
        sample(dbm, label=1)
    with pytest.raises(TypeError, match="has no likelihood"):
        log_likelihood(tiny(DeepAutoencoder, (3, 2), n_iter=1).fit(ROWS), ROWS)
    for kind in DBM, DeepAutoencoder:
        with pytest.raises(ValueError, match="diverged"):
            tiny(kind, (3, 2), n_iter=5, learning_rate=1e4).fit(ROWS)


def test_a_network_starts_as_one_more_step_of_mean_field(dbm):
    model = DBNClassifier(pretrained=dbm, n_iter=0, n_top_iter=0, standardize=False).fit(
        ROWS, CLASSES
    )
    first = layer_codes(model, ROWS, 0)
    assert np.allclose(first, dbm.transform(ROWS, layer=0), atol=1e-3)


@pytest.mark.parametrize("kind", [DBM, DeepAutoencoder, GenerativeClassifier])
def test_a_warm_start_trains_on_and_the_compiled_loops_agree(kind, monkeypatch):
    X, y = np.tile(ROWS, 4)[:60], CLASSES[:60]
    model = kind((20, 16), rbm=MixedNormRBM(n_iter=1), n_iter=1, random_state=0, warm_start=True)
    found = model.fit(X, y)._hidden_layers()
    assert [record["phase"] == "pretrain" for record in model.fit(X, y).history_] == [1, 1, 0, 0]
    monkeypatch.setattr(compiled, "LEAST_WORK", 0)
    for (W, _), (same, _) in zip(found, clone(model).fit(X, y)._hidden_layers(), strict=True):
        assert np.median(np.abs(W - same)) < 1e-6


@pytest.mark.parametrize("kind", [DBM, DeepAutoencoder, GenerativeClassifier])
@pytest.mark.parametrize("depth", [0, 1])
def test_the_mixed_norm_acts_in_the_layer_that_has_it(kind, depth):
    def size(strength):
        rbms = [MixedNormRBM(penalty_strength=strength * (d == depth), n_iter=100) for d in (0, 1)]
        alone = {"linear": False} if kind is DeepAutoencoder else {}
        model = kind((6, 6), rbm=rbms, n_iter=5, random_state=0, **alone).fit(ROWS, CLASSES)
        return np.abs(layer_codes(model, ROWS, depth)).mean()

    assert size(1.0) < 0.8 * size(0)


@pytest.fixture(scope="module")
def wine():
    X, y = load_wine(return_X_y=True, as_frame=True)
    return train_test_split(X, y, random_state=0, stratify=y)


@pytest.mark.slow
def test_the_default_generative_classifier_on_a_table(wine):
    X, X_test, y, y_test = wine
    model = GenerativeClassifier(random_state=0).fit(X, y)
    assert model.score(X_test, y_test) > 0.93
    drawn = sample(model, 200, label=2, n_steps=100, random_state=0)
    assert ((drawn.mean() - X[y == 2].mean()).abs() < 0.5 * X.std()).all()


@pytest.mark.slow
def test_the_default_dbm_on_a_table(wine):
    X, X_test, _, _ = wine
    model = DBM(random_state=0).fit(X)
    drawn = pd.DataFrame(sample(model, 500, n_steps=300, random_state=0))
    assert (drawn.std() / X.std()).between(0.7, 1.3).all()
    assert np.abs(drawn.corr() - X.corr()).to_numpy().mean() < 0.12
    apart = -0.5 * ((X_test - X.mean()) / X.std()) ** 2 - np.log(X.std() * (2 * np.pi) ** 0.5)
    assert (
        log_likelihood(model, X_test, n_steps=300, random_state=0).lower
        > apart.sum(axis=1).mean() + 1
    )


@pytest.mark.slow
def test_the_default_autoencoder_on_a_table(wine):
    X, X_test, _, _ = wine
    model, standard = DeepAutoencoder(random_state=0).fit(X), (X_test - X.mean()) / X.std()
    pca = PCA(model.transform(X).shape[1]).fit((X - X.mean()) / X.std())
    ours = (model.inverse_transform(model.transform(X_test)) - X_test.to_numpy()) / X.std()
    theirs = pca.inverse_transform(pca.transform(standard)) - standard
    assert np.mean(ours.to_numpy() ** 2) < 1.1 * np.mean(np.asarray(theirs) ** 2)


@pytest.mark.parametrize(("n_rows", "n_epochs"), [(10, 100), (40, 50), (300, 10)])
def test_a_dbms_default_joint_training_is_neither_too_short_nor_too_long(n_rows, n_epochs):
    model = DBM((2, 2), rbm=MixedNormRBM(n_iter=0), batch_size=1)
    assert model.fit(ROWS[:n_rows], callback=lambda _: True).resolved_params()["n_iter"] == n_epochs
