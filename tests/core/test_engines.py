"""The fast engine against the book's loop, and a reader's own parts on both."""

import importlib.util
import itertools
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnrbm import (
    DBN,
    BinaryUnits,
    DBNClassifier,
    FreshChains,
    MixedNorm,
    MixedNormRBM,
    PersistentChains,
    TargetSparsity,
    log_partition,
    sample,
)
from mnrbm.energy import visible_probabilities
from mnrbm.momentum import at_rest

BACKENDS = ["numpy"] + ["torch"] * bool(importlib.util.find_spec("torch"))
X = np.random.default_rng(0).random((23, 7))  # the last batch is longer than the others
SMALL = {"n_components": 6, "group_size": 4, "batch_size": 10, "n_iter": 3, "warmup_epochs": 1}


class Spins:
    """Visible units that are -1 or +1."""

    def mean(self, h, theta):
        return np.tanh(h @ theta.weights.T + theta.visible_bias)

    def draw(self, mean, rng):
        return np.where(2 * rng.random(mean.shape) - 1 < mean, 1.0, -1.0)

    def energy(self, x, theta):
        return -x @ theta.visible_bias


class Wanderers:
    """A sampler with fewer chains than rows, whose state is no array."""

    def run(self, x, chains, theta, units, rng):
        ends, _ = FreshChains(1, True).run(
            chains["ends"] if chains else x[:3], None, theta, units, rng
        )
        return ends, {"ends": ends}


PENALTIES = [
    {"penalty_strength": 0},
    {"penalty": TargetSparsity(0.2)},
    {"penalty": MixedNorm([[0, 1, 2], [2, 5]], 6, weights=[0.5, 2.0])},
    *({"penalty_rule": r, "overlap": 0.5} for r in ("gradient", "printed", "printed-descent")),
]
CHAINS = [
    {"persistent": persistent, "n_gibbs_steps": k, "sample_visible": drawn}
    for persistent, k, drawn in itertools.product([False, True], [1, 3], [False, True])
] + [{"sampler": sampler} for sampler in (FreshChains(2), PersistentChains(4), Wanderers())]
UNITS = ["binary", Spins()]


def assert_engines_agree(backend, **settings):
    plain, fast = (
        MixedNormRBM(
            **SMALL | {"random_state": 0, "visible": "binary"} | settings,
            engine=engine,
            backend=backend,
        ).fit(X)
        for engine in ("plain", "fast")
    )
    for ours, theirs in zip(plain.parameters(), fast.parameters(), strict=True):
        assert np.allclose(ours, theirs, atol=2e-6), settings
    assert plain.history_[-1] == pytest.approx(fast.history_[-1], abs=1e-6)


def every_pair(*choices):
    """Few combinations, among which each value of a setting meets each value of every other."""
    combinations = list(itertools.product(*(range(len(values)) for values in choices)))
    pairs = {picks: {*itertools.combinations(enumerate(picks), 2)} for picks in combinations}
    missing = set().union(*pairs.values())
    while missing:
        best = max(combinations, key=lambda picks: len(pairs[picks] & missing))
        missing -= pairs[best]
        yield [values[pick] for values, pick in zip(choices, best, strict=True)]


@pytest.mark.parametrize(
    ("backend", "chains", "penalty", "step", "center", "visible"),
    [*every_pair(BACKENDS, CHAINS, PENALTIES, ["joint", "alternating"], [False, True], UNITS)],
)
def test_the_engines_agree_for_every_pair_of_settings(
    backend, chains, penalty, step, center, visible
):
    assert_engines_agree(
        backend, **chains, **penalty, penalty_step=step, center=center, visible=visible
    )


@given(
    st.fixed_dictionaries(
        {
            "random_state": st.integers(0, 1000),
            "penalty_strength": st.floats(0, 2),
            "learning_rate": st.floats(0, 0.3),
            "learning_rate_schedule": st.sampled_from(["constant", "linear"]),
            "momentum": st.floats(0, 0.9),
            "weight_decay": st.floats(0, 0.1),
            "batch_size": st.integers(4, 30),
            "visible_bias_init": st.sampled_from(["zero", "log-odds"]),
            "persistent": st.booleans(),
            "penalty_step": st.sampled_from(["joint", "alternating"]),
        }
    ),
    st.sampled_from(BACKENDS),
)
def test_the_engines_agree_whatever_the_numbers(settings, backend):
    assert_engines_agree(backend, **settings)


def functions_called_by(work):
    called = set()
    sys.setprofile(lambda f, *_: called.add(f"{f.f_globals['__name__']}.{f.f_code.co_name}"))
    try:
        work()
    finally:
        sys.setprofile(None)
    return {name.removeprefix("mnrbm.") for name in called}


def test_a_plain_fit_runs_the_functions_that_the_chapters_derive():
    model = DBNClassifier(
        (6,), rbm=MixedNormRBM(**SMALL, engine="plain", visible="pixels"), n_iter=1, n_top_iter=1
    )
    called = functions_called_by(lambda: model.fit(X, np.arange(23) % 3))
    assert called >= {
        "energy.hidden_probabilities",
        "energy.visible_probabilities",
        "markov_chains.gibbs_step",
        "contrastive_divergence.cd_update",
        "mixed_norm.penalised_update",
        "momentum.accelerate",
        "training.run_epoch",
        "finetuning.fine_tune",
    }
    assert "engine.step.learn" not in called


def test_a_change_to_eq_9_changes_what_the_plain_engine_learns(monkeypatch):
    monkeypatch.setattr("mnrbm.contrastive_divergence.difference", lambda plus, _: at_rest(plus))
    model = MixedNormRBM(**SMALL, engine="plain", penalty_strength=0, weight_decay=0, center=False)
    start = model.set_params(random_state=0, n_iter=0).fit(X).components_
    assert (model.set_params(n_iter=3).fit(X).components_ == start).all()


def test_units_of_ones_own_learn_and_generate_on_their_own_scale():
    spins = np.repeat([[1.0, 1, -1, -1], [-1, -1, 1, 1]], 50, axis=0)
    model = MixedNormRBM(4, visible=Spins(), penalty_strength=0, random_state=0).fit(spins)
    assert model.input_range_ is None
    assert np.allclose(model.inverse_transform(model.transform(spins)), spins, atol=0.1)
    assert set(model.gibbs(spins).ravel()) == {-1, 1}
    assert np.mean(np.abs(sample(model, 50, random_state=0) @ spins[0]) > 3) > 0.9
    W, b, a = model.parameters()
    hs = np.array(list(itertools.product([0, 1], repeat=4)))
    by_enumeration = -np.log(np.exp(spins[0] @ b + hs @ (a + spins[0] @ W)).sum())
    assert model.free_energy(spins[:1]) == pytest.approx(by_enumeration)
    for binary_only in (lambda: model.score(spins), lambda: log_partition(model)):
        with pytest.raises(ValueError, match="visible='binary'"):
            binary_only()


def test_a_stack_gives_its_units_to_the_first_layer_alone():
    rbm = MixedNormRBM(**SMALL, visible=Spins())
    first, second = DBN((6, 5), rbm=rbm).fit(2 * X - 1).rbms_
    assert isinstance(first.visible, Spins) and second.visible == "binary"


def test_an_upper_layer_keeps_the_units_of_its_own_template():
    class Halves(BinaryUnits):
        def draw(self, mean, rng):
            return np.full_like(mean, 0.5)

    templates = [MixedNormRBM(**SMALL), MixedNormRBM(**SMALL, visible=Halves())]
    stack = DBN((6, 5), rbm=templates, random_state=0).fit(X)
    expected = stack.rbms_[0].inverse_transform(np.full((1, 6), 0.5))
    assert np.allclose(sample(stack, 4, n_steps=2, probabilities=True), expected, atol=1e-6)


@pytest.mark.parametrize("engine", ["plain", "fast"])
def test_a_subclass_of_the_binary_units_is_called(engine):
    class Dim(BinaryUnits):
        def mean(self, h, theta):
            return visible_probabilities(h, theta) / 10

    rbm = MixedNormRBM(**SMALL, visible=Dim(), engine=engine, random_state=0).fit(X)
    assert (rbm.intercept_visible_ > rbm.base_log_odds_ + 0.3).all()


class Forgetful:
    def run(self, x, chains, theta, units, rng):
        return x


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"engine": "quick"}, "engine must be one of"),
        ({"visible": Spins}, "visible must be an object with mean"),
        ({"sampler": Spins()}, "sampler must be an object with run"),
        ({"sampler": Forgetful()}, "must return a pair"),
        ({"sampler": Wanderers(), "persistent": True}, "leave out persistent"),
    ],
)
def test_a_wrong_part_is_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        MixedNormRBM(**SMALL, **settings).fit(X)
