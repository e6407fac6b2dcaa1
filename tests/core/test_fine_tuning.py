"""The one function of fine-tuning: against autograd, and alike on every backend."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnrbm.backpropagation import (
    PLAIN,
    Network,
    cross_entropy,
    linear_units,
    loss_and_gradient,
    pack,
    sigmoid_units,
)
from mnrbm.deep.regularisation import Adam, thinned
from mnrbm.engine import compiled
from mnrbm.engine.adam import FusedAdam
from mnrbm.engine.backends import NumpyBackend
from mnrbm.engine.randomness import FastCoins, random_stream
from mnrbm.finetuning import ConjugateGradient, fine_tune
from mnrbm.fitting.hardware import get_backend
from mnrbm.units.regression import squared_error

torch = pytest.importorskip("torch")
ORACLES = {
    cross_entropy: torch.nn.functional.cross_entropy,
    squared_error: lambda scores, targets: (scores - targets).square().sum(1).mean() / 2,
}


def random_layers(sizes, rng):
    return [(rng.normal(size=shape), rng.normal(size=shape[1])) for shape in pairwise(sizes)]


@given(
    st.integers(0, 999),
    st.lists(st.tuples(st.integers(2, 5), st.booleans()), min_size=1, max_size=4),
    st.sampled_from(list(ORACLES)),
    st.sampled_from([PLAIN, NumpyBackend(np.float64)]),
    st.booleans(),
)
def test_the_gradient_is_autograds_for_any_activations_and_masks(seed, plan, criterion, ops, drops):
    rng, (sizes, are_sigmoid) = np.random.default_rng(seed), zip(*plan, strict=True)
    layers, masks = random_layers([3, *sizes], rng), []
    x, targets = rng.random((5, 3)), np.eye(sizes[-1])[rng.integers(0, 2, 5)]

    def draw(shape, rate):
        masks.append(2.0 * rng.integers(0, 2, shape) if drops else np.ones(shape))
        return masks[-1]

    network = Network(layers, [sigmoid_units if own else linear_units for own in are_sigmoid], ops)
    seen, thin = thinned(x, network, (0.5, 0.5), draw)
    loss, gradient = loss_and_gradient(seen, targets, thin if drops else network, criterion)

    free = [[torch.tensor(part, requires_grad=True) for part in layer] for layer in layers]
    h = torch.tensor(x * masks.pop(0))
    for (weights, bias), is_sigmoid in zip(free, are_sigmoid, strict=True):
        h = h @ weights + bias
        h = h.sigmoid() * torch.tensor(masks.pop(0)) if is_sigmoid else h
    (expected := ORACLES[criterion](h, torch.tensor(targets))).backward()
    assert np.isclose(loss, expected.item())
    assert np.allclose(gradient, pack([[part.grad.numpy() for part in own] for own in free]))


@pytest.mark.parametrize("work", [0, np.inf], ids=["arrays", "compiled"])
@pytest.mark.parametrize("name", ["numpy", "torch"])
@pytest.mark.parametrize("criterion", ORACLES)
@pytest.mark.parametrize("solver", ["cg", "cg on the top", "adam", "adam with dropout"])
def test_an_epoch_on_a_backend_is_the_plain_one(solver, criterion, name, work):
    rng, backend = np.random.default_rng(0), compiled.fastest(get_backend(name), work)
    layers, activations = random_layers([6, 5, 4, 3], rng), [sigmoid_units] * 2 + [linear_units]
    batches = [(rng.random((9, 6)), np.eye(3)[rng.integers(0, 3, 9)]) for _ in range(3)]
    solvers, n_frozen = [ConjugateGradient(1)] * 2, 2 * solver.endswith("top")
    if solver.startswith("adam"):
        moments, rates = np.zeros((2, 74)), (0.2, 0.3) if "dropout" in solver else (0, 0)
        steps = [enumerate([0.01] * 3, start=1) for _ in range(2)]
        solvers = [
            Adam(moments, steps[0], rates, FastCoins(random_stream(0), "C")),
            FusedAdam(backend.asarray(moments), steps[1], rates, random_stream(0), backend=backend),
        ]

    def moved(pairs):
        return [tuple(map(backend.asarray, pair)) for pair in pairs]

    plain, loss = fine_tune(Network(layers, activations), batches, criterion, solvers[0], n_frozen)
    network = Network(moved(layers), activations, backend)
    fast, fast_loss = fine_tune(network, moved(batches), criterion, solvers[1], n_frozen)
    assert np.allclose(pack(fast.layers, backend.xp), pack(plain.layers), atol=1e-4)
    assert fast_loss == pytest.approx(loss, rel=1e-4)
    has_moved = [
        abs(new[0] - old[0]).max() > 1e-3 for new, old in zip(plain.layers, layers, strict=True)
    ]
    assert has_moved == [depth >= n_frozen for depth in range(3)]


def test_a_network_with_a_linear_code_and_no_labels_learns_to_rebuild_its_input():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 6))
    network = Network(random_layers([6, 2, 6], rng), [linear_units] * 2)
    for _ in range(2):
        network, loss = fine_tune(network, [(x, x)], squared_error, ConjugateGradient(200))
    assert loss < 1e-4 * x.var()
