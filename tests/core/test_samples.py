"""Defaults that learn a distribution, samples that weigh its modes, and the measures of both."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mnrbm import (
    DBM,
    GenerativeClassifier,
    MixedNormRBM,
    compare_samples,
    load,
    log_likelihood,
    plots,
    sample,
    save,
)
from mnrbm.generating import judging

rng = np.random.default_rng(0)
RATES, SHARES = rng.beta(0.5, 0.5, (3, 40)).clip(0.02, 0.98), [0.5, 0.3, 0.2]
TRAIN, TEST = 1.0 * (rng.random((2, 400, 40)) < RATES[np.repeat(range(3), [200, 120, 80])])


def shares(rows):
    fits = rows @ np.log(RATES).T + (1 - rows) @ np.log(1 - RATES).T
    return np.bincount(fits.argmax(axis=1), minlength=3) / len(rows)


@pytest.fixture(scope="module")
def rbm():
    return MixedNormRBM(20, random_state=0).fit(TRAIN)


def test_the_default_comes_near_the_true_likelihood(rbm):
    truth = np.log(np.exp(TEST @ np.log(RATES).T + (1 - TEST) @ np.log(1 - RATES).T) @ SHARES)
    assert log_likelihood(rbm, TEST).value > truth.mean() - 0.8


def test_the_default_does_not_learn_noise_by_heart():
    old, new = 1.0 * (np.random.default_rng(1).random((2, 150, 40)) < 0.5)
    assert log_likelihood(MixedNormRBM(20, random_state=0).fit(old), new).value > -40 * np.log(2.02)


@pytest.mark.slow
def test_samples_weigh_the_modes_and_a_saved_model_does_too(rbm, tmp_path):
    for model in rbm, DBM(random_state=0).fit(TRAIN):
        drawn = sample(model, 1000, n_steps=100, random_state=0)
        assert np.allclose(shares(drawn), SHARES, atol=0.08)
        save(model, tmp_path / "model.npz")
        assert (
            sample(load(tmp_path / "model.npz"), 1000, n_steps=100, random_state=0) == drawn
        ).all()


@pytest.mark.parametrize("settings", [{"persistent": False}, {"visible": "binary"}])
def test_the_papers_recipe_can_be_had(settings):
    used = MixedNormRBM(n_iter=0, **settings).fit(TRAIN).resolved_params()
    assert (used["n_components"], used["penalty_strength"], used["n_gibbs_steps"]) == (500, 0.1, 1)


def test_asking_for_groups_keeps_the_penalty():
    assert MixedNormRBM(n_iter=0, group_size=5).fit(TRAIN).penalty_strength_ == 0.1


def test_the_measures_match_plain_loops():
    a, b = TRAIN[::20, :6], TEST[::20, :6]
    apart = lambda x, rows: min(np.abs(x - y).sum() for y in rows)  # noqa: E731
    wins = [np.sign(apart(x, b) - apart(x, np.delete(a, i, 0))) for i, x in enumerate(a)]
    assert judging.own_neighbours(a, b) == pytest.approx((1 + np.mean(wins)) / 2)
    leads = [np.sign(apart(y, a[:5]) - apart(x, a[:5])) for x in a for y in b]
    assert judging.membership_auc(a[:5], a, b) == pytest.approx((1 + np.mean(leads)) / 2)


def table(rng):
    kind = rng.integers(2, size=300)
    size = pd.Series(rng.normal(5 * kind)).mask(rng.random(300) < 0.05)
    return pd.DataFrame({"kind": np.array(["a", "b"])[kind], "size": size, "n": rng.normal(kind)})


def texts(rng):
    topics = np.random.default_rng(0).dirichlet(np.full(80, 0.3), 2)
    return rng.multinomial(40, topics[rng.integers(2, size=300)])


@pytest.mark.parametrize("draw", [table, texts])
def test_the_comparison_tells_good_rows_from_shuffled_ones_and_from_copies(draw):
    rng = np.random.default_rng(0)
    train, test, good = draw(rng), draw(rng), draw(rng)
    mixed = pd.DataFrame(good).apply(lambda column: rng.permutation(column))
    mixed = mixed if draw is table else sparse.csr_array(mixed.to_numpy())
    fair, poor, copied = (compare_samples(made, train, test) for made in (good, mixed, train))
    assert np.allclose(fair.made, fair.real, rtol=0.3, atol=0.1)
    assert poor.made["classifier AUC"] > 0.7 > poor.real["classifier AUC"]
    assert copied.made["distance to training"] < 1e-6 and copied.made["membership AUC"] > 0.6
    assert len(plots.samples_against(good, test).collections[1].get_offsets()) == 300


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match="at least 10"):
        compare_samples(TRAIN[:3], TRAIN, TEST)


def test_samples_of_a_class_have_its_spread():
    y = np.arange(900) % 3
    X = np.random.default_rng(0).normal(np.array([[0, 0], [8, 2], [3, 9]])[y], 0.8)
    drawn = sample(GenerativeClassifier(random_state=0).fit(X, y), 500, label=1, random_state=0)
    assert 0.7 < drawn.var(axis=0).mean() / 0.8**2 < 1.4
