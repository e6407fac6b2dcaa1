"""The mathematics against loops and autograd, which share no code with it."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mnrbm
from mnrbm import MixedNorm, ring_groups
from mnrbm.contrastive_divergence import exact_gradient
from mnrbm.energy import Parameters, free_energy, marginal_probability, pseudo_log_likelihood
from mnrbm.engine.step import penalty_shift
from mnrbm.mixed_norm import RULES, penalty_gradient, penalty_term
from mnrbm.training import Settings

torch = pytest.importorskip("torch")
seeds, sizes = st.integers(0, 10**6), st.integers(1, 4)
layouts = st.lists(st.sets(st.integers(0, 5), min_size=1).map(sorted), min_size=1, max_size=5)


def machine(seed, n_visible, n_hidden):
    rng = np.random.default_rng(seed)
    theta = Parameters(*(rng.normal(size=s) for s in [(n_visible, n_hidden), n_visible, n_hidden]))
    return theta, rng.integers(0, 2, (3, n_visible)).astype(float)


def states(n):
    return list(itertools.product((0, 1), repeat=n))


def weight_by_loops(x, theta):
    W, b, a = theta
    total = 0.0
    for h in states(len(a)):
        pairs = sum(x[i] * h[j] * W[i, j] for i in range(len(b)) for j in range(len(a)))
        total += math.exp(pairs + np.dot(b, x) + np.dot(a, h))
    return total


@given(seeds, sizes, sizes)
def test_probabilities_match_loops(seed, n_visible, n_hidden):
    theta, x = machine(seed, n_visible, n_hidden)
    Z = sum(weight_by_loops(state, theta) for state in states(n_visible))
    assert np.allclose(marginal_probability(x, theta), [weight_by_loops(r, theta) / Z for r in x])
    own, flips = weight_by_loops(x[0], theta), np.abs(x[0] - np.eye(n_visible))
    expected = sum(math.log(own / (own + weight_by_loops(flip, theta))) for flip in flips)
    assert np.isclose(pseudo_log_likelihood(x, theta)[0], expected)


@given(seeds, sizes, sizes)
def test_likelihood_gradient_matches_autograd(seed, n_visible, n_hidden):
    theta, x = machine(seed, n_visible, n_hidden)
    W, b, a = (torch.tensor(part, requires_grad=True) for part in theta)
    xs, hs = (torch.tensor(states(n)).double() for n in (n_visible, n_hidden))

    def log_weight(v):
        return (v @ W @ hs.T + (v @ b)[:, None] + hs @ a).logsumexp(1)

    (log_weight(torch.tensor(x)).mean() - log_weight(xs).logsumexp(0)).backward()
    for ours, theirs in zip(exact_gradient(x, theta), (W, b, a), strict=True):
        assert np.allclose(ours, theirs.grad.numpy())


@given(seeds, layouts)
def test_penalty_gradient_matches_autograd_for_any_groups(seed, groups):
    theta, x = machine(seed, 4, 6)
    W, _, a = (torch.tensor(part, requires_grad=True) for part in theta)
    p = torch.sigmoid(torch.tensor(x) @ W + a)
    p.retain_grad()
    value = sum(p[:, group].norm(dim=1) for group in groups)
    value.sum().backward()
    plain, fast = penalty_gradient(x, theta, groups), MixedNorm(groups, 6)
    assert np.allclose(3 * plain.weights, W.grad.numpy())
    assert np.allclose(3 * plain.hidden_bias, a.grad.numpy())
    assert np.allclose(fast.value(p.detach().numpy()), value.detach().numpy())
    assert np.allclose(fast.gradient(p.detach().numpy()), p.grad.numpy())


@given(st.integers(1, 80), st.integers(1, 90), st.floats(0, 0.99))
def test_ring_groups_cover_the_layer_evenly(n_units, size, overlap):
    groups = ring_groups(n_units, size, overlap)
    counts = np.bincount(np.concatenate(groups), minlength=n_units)
    assert 1 <= len(groups) <= n_units == len(counts)
    assert all(len(set(group)) == len(group) <= size for group in groups)
    assert counts.min() >= 1 and counts.max() - counts.min() <= 1
    if overlap == 0:
        assert counts.max() == 1


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("gradient", -0.36 * 0.4), ("printed", 0.6 * 0.4), ("printed-descent", -0.6 * 0.4)],
)
def test_each_rule_on_a_group_of_norm_one(rule, expected):
    p = np.array([[0.6, 0.8, 0.5]])  # the third unit is in no group
    settings = Settings(MixedNorm([[0, 1]], 3), penalty_strength=1.0, penalty_rule=rule)
    for term in (penalty_term(p, [[0, 1]], rule), penalty_shift(p, settings)):
        assert np.isclose(term[0, 0], expected) and term[0, 2] == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rule", RULES)
def test_a_silent_group_gives_zero_and_not_nan(rule, dtype):
    p, groups = np.array([[0, 0, 0.5, 0.5]], dtype), [[0, 1], [2, 3]]
    fast = penalty_shift(p, Settings(MixedNorm(groups, 4), penalty_rule=rule))
    for term in (penalty_term(p, groups, rule), fast):
        assert term[0, :2].tolist() == [0, 0] and np.isfinite(term).all() and term[0, 2] != 0


@pytest.mark.filterwarnings("error")
def test_huge_weights_give_finite_free_energies():
    theta = Parameters(np.array([[1e30, -1e30]]), np.zeros(1), np.zeros(2))
    assert free_energy(np.ones((1, 1)), theta).tolist() == [-1e30]


def test_sparsity_measures_on_worked_examples():
    p = np.array([[0.9, 0, 0, 0], [0.3, 0.3, 0.3, 0.3]])
    assert np.isclose(mnrbm.mean_activation(p), 2.1 / 8)
    assert np.isclose(mnrbm.hoyer_sparsity(p), (1 + 0) / 2)
    assert mnrbm.active_groups(p, [[0, 1], [2, 3]]) == 1 / 4
    assert mnrbm.hoyer_sparsity(np.zeros((1, 4))) == 1


@pytest.mark.parametrize(
    "penalty",
    [mnrbm.TargetSparsity(0.1), mnrbm.size_weighted_norm(mnrbm.unequal_groups(9, [1, 3]), 9)],
)
def test_check_gradient_passes_a_right_gradient_and_names_a_wrong_one(penalty):
    assert mnrbm.check_gradient(penalty) < 1e-6
    penalty.gradient = lambda p, right=penalty.gradient: 1.01 * right(p)
    with pytest.raises(ValueError, match=r"at row \d+, unit \d+"):
        mnrbm.check_gradient(penalty)


@given(st.integers(3, 7), st.integers(0, 3))
def test_torus_groups_are_the_neighbourhoods(height, more):
    n_units = height * (height + more)
    for unit, group in enumerate(mnrbm.torus_groups(n_units)):
        (i, j), width = divmod(unit, height + more), height + more
        steps = itertools.product((-1, 0, 1), repeat=2)
        assert set(group) == {(i + di) % height * width + (j + dj) % width for di, dj in steps}
