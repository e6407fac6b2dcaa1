"""A fit leaves the user's process as it found it, and runs the code that is installed."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import mnrbm
from mnrbm.engine.threads import blas_threads, one_blas_thread, one_numpy_thread


def printed_by(code, **more):
    return subprocess.check_output([sys.executable, "-c", code], text=True, **more).strip()


def test_holds_that_overlap_give_the_threads_back():
    with threadpool_limits(2):
        before, first, second = blas_threads(), one_blas_thread(), one_numpy_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == 1
        second.__exit__(None, None, None)
        assert blas_threads() == before


@pytest.mark.slow
def test_the_start_method_is_still_open_after_threads_and_bars():
    code = """
import multiprocessing, numpy, mnrbm
from mnrbm.engine.compiled import numba_threads
with numba_threads(2):
    mnrbm.MixedNormRBM(2, n_iter=1, verbose=True).fit(numpy.eye(4))
print(multiprocessing.get_start_method(allow_none=True))"""
    assert printed_by(code, stderr=subprocess.DEVNULL) == "None"


@pytest.mark.slow
def test_an_update_of_a_helper_is_compiled_afresh(tmp_path):
    unwanted = shutil.ignore_patterns("__pycache__", "data")
    engine = shutil.copytree(Path(mnrbm.__file__).parent, tmp_path / "mnrbm", ignore=unwanted)
    (engine / "engine/loop.py").write_text(
        "from mnrbm.engine.helper import value\ndef loop():\n    return value()\n"
    )
    code = """
from mnrbm.engine import kernels, loop
print(kernels.compiled(loop.loop, False)())"""
    for value in "1", "22":
        helper = f"import numba\n@numba.njit\ndef value():\n    return {value}\n"
        (engine / "engine/helper.py").write_text(helper)
        assert printed_by(code, cwd=tmp_path) == value
