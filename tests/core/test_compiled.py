"""Numba's loops and bfloat16 products, against the plain engine and against formulas in float64."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from mnrbm import MixedNorm, MixedNormRBM, TargetSparsity
from mnrbm.engine import compiled
from mnrbm.fitting.hardware import get_backend

pytest.importorskip("numba")
torch = pytest.importorskip("torch")
ROWS = np.random.default_rng(0).random((65, 11))
VARIANTS = [
    {},
    {"penalty_strength": 0, "momentum": 0.0, "warmup_momentum": 0.0},
    {"overlap": 0.5, "center": True},
    {"penalty": MixedNorm([[0, 3], [3, 1, 7]], 9, [2.0, 0.5])},
    {"penalty": TargetSparsity(), "target_activation": 0.3},
    {"target_activation": 0.3},
    {"target_activation": 0.3, "penalty_step": "alternating"},
    {"penalty_rule": "printed"},
    {"n_gibbs_steps": 3},
    {"persistent": True, "learning_rate": 0.05},
    {"persistent": True},
    {"visible": "gaussian"},
]


@pytest.fixture(autouse=True)
def _always_compiled(monkeypatch):
    monkeypatch.setattr(compiled, "LEAST_WORK", 0)


def rbm(**changes):
    changes = {"visible": "binary"} | changes
    return MixedNormRBM(9, group_size=4, batch_size=20, n_iter=4, random_state=0, **changes)


@pytest.mark.filterwarnings("ignore:A layer")
@pytest.mark.parametrize("backend", ["numpy", "torch"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_pre_training_equals_the_plain_engine(backend, variant):
    plain, fast = (
        rbm(engine="plain", **variant).fit(ROWS),
        rbm(backend=backend, **variant).fit(ROWS),
    )
    for ours, theirs in zip(fast.parameters(), plain.parameters(), strict=True):
        assert np.allclose(ours, theirs, atol=2e-5)


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_sigmoid_is_good_to_the_last_digits_and_keeps_nan(order):
    z = np.linspace(-40, 40, 9000, dtype=np.float32).reshape(90, 100).copy(order)
    expected = expit(z.astype(float).clip(-30, 30))
    z[0, 0] = expected[0, 0] = np.nan
    compiled.CompiledNumpy().sigmoid(z, np.zeros(100, np.float32))
    assert np.allclose(z, expected, rtol=5e-7, atol=0, equal_nan=True)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 80), st.floats(0, 1), st.floats(0, 1), st.sampled_from([0.1, 3, 200]))
def test_an_annealing_step_is_a_difference_of_softpluses(n_units, before, beta, size):
    rng = np.random.default_rng(n_units)
    z, bias = size * rng.normal(size=(5, n_units)), rng.normal(size=n_units)
    expected = np.logaddexp(0, beta * (z + bias)) - np.logaddexp(0, before * (z + bias))
    for backend in compiled.CompiledNumpy(), get_backend("numpy"), get_backend("torch"):
        p = backend.asarray(np.array(z, order="F"))
        gain = backend.anneal(p, backend.asarray(bias), before, beta)
        assert np.allclose(backend.to_numpy(gain), expected.sum(1), atol=3e-5 * max(size, 1))
        assert np.allclose(backend.to_numpy(p), expit(beta * (z + bias)), atol=2e-5)


def test_weights_are_rounded_as_pytorch_rounds_them():
    backend = compiled.fastest(get_backend("torch", precision="bfloat16"), 1)
    W, V = torch.randn(40, 50, generator=torch.manual_seed(0)), torch.zeros(40, 50)
    W[0, :2] = torch.tensor([1 + 2**-8, 1 + 3 * 2**-8])  # ties
    rounded, nothing = torch.zeros(40, 50).bfloat16(), (torch.zeros(40, 2), torch.zeros(2, 50))
    backend.accelerate(W, V, rounded, nothing, 0.1, 0.9, 0)
    assert torch.equal(rounded, W.bfloat16())


SCRIPT = """
import sys
import numpy as np
{before}
from mnrbm import MixedNormRBM
from mnrbm.engine import compiled
X = np.random.default_rng(0).random((200, 30))
rbm = MixedNormRBM(20, n_iter=2, random_state=0, backend={backend!r})
usual = rbm.fit(X).components_
assert not sys.modules.get("numba")
compiled.LEAST_WORK = 0
assert np.allclose(rbm.fit(X).components_, usual, atol=1e-5)
{after}
"""


@pytest.mark.parametrize(
    ("backend", "before", "after"),
    [
        ("numpy", "sys.modules['numba'] = None", "assert (rbm.components_ == usual).all()"),
        (
            "torch",
            "import torch; torch.set_num_threads(2)",
            "assert torch.get_num_threads() == 2 and sys.modules['numba'].get_num_threads() == 3",
        ),
    ],
)
@pytest.mark.slow
def test_all_works_without_numba_and_on_threads_whose_counts_are_left_alone(backend, before, after):
    script = SCRIPT.format(backend=backend, before=before, after=after)
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"NUMBA_NUM_THREADS": "3"}
    )


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["load_overload", "save_overload"])
def test_a_cache_that_fails_does_not_stop_a_loop(monkeypatch, fault):
    from numba.core.caching import Cache

    from mnrbm.engine import kernels

    def fail(*_):
        raise EOFError if fault == "load_overload" else OSError(28, "No space left on device")

    monkeypatch.setattr(Cache, "load_overload", lambda *_: None)
    monkeypatch.setattr(Cache, fault, fail)
    delta, half = np.ones(3, np.float32), np.full(3, 0.5, np.float32)
    kernels.compiled.__wrapped__(kernels.through_sigmoid, False)(delta, half)
    assert (delta == 0.25).all()
