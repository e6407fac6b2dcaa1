"""Hidden units of ±1, defined here alone, and used by the whole package."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import logsumexp

import mnrbm
from mnrbm import DBN, DBNClassifier, MixedNormRBM, Units, load, register, sample, save
from mnrbm.backpropagation import Network, linear_units, loss_and_gradient, pack
from mnrbm.contrastive_divergence import slopes
from mnrbm.deep.regularisation import draw_mask, thinned
from mnrbm.energy import Parameters
from mnrbm.engine.backends import NumpyBackend
from mnrbm.fitting.finetuning import activation_of
from mnrbm.markov_chains import gibbs_step
from mnrbm.units.kinds import BinaryColumns
from mnrbm.units.machine import Machine, block_gibbs

pytestmark = pytest.mark.filterwarnings("ignore:.*flat")


@register
class Spins(Units):
    def respond(self, u):
        return np.tanh(u)

    def draw(self, mean, rng):
        return np.where(rng.random(mean.shape) < (1 + mean) / 2, 1, -1).astype(mean.dtype)

    def log_sum(self, u):
        return np.logaddexp(-u, u).sum(axis=-1)

    def slope(self, u):
        return 1 - np.tanh(u) ** 2


rng = np.random.default_rng(0)
LABELS = np.arange(600) % 2
ROWS = 1.0 * (rng.random((600, 6)) < np.where(LABELS[:, None] == np.arange(6) // 3, 0.85, 0.15))
XS = np.array(list(itertools.product([0.0, 1.0], repeat=6)))
HS = np.array(list(itertools.product([-1.0, 1.0], repeat=4)))


def layer(**settings):
    usual = {"hidden": Spins(), "group_size": 2, "persistent": True, "n_iter": 60}
    return MixedNormRBM(4, random_state=0, **usual | {"penalty_strength": 0.01} | settings)


@pytest.fixture(scope="module")
def rbm():
    return layer().fit(ROWS)


def log_weights(rbm, x=XS):
    """log Σ exp(-E) over the spins' states, for each row."""
    W, b, a = (part.astype(float) for part in rbm.parameters())
    return x @ b + logsumexp((x @ W + a) @ HS.T, axis=1)


def probabilities(rbm):
    return np.exp(log_weights(rbm) - logsumexp(log_weights(rbm)))


def test_it_learns_what_independent_columns_cannot(rbm):
    assert mnrbm.log_likelihood(rbm, ROWS).value > 6 * np.log(0.5) + 0.8
    assert rbm.transform(ROWS).min() < -0.5


def test_its_scores_match_enumeration(rbm):
    W, _, a = rbm.parameters()
    posterior = np.exp((XS @ W + a) @ HS.T)
    assert np.allclose(rbm.transform(XS), posterior @ HS / posterior.sum(axis=1, keepdims=True))
    assert np.allclose(rbm.free_energy(XS), -log_weights(rbm))
    log_z = logsumexp(log_weights(rbm))
    assert mnrbm.log_partition(rbm) == pytest.approx((log_z, 0))
    annealed = mnrbm.log_likelihood(rbm, ROWS, "ais", n_steps=300, random_state=0)
    exact = log_weights(rbm, ROWS).mean() - log_z
    assert (annealed.value, annealed.lower) == pytest.approx((exact, exact), abs=0.05)
    own, flipped = log_weights(rbm), [log_weights(rbm, abs(XS - flip)) for flip in np.eye(6)]
    assert np.allclose(rbm.score_samples(XS), (own - np.logaddexp(own, flipped)).sum(axis=0))


@pytest.mark.parametrize("n_temperatures", [None, 3])
def test_its_samples_match_enumeration(rbm, n_temperatures):
    drawn = sample(rbm, 10_000, n_steps=60, n_temperatures=n_temperatures, random_state=0)
    frequencies = (drawn[:, None] == XS).all(axis=2).mean(axis=0)
    assert np.abs(frequencies - probabilities(rbm)).max() < 0.015


def test_it_fills_in_as_enumeration_does(rbm):
    agreeing = probabilities(rbm) * (XS[:, :2] == 1).all(axis=1)
    filled = mnrbm.inpaint(rbm, np.ones((300, 6)), np.arange(6) >= 2, random_state=0)
    assert np.allclose(filled.mean(axis=0), agreeing @ XS / agreeing.sum(), atol=0.02)


@pytest.mark.parametrize("step", ["joint", "alternating"])
def test_the_mixed_norm_moves_it_down_the_gradient_that_finite_differences_give(step):
    class Still:  # chains that end where they began leave only the penalty's part of a step
        def run(self, x, chains, theta, units, rng, hidden):
            return x, None

    settings = {"sampler": Still(), "persistent": None, "weight_decay": 0, "center": False}
    settings |= {"penalty_strength": 1, "penalty_step": step, "learning_rate": 0.1}
    before, after = (layer(**settings, n_iter=n).fit(ROWS[:100]).parameters() for n in (0, 1))

    def norm(W):
        means = np.tanh(ROWS[:100] @ W + before.hidden_bias)
        return np.linalg.norm(means.reshape(100, 2, 2), axis=2).sum(axis=1).mean()

    expected = -0.1 * slopes(norm, before.weights.astype(float))
    assert np.allclose(after.weights - before.weights, expected, atol=1e-5)


def test_it_is_saved_and_loaded_and_resumed(rbm, tmp_path):
    save(rbm, tmp_path / "model")
    mnrbm.fit_resumable(layer(), ROWS, None, tmp_path / "fit", callback=lambda m: m.n_iter_ == 7)
    for other in (
        load(tmp_path / "model"),
        mnrbm.fit_resumable(layer(), ROWS, None, tmp_path / "fit"),
    ):
        assert type(other.hidden) is Spins and (other.transform(XS) == rbm.transform(XS)).all()
        assert (sample(other, 5, random_state=0) == sample(rbm, 5, random_state=0)).all()


def test_a_table_under_spins_scores_its_cells_as_quadrature_does():
    table = pd.DataFrame({"size": rng.normal(3 * LABELS), "flag": LABELS})
    rbm = layer(n_iter=20).fit(table.mask(rng.random(table.shape) < 0.1))

    def density(size, flag=1):
        return np.exp(-rbm.free_energy(pd.DataFrame({"size": [size], "flag": [flag]}))[0])

    conditionals = density(2) ** 2 / quad(density, -15, 15)[0] / (density(2) + density(2, 0))
    row = pd.DataFrame({"size": [2.0], "flag": [1]})
    assert rbm.score_samples(row)[0] == pytest.approx(np.log(conditionals), abs=1e-5)


@pytest.mark.parametrize("solver", ["cg", "adam"])
def test_a_stack_of_them_is_fine_tuned(solver):
    settings = {"solver": solver, "n_iter": 20, "linear": False, "learning_rate": 0.02}
    model = DBNClassifier((4, 3), rbm=layer(n_iter=5), random_state=0, **settings).fit(ROWS, LABELS)
    assert model.score(ROWS, LABELS) > 0.95
    first, second = model.dbn_.rbms_
    assert type(second.visible) is Spins
    assert np.allclose(model.dbn_.transform(XS), second.transform(first.transform(XS)))
    assert set(sample(DBN((4, 3), rbm=layer(n_iter=1)).fit(ROWS), 9, n_steps=2).ravel()) == {0, 1}


def test_back_propagation_through_them_matches_finite_differences():
    layers = [(rng.normal(size=shape), rng.normal(size=shape[1])) for shape in [(6, 4), (4, 2)]]
    network = Network(layers, [activation_of(Spins()), linear_units], NumpyBackend(float))
    x, network = thinned(ROWS[:9], network, (0, 0.3), lambda *mask: draw_mask(*mask, rng))
    targets = np.eye(2)[LABELS[:9]]
    measured = slopes(lambda v: loss_and_gradient(x, targets, network.at(v))[0], pack(layers))
    assert np.allclose(loss_and_gradient(x, targets, network)[1], measured, atol=1e-7)


@given(st.integers(0, 1000), st.booleans())
def test_the_general_step_is_the_papers_for_binary_units(seed, sample_visible):
    own = np.random.default_rng(seed)
    theta = Parameters(*(3 * own.normal(size=shape) for shape in [(6, 4), 6, 4]))
    general = block_gibbs(XS, Machine(theta), np.random.default_rng(seed), sample_visible)
    assert (general == gibbs_step(XS, theta, np.random.default_rng(seed), sample_visible)).all()


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("step", ["joint", "alternating"])
def test_training_through_the_protocol_is_algorithm_1_for_binary_units(persistent, step):
    settings = {"persistent": persistent, "jumps": False, "penalty_step": step, "n_iter": 2}
    general = layer(**settings, hidden=BinaryColumns()).fit(ROWS)
    papers = layer(**settings, hidden="binary", engine="plain").fit(ROWS)
    assert np.allclose(general.components_, papers.components_, atol=1e-5)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (layer(hidden="spins"), "hidden must be an object with respond"),
        (layer(engine="plain"), "engine='plain' needs hidden='binary'"),
        (layer(target_activation=0.1), "target_activation needs hidden='binary'"),
        (layer(penalty_rule="printed"), "needs hidden='binary'"),
        (layer(sampler=mnrbm.FreshChains(), persistent=None), "sampler needs hidden='binary'"),
        (mnrbm.DBM((4, 3), rbm=layer()), "A DBM needs hidden='binary'"),
    ],
)
def test_what_is_for_binary_units_alone_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(ROWS)
