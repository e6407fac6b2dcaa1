"""The estimator, and the faults that RBM libraries are prone to."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mnrbm import MixedNorm, MixedNormRBM, ring_groups

pytestmark = pytest.mark.filterwarnings("error")


def rbm(**settings):
    return MixedNormRBM(
        **{"n_components": 16, "group_size": 4, "n_iter": 8, "random_state": 0} | settings
    )


def test_partial_fit_splits_its_rows_and_returns_self(small):
    X, model = small[0][:100], rbm(batch_size=10)
    assert model.partial_fit(X) is model
    assert model.transform(X).mean() < 0.9
    model.partial_fit(X).partial_fit(X)
    assert (model.components_ == rbm(batch_size=10, n_iter=3).fit(X).components_).all()
    assert not np.allclose(model.components_, rbm(n_iter=3).fit(X).components_, atol=0.01)


def test_the_first_partial_fit_fixes_the_range(small):
    model = rbm().partial_fit(small[0]).partial_fit(small[0] // 2)
    assert model.input_range_ == (0, 255) and model.n_iter_ == 2


def test_one_leftover_row_changes_little(mnist):
    hundred, one_more = (rbm(n_iter=50).fit(mnist.X_train[:n]) for n in (100, 101))
    means = [model.transform(mnist.X_test).mean() for model in (hundred, one_more)]
    assert abs(means[0] - means[1]) < 0.05 < means[1]
    assert np.corrcoef(hundred.components_.ravel(), one_more.components_.ravel())[0, 1] > 0.8


@pytest.mark.filterwarnings("ignore:.*flat")
@given(st.integers(1, 40), st.integers(1, 50), st.booleans())
def test_any_number_of_rows_suits_any_batch_size(n_rows, batch_size, persistent):
    X = np.random.default_rng(0).integers(0, 2, (n_rows, 5))
    start = rbm(n_iter=0).fit(X).components_
    moved = rbm(n_iter=2, batch_size=batch_size, persistent=persistent).fit(X).components_ - start
    assert 0 < np.abs(moved).max() < 3


@pytest.mark.parametrize("top", [16, 255])
def test_any_pixel_scale_gives_the_same_bits(small, top):
    pixels = np.rint(small[0] / 255 * top).astype(np.uint8)
    expected = rbm().fit(pixels / top)
    for X in (pixels, pixels.astype(int), pixels.astype(np.float32), sparse.csr_array(pixels)):
        model = rbm().fit(X)
        assert (model.components_ == expected.components_).all()
        assert np.allclose(model.transform(X), expected.transform(pixels / top), atol=1e-6)
    assert set(np.unique(model.gibbs(pixels))) == {0, top}


def test_gibbs_calls_differ_and_fits_do_not(small):
    X = small[0]
    first, second = rbm().fit(X), rbm().fit(X)
    assert (first.components_ == second.components_).all()
    assert (first.components_ != rbm(random_state=1).fit(X).components_).any()
    once, twice = first.gibbs(X), first.gibbs(X)
    assert (once != twice).any() and (second.gibbs(X) == once).all()


def test_score_samples_is_exact_and_in_nats(small):
    X, model = small[0], rbm().fit(small[0])
    scores = model.score_samples(X[:5])
    assert scores[3] == model.score_samples(X[3:4])[0] == model.score_samples(X[3:4])[0]
    assert model.score(X[:5]) == scores.mean() and "nats" in model.score_samples.__doc__
    model.components_[:], model.intercept_visible_[:] = 0, 0
    assert np.allclose(model.score_samples(X[:2]), -64 * np.log(2))  # 64 fair coins


@pytest.mark.parametrize("rate", [1e3, 1e8, 1e30])
def test_a_diverging_fit_names_the_learning_rate(small, rate):
    with pytest.raises(ValueError, match="diverged.*learning_rate"):
        rbm(learning_rate=rate, n_iter=50).fit(small[0])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[0.0, np.nan]], "Column 1 has no value"),
        ([[0.0, np.inf]], "infinity"),
        (np.empty((0, 3)), "0 sample.*minimum of 1"),
        ([0.0, 1.0], "Reshape your data"),
        (np.zeros((2, 4, 4)), "dim"),
    ],
)
def test_bad_input_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        rbm().fit(X)


def test_a_wrong_feature_count_is_named(small):
    model = rbm().fit(small[0])
    for method in (model.transform, model.partial_fit, model.gibbs, model.free_energy, model.score):
        with pytest.raises(ValueError, match="63 features.*expecting 64"):
            method(small[0][:, 1:])
    with pytest.raises(ValueError, match="64 columns.*16 hidden"):
        model.inverse_transform(small[0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"overlap": 20}, "overlap.*0.2 for 20%"),
        ({"overlap": "20%"}, "overlap must be a number"),
        ({"groups": [[0, 16]]}, "index 16.*from 0 to 15"),
        ({"groups": [[-1]]}, "index -1"),
        ({"groups": [[0, 0]]}, "distinct integers"),
        ({"groups": [[0], []]}, "Group 1"),
        ({"groups": [0, 1]}, "Group 0 must be a list"),
        ({"groups": 5}, "list of unit indices"),
        ({"group_size": 0}, "group_size"),
        ({"penalty_rule": "paper"}, "'gradient', 'printed'"),
        ({"penalty_strength": -1}, "penalty_strength"),
        ({"penalty": len}, "value.*gradient"),
        ({"penalty": MixedNorm([[0]], 8)}, "for 8 units"),
        ({"penalty": MixedNorm([[0]], 16), "groups": [[1]]}, "either groups or penalty"),
        ({"momentum": 1}, "below 1"),
        ({"n_iter": 2.5}, "whole number"),
        ({"input_range": (1, 0)}, "input_range"),
        ({"backend": "jax"}, "'numpy' or 'torch'"),
        ({"device": "cuda"}, "backend='torch'"),
        ({"n_components": 10**12}, "GB of memory"),
    ],
)
def test_a_bad_setting_is_named(small, settings, message):
    with pytest.raises(ValueError, match=message):
        rbm(**settings).fit(small[0])


class OwnNorm:
    def value(self, p):
        return np.linalg.norm(p.reshape(len(p), -1, 4), axis=2).sum(axis=1)

    def gradient(self, p):
        grouped = p.reshape(len(p), -1, 4)
        return (grouped / np.linalg.norm(grouped, axis=2, keepdims=True)).reshape(p.shape)


@pytest.mark.parametrize("step", ["joint", "alternating"])
def test_every_way_of_giving_one_penalty_agrees(small, step):
    expected = rbm(n_iter=2, penalty_step=step).fit(small[0]).components_
    for choice in (
        {"groups": ring_groups(16, 4)},
        {"groups": np.arange(16).reshape(4, 4)},
        {"groups": lambda n: ring_groups(n, 4)},
        {"penalty": MixedNorm(ring_groups(16, 4), 16)},
        {"penalty": OwnNorm()},
    ):
        model = rbm(n_iter=2, penalty_step=step, group_size=7, **choice).fit(small[0])
        assert np.allclose(model.components_, expected, atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [{"n_gibbs_steps": 5}, {"persistent": True}, {"persistent": True, "center": False}],
)
def test_true_chains_learn_a_known_distribution(settings):
    rng = np.random.default_rng(0)
    X = (rng.random((1003, 1)) < 0.3) ^ (rng.random((1003, 4)) < 0.1)  # four noisy copies of a coin
    model = rbm(
        n_components=4, penalty_strength=0, n_iter=150, learning_rate_schedule="linear", **settings
    )
    xs = np.array(list(np.ndindex(2, 2, 2, 2)))
    p = np.exp(-model.fit(X).free_energy(xs))
    truth = sum(
        share * np.where(xs == coin, 0.9, 0.1).prod(axis=1) for coin, share in [(0, 0.7), (1, 0.3)]
    )
    assert np.abs(p / p.sum() - truth).max() < 0.04


def test_small_data_get_500_updates(small):
    epochs = [rbm(n_iter=None, batch_size=size).fit(small[0]).n_iter_ for size in (100, 15)]
    assert epochs == [167, 50]


def test_input_ranges(small):
    X = small[0] / 255
    assert rbm().fit(1.2 * X - 0.1).input_range_ == (0, 1)
    assert rbm().fit(2 * X - 1).input_range_ == (-1, 1)
    assert rbm().fit(X / 4 - 0.125).input_range_ == (-0.125, 0.125)  # signed, and not overshoot
    assert rbm(batch_size=10**9).fit(X).n_iter_ == 8
    mixed = np.column_stack([X, 1e4 * X[:, 27]])
    model = rbm(input_range="per-feature").fit(mixed)
    assert model.inverse_transform(model.transform(mixed))[:, -1].mean() > 1000


def test_input_on_another_scale_names_both_ranges(small):
    with pytest.warns(UserWarning, match="from 0 to 255, lies far outside.*0 to 1"):
        rbm().fit(small[0] / 255).transform(small[0])
    with pytest.warns(UserWarning, match="from 0 to 1, fills only a sliver.*0 to 255"):
        rbm().fit(small[0]).transform(small[0] / 255)


def test_a_memory_map_is_never_converted_whole(tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).integers(0, 256, (100_000, 400), np.uint8))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    rbm(n_components=4, n_iter=1, batch_size=500, learning_rate=1e-3).fit(X).transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
