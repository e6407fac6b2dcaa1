"""Asking for a mean activation."""

import importlib.util

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from mnrbm import DBN, MixedNormRBM, TargetSparsity
from mnrbm.groups.steering import Steered

BACKENDS = ["numpy"] + ["torch"] * bool(importlib.util.find_spec("torch"))
X = load_digits().data[:1000]
WHITE = np.random.default_rng(0).laplace(size=(1000, 30))


class Squares:
    def value(self, p):
        return (p**2).sum(axis=1)

    def gradient(self, p):
        return 2 * p


def assert_on_target(p, target):
    assert p.mean() == pytest.approx(target, abs=0.015) and np.mean(p.std(axis=0) < 0.01) < 0.1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("target", [0.03, 0.2])
@pytest.mark.parametrize(
    "options",
    [
        {"group_size": 1},
        {"group_size": 20, "penalty_strength": 0},
        {"group_size": 6, "overlap": 0.5, "penalty_step": "alternating"},
        {"penalty": Squares()},
        {"penalty": TargetSparsity(0.01)},
        {"visible": "gaussian", "n_gibbs_steps": 1},
    ],
    ids=lambda options: next(iter(options)),
)
@pytest.mark.slow
def test_it_ends_on_the_target_with_its_units_alive(target, options):
    rbm = MixedNormRBM(60, target_activation=target, n_iter=70, random_state=0, **options)
    assert_on_target(rbm.fit_transform(WHITE if "visible" in options else X), target)


def test_each_layer_of_a_stack_finds_its_own_strength():
    dbn = DBN((60, 40), rbm=MixedNormRBM(target_activation=0.1), random_state=0).fit(X)
    for layer in 0, 1:
        assert_on_target(dbn.transform(X, layer=layer), 0.1)
    assert len({0.1, *(rbm.penalty_strength_ for rbm in dbn.rbms_)}) == 3
    assert MixedNormRBM(3, penalty_strength=0.3, n_iter=0).fit(X).penalty_strength_ == 0.3


@pytest.mark.filterwarnings("ignore:.*steered")
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("step", ["joint", "alternating"])
def test_the_engines_agree(backend, step):
    options = {"target_activation": 0.1, "n_iter": 3, "penalty_step": step, "backend": backend}
    plain, fast = (
        MixedNormRBM(8, group_size=4, engine=engine, random_state=0, **options)
        for engine in ("plain", "fast")
    )
    assert np.allclose(plain.fit(X[:300]).components_, fast.fit(X[:300]).components_, atol=1e-4)
    assert plain.penalty_strength_ == pytest.approx(fast.penalty_strength_, rel=1e-4)
    assert fast.penalty_strength_ != 0.1


@settings(max_examples=30)
@given(st.floats(0, 1), st.floats(0.01, 0.9))
def test_the_strength_moves_against_the_miss(mean, target):
    steered = Steered(Squares(), target, np.full(3, target))
    assert np.isfinite(steered.gradient(np.full((4, 3), mean))).all()
    assert (steered.strength - 0.1) * (mean - target) >= -1e-12


def test_on_its_target_it_is_the_penalty_itself():
    p = np.array([[0.1, 0.3], [0.3, 0.1]])
    assert np.allclose(Steered(Squares(), 0.2, np.full(2, 0.2), 3).gradient(p), 6 * p)


@pytest.mark.parametrize("model", [MixedNormRBM(20), DBN((20,), rbm=MixedNormRBM())])
def test_it_warns_when_it_cannot(model):
    rbm = getattr(model, "rbm", model)
    rbm.set_params(target_activation=0.05, learning_rate=0, weight_scale=1, n_iter=1)
    with pytest.warns(UserWarning, match="target_activation=0.05, but ended at"):
        model.fit(X)
    rbm.set_params(weight_scale=0)
    with pytest.warns(UserWarning, match="but 100% of them hardly respond"):
        model.fit(X)


@pytest.mark.parametrize("target", [0, 1, 5, -0.1, "low", float("nan")])
def test_a_target_is_a_share(target):
    with pytest.raises(ValueError, match="target_activation"):
        MixedNormRBM(target_activation=target).fit(X)
