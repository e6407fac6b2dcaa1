"""Products that skip zeros, against float64, and whole fits with them against the plain engine."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mnrbm import MixedNormRBM, log_partition
from mnrbm.engine import compiled
from mnrbm.engine.sparse import SparseNumpy

pytest.importorskip("numba")
pytestmark = pytest.mark.slow
SIDES = st.sampled_from([3, 16, 23, 64, 65, 112, 113, 250])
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
