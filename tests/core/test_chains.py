"""Tempering, jumps and the recipe for chains, against enumeration."""

import importlib.util
import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from mnrbm import DBN, BinaryUnits, MixedNormRBM, Tempering, sample
from mnrbm.energy import Parameters
from mnrbm.generating.jumps import jump
from mnrbm.units.categorical import TableUnits

BACKENDS = ["numpy"] + ["torch"] * bool(importlib.util.find_spec("torch"))
rng = np.random.default_rng(0)
BITS = 1.0 * (rng.random((40, 5)) < 0.4)
TABLE = pd.DataFrame(
    {"town": rng.choice(list("abc"), 40), "height": rng.normal(5, 2, 40), "snow": BITS[:, 0]}
).mask(rng.random((40, 3)) < 0.15)
WAYS = {
    "jumps": ({"persistent": True}, BITS),
    "tempering": ({"sampler": Tempering(3, n_chains=7)}, BITS),
    "table": ({"sampler": Tempering(3, n_chains=7), "visible": "auto"}, TABLE),
}

pytestmark = pytest.mark.filterwarnings("ignore:.*flat")


def states(n_units):
    return np.array(list(itertools.product([0.0, 1.0], repeat=n_units)))


def joint(xs, theta, own_energy=0):
    """p(x, h) for these visible states and all hidden ones, from the energy alone."""
    W, b, a = theta
    hs = states(len(a))
    return softmax(xs @ W @ hs.T + (xs @ b - own_energy)[:, None] + hs @ a)


def frequencies(rows, xs):
    return (rows[:, None] == xs).all(axis=2).mean(axis=0)


def machine(seed, scale):
    draw = np.random.default_rng(seed).normal
    return Parameters(scale * draw(size=(4, 3)), draw(size=4), draw(size=3))


def small(way, **more):
    usual = {"group_size": 2, "n_iter": 4, "batch_size": 10, "random_state": 0}
    return MixedNormRBM(4, **usual | WAYS[way][0] | more)


@settings(max_examples=8)
@given(st.integers(0, 999), st.floats(0, 4), st.integers(4, 6))
def test_every_rung_reaches_its_own_distribution(seed, scale, n_rungs):
    theta, xs, rng = machine(seed, scale), states(4), np.random.default_rng(seed)
    _, (ladder, *_) = Tempering(n_rungs, 2000, 60).run(xs[:1], None, theta, BinaryUnits(), rng)
    for rows, beta in zip(ladder, np.linspace(1, 0, n_rungs), strict=True):
        truth = joint(xs, [beta * part for part in theta]).sum(axis=1)
        assert np.abs(frequencies(rows, xs) - truth).max() < 0.04


@settings(max_examples=10)
@given(st.integers(0, 999), st.floats(0, 3), st.integers(1, 5))
def test_a_jump_keeps_the_models_distribution_whatever_the_batch(seed, scale, n_rows):
    theta, xs, rng = machine(seed, scale), states(4), np.random.default_rng(seed)
    truth = joint(xs, theta).sum(axis=1)
    before = xs[rng.choice(16, 20_000, p=truth)]
    after = jump(before, rng.random((n_rows, 4)), theta, rng)
    assert (after != before).any() and np.abs(frequencies(after, xs) - truth).max() < 0.015


def test_tempering_weighs_the_distant_modes_of_a_mixed_table():
    units = TableUnits(["categorical", "gaussian", "binary"], [3, 1, 1], np.array([0.5]))
    theta = Parameters(np.array([[2.0, 0, -1, 16, 1]]).T, np.array([0, 0, 0, -8.0, 0]), np.zeros(1))
    grid = np.arange(-9, 9, 0.02)
    xs = np.array([[*town, z, bit] for town in np.eye(3) for z in grid for bit in (0, 1)])
    truth = joint(xs, theta, own_energy=xs[:, 3] ** 2).sum(axis=1)
    start, rng = np.array([[1.0, 0, 0, -4, 0]]), np.random.default_rng(0)
    sampler = Tempering(6, 2000, 150)
    ends, chains = sampler.run(start, None, theta, units, rng)
    assert np.mean(ends[:, 3] > 0) == pytest.approx(truth[xs[:, 3] > 0].sum(), abs=0.03)
    assert np.allclose(ends[:, [0, 1, 2, 4]].mean(axis=0), truth @ xs[:, [0, 1, 2, 4]], atol=0.04)
    assert np.mean(ends[:, 3] ** 2) == pytest.approx(truth @ xs[:, 3] ** 2, rel=0.03)
    assert sampler.swap_rates(chains).shape == (5,) and sampler.swap_rates(chains).min() > 0.05


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("step", ["joint", "alternating"])
@pytest.mark.parametrize("way", WAYS)
def test_the_engines_agree_with_the_penalty_on(way, step, backend):
    plain, fast, unpenalised = (
        small(way, penalty_step=step, backend=backend, **more).fit(WAYS[way][1])
        for more in ({"engine": "plain"}, {"engine": "fast"}, {"penalty_strength": 0})
    )
    for ours, theirs in zip(plain.parameters(), fast.parameters(), strict=True):
        assert np.allclose(ours, theirs, atol=1e-5)
    assert fast.intercept_hidden_.sum() < unpenalised.intercept_hidden_.sum() - 0.001


@pytest.fixture(scope="module")
def two_modes():
    """Rows near all zeros and near all ones, 80 to 20, and a model with nothing else set."""
    rng = np.random.default_rng(0)
    rows = 1.0 * ((np.arange(1000) >= 800)[:, None] ^ (rng.random((1000, 30)) < 0.05))
    return rows, MixedNormRBM(6, persistent=True, random_state=0).fit(rows)


def enumerated(rbm, rows):
    """The mean log-likelihood of the rows, and the probability of the mode near all zeros."""
    W, b, a = (part.astype(float) for part in rbm.parameters())
    hs = states(len(a))
    inputs = hs @ W.T + b
    of_h = hs @ a + np.logaddexp(0, inputs).sum(axis=1)
    score = logsumexp(rows @ inputs.T + hs @ a, axis=1).mean() - logsumexp(of_h)
    return score, softmax(of_h)[inputs.mean(axis=1) < 0].sum()


def test_persistent_chains_alone_beat_cd_and_weigh_the_modes_rightly(two_modes):
    rows, rbm = two_modes
    score, share = enumerated(rbm, rows)
    assert score > enumerated(MixedNormRBM(6, persistent=False, random_state=0).fit(rows), rows)[0]
    assert share == pytest.approx(0.8, abs=0.07)


def test_tempered_samples_leave_the_mode_in_which_they_start(two_modes):
    rows, rbm = two_modes
    stuck, free = (
        sample(rbm, 400, start=np.ones((1, 30)), n_steps=200, n_temperatures=n, random_state=0)
        for n in (None, 10)
    )
    assert np.mean(stuck.mean(axis=1) < 0.5) < 0.1
    assert np.mean(free.mean(axis=1) < 0.5) == pytest.approx(enumerated(rbm, rows)[1], abs=0.07)


def test_tempered_samples_of_a_stack_are_in_the_tables_own_terms():
    dbn = DBN((4, 3), rbm=small("table"), random_state=0).fit(TABLE)
    for model in dbn, dbn.rbms_[0]:
        drawn = sample(model, 50, n_steps=5, n_temperatures=3, random_state=0)
        assert set(drawn.town) == set("abc") and 3 < drawn.height.mean() < 7


def test_a_given_setting_overrules_the_recipe():
    recipe = MixedNormRBM(persistent=True).resolved_params()
    given = MixedNormRBM(persistent=True, momentum=0.5, jumps=False).resolved_params()
    assert (recipe["jumps"], given["jumps"], given["momentum"]) == (True, False, 0.5)
    assert given["learning_rate"] == pytest.approx(recipe["learning_rate"] / 2, abs=1e-6)
    assert not MixedNormRBM(persistent=True, sample_visible=False).resolved_params()["jumps"]
    decayed, free = (small("jumps", weight_decay=decay).fit(BITS) for decay in (0.5, 0))
    assert np.abs(decayed.components_).sum() < np.abs(free.components_).sum() / 2


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"sampler": Tempering(1)}, "n_temperatures"),
        ({"sampler": Tempering(2.5)}, "n_temperatures"),
        ({"sampler": Tempering(n_chains=0)}, "n_chains"),
        ({"sampler": Tempering(n_steps=0)}, "n_steps"),
        ({"sampler": Tempering}, "sampler"),
        ({"sampler": Tempering(), "jumps": True}, "leave out jumps"),
        ({"jumps": True}, "needs persistent=True"),
        ({"jumps": True, "persistent": True, "visible": "auto"}, "binary visible units"),
        ({"jumps": "yes"}, "jumps"),
        ({"persistent": True, "n_components": "many"}, "n_components"),
        ({"persistent": True, "momentum": 1}, "momentum"),
        ({"persistent": True, "weight_decay": "some"}, "weight_decay"),
    ],
)
def test_wrong_settings_are_refused(wrong, message):
    with pytest.raises(ValueError, match=message):
        MixedNormRBM(**{"n_components": 3, "n_iter": 1} | wrong).fit(BITS)


def test_a_fit_keeps_its_swap_rates():
    """With no weights and no biases all temperatures are alike, so every swap is accepted."""
    rbm = MixedNormRBM(3, sampler=Tempering(4), weight_scale=0, learning_rate=1e-12, n_iter=4)
    rbm.set_params(visible_bias_init="zero", random_state=0)
    with warnings.catch_warnings(action="ignore"):
        assert rbm.fit(BITS).swap_rates_ == pytest.approx([1, 1, 1])
        assert (rbm.set_params(weight_scale=20).fit(BITS).swap_rates_ < 1).all()
        assert not hasattr(rbm.set_params(sampler=None).fit(BITS), "swap_rates_")
