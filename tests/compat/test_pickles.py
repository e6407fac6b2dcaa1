"""What the first release pickled, and the models that its seeds gave. Never make the file again."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from mnrbm import log_partition
from mnrbm.fitting.loop import fitted_state

PICKLE = (Path(__file__).parent.parent / "fixtures/v1-objects.pickle").read_bytes()
NAMES = list(pickle.loads(PICKLE)["models"])

pytestmark = pytest.mark.filterwarnings("ignore:.*flat")


@pytest.fixture
def old():
    return pickle.loads(PICKLE)


def answers(model, X):
    return (model.predict_proba if hasattr(model, "predict") else model.transform)(X)


@pytest.mark.parametrize("name", NAMES)
def test_a_pickled_model_opens_whole_and_its_seed_gives_it_again(old, name):
    model, expected = old["models"][name]
    assert np.allclose(answers(model, old["X"]), expected, rtol=1e-9, atol=0)
    again = clone(model)
    first = again if hasattr(again, "input_range") else again.rbm
    (first[0] if isinstance(first, list) else first).input_range = model.input_range_
    again.fit(old["X"], old["y"])
    assert np.allclose(answers(again, old["X"]), expected, atol=1e-4)
    assert fitted_state(again).keys() >= fitted_state(model).keys() and repr(again)


def test_a_pickled_fit_carries_on(old):
    model, expected = old["unfinished"]
    assert np.allclose(answers(model.partial_fit(old["X"]), old["X"]), expected, atol=1e-5)


def test_the_other_pickled_things_open(old):
    settings = old["unfitted"].get_params()
    assert [settings[f"rbm__{name}"] for name in ("engine", "visible", "sampler")] == [
        "auto",
        "binary",
        None,
    ]
    assert not hasattr(old["unfitted"], "history_") and (old["dataset"].X_train == old["X"]).all()
    assert old["estimate"].value == pytest.approx(log_partition(old["models"]["rbm"][0]).value)
