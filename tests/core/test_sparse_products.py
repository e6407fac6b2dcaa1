"""Products that skip zeros, against float64, and whole fits with them against the plain engine."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit

from mnrbm import MixedNormRBM, log_partition
from mnrbm.engine import compiled
from mnrbm.engine.randomness import random_stream
from mnrbm.engine.sparse import SparseNumpy

pytest.importorskip("numba")
pytestmark = pytest.mark.slow
SIDES = st.sampled_from([3, 16, 23, 64, 65, 128, 144, 250, 450])
DENSITIES = st.sampled_from([(0, 0), (0.02, 0.1), (0.3, 0.3), (0.2, 1), (1, 1)])


@pytest.mark.parametrize("n_threads", [1, 2])
@settings(max_examples=150, deadline=None)
@given(SIDES, SIDES, SIDES, DENSITIES, st.text("CF", min_size=3, max_size=3), st.booleans())
def test_a_product_of_any_shape_layout_and_density(n_threads, m, k, n, shares, orders, keeps):
    rng = np.random.default_rng(m * k + n)
    a = rng.normal(size=(m, k)) * (rng.random((m, k)) < np.repeat(shares, [k // 2, k - k // 2]))
    b, old = rng.normal(size=(k, n)), rng.normal(size=(m, n))
    given = a, b, old if keeps else np.nan * old
    left, right, out = (
        np.array(x, np.float32, order=o) for x, o in zip(given, orders, strict=True)
    )
    SparseNumpy(n_threads).product(left, right, out, 0.7, 0.5 * keeps)
    assert np.allclose(out, 0.7 * a @ b + 0.5 * keeps * old, atol=1e-4)


@pytest.mark.parametrize("n_threads", [1, 2])
@settings(max_examples=60, deadline=None)
@given(SIDES, SIDES, SIDES, DENSITIES, st.text("CF", min_size=2, max_size=2), st.booleans())
def test_a_response_and_its_draw(n_threads, m, k, n, shares, orders, is_laid_out):
    rng, backend = np.random.default_rng(m * k + n), SparseNumpy(n_threads)
    a = np.array(rng.random((m, k)) < shares[0], np.float32, order=orders[0])
    W, bias = rng.standard_normal((n, k), np.float32).T, rng.standard_normal(n, np.float32)
    p, states = (np.empty((m, n), np.float32, orders[1]) for _ in range(2))
    ours, numpys = random_stream(n), random_stream(n)
    backend.respond(a, (backend.factor(W) if is_laid_out else W, bias), p, states, ours, 0.5)
    assert np.allclose(p, expit(0.5 * a.astype(float) @ W + bias), atol=1e-5)
    coins = numpys.bit_generator.random_raw((m * n + 3) // 4).view(np.uint16)[: m * n]
    assert np.array_equal(states, p + coins.reshape(m, n, order=orders[1]) / np.float32(2**16) >= 1)
    assert ours.random() == numpys.random()


@pytest.mark.parametrize("n_threads", [1, 2])
@settings(max_examples=60, deadline=None)
@given(SIDES, SIDES, SIDES, DENSITIES, st.sampled_from([0, 0.9]))
def test_a_step_with_momentum_and_decay(n_threads, m, k, n, shares, momentum):
    rng = np.random.default_rng(m * k + n)
    a = rng.random((m, k)) * (rng.random((m, k)) < np.repeat(shares, [k // 2, k - k // 2]))
    b, W, V = (rng.normal(size=shape) for shape in [(k, n), (m, n), (m, n)])
    *factors, new_W, new_V = (np.array(x, np.float32, order="F") for x in (a, b, W, V))
    SparseNumpy(n_threads).accelerate(new_W, new_V, new_W, factors, 0.1, momentum, 0.01)
    V = momentum * V + 0.1 * a @ b - 0.01 * W
    assert np.allclose(new_V, V, atol=1e-4) and np.allclose(new_W, W + V, atol=1e-4)


@pytest.mark.parametrize("input_range", ["auto", (0, 3), (-1, 9), "per-feature"])
def test_a_sparse_matrix_is_transformed_as_its_dense_form(input_range, recwarn):
    X = sparse.csr_array(np.random.default_rng(0).poisson(0.008, (500, 30)).astype(float))
    rbm = MixedNormRBM(8, n_iter=1, visible="binary", input_range=input_range, random_state=0).fit(
        X
    )
    halves = sparse.csr_array(
        (np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr), X.shape
    )
    assert np.allclose(rbm.transform(halves), rbm.transform(X.toarray()))


@pytest.mark.filterwarnings("ignore:.*flat")
@pytest.mark.parametrize("more", [{}, {"n_gibbs_steps": 2}, {"penalty_step": "alternating"}])
def test_a_fit_of_digits_equals_the_plain_engines(mnist, monkeypatch, more):
    monkeypatch.setattr(compiled, "LEAST_WORK", 0)
    rbm = MixedNormRBM(70, batch_size=30, n_iter=1, random_state=0, **more)
    plain, fast = (
        rbm.set_params(engine=engine).fit(mnist.X_train[:90]).components_
        for engine in ("plain", "fast")
    )
    assert np.allclose(plain, fast, atol=1e-5)


def test_annealing_finds_the_exact_partition_function(mnist, monkeypatch):
    monkeypatch.setattr(compiled, "LEAST_WORK", 0)
    rbm = MixedNormRBM(16, n_iter=3, random_state=0).fit(mnist.X_train[:500])
    estimate = log_partition(rbm, "ais", n_steps=1000, random_state=0)
    assert estimate.value == pytest.approx(log_partition(rbm).value, abs=0.3)


PROGRAM = """
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from threadpoolctl import threadpool_info
from mnrbm import MixedNormRBM
from mnrbm.engine import compiled

compiled.LEAST_WORK = 0
def fit(_=None):
    rows = np.random.default_rng(0).random((200, 80)) < 0.1
    return MixedNormRBM(32, n_iter=2, random_state=0).fit(rows).components_
def counts():
    return {found["filepath"]: found["num_threads"] for found in threadpool_info()}
before, first = counts(), fit()
assert before.items() <= counts().items()
with multiprocessing.get_context("fork").Pool(1) as pool:
    others = [pool.apply_async(fit).get(100)]
others += ThreadPoolExecutor(3).map(fit, range(6))
assert all(np.allclose(other, first, atol=1e-4) for other in others)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the loops share threads only there")
def test_fits_go_on_after_a_fork_and_side_by_side():
    two = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "2")
    subprocess.run([sys.executable, "-c", PROGRAM], env=os.environ | two, check=True)
