"""What release 0.2 stored. Never make the files again."""

import pickle
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import LABELS, PIXELS, answers, cases, layer
from sklearn.base import clone

import mnrbm
from mnrbm import fit_resumable, load, sample
from mnrbm.energy import Parameters
from mnrbm.experiments import run_study
from mnrbm.fitting.loop import fitted_state

FIXTURES = Path(__file__).parent.parent / "fixtures/0.2"
CASES = cases()
# That release started a faint layer afresh. Later ones keep it, and this is what 0.3 predicted.
KEEPING_FAINT_LAYERS = {"regressor": [0.4709, 0.5861, 0.4695, 0.4692, 0.5857, 0.5689]}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # such short fits learn little


@pytest.fixture
def old():
    return pickle.loads((FIXTURES / "objects.pickle").read_bytes())


@pytest.mark.parametrize("name", CASES)
def test_a_model_opens_whole_and_its_seed_gives_it_again(old, name):
    (pickled, expected), (_, X, y) = old["models"][name], CASES[name]
    for model in pickled, load(FIXTURES / f"{name}.npz"):
        assert np.allclose(answers(model, X), expected, rtol=1e-9, atol=0)
        assert len(sample(model, 2, n_steps=2)) == 2
        again = clone(model).fit(X, y)
        refitted = KEEPING_FAINT_LAYERS.get(name, expected)
        assert np.allclose(answers(again, X)[: len(refitted)], refitted, rtol=1e-3, atol=1e-3)
        assert fitted_state(again).keys() >= fitted_state(model).keys()


@pytest.mark.parametrize("name", CASES)
def test_a_checkpoint_carries_on(old, name, tmp_path):
    (model, expected), (_, X, y), epochs = old["models"][name], CASES[name], []
    path = shutil.copy(FIXTURES / f"{name}-checkpoint.npz", tmp_path)
    resumed = fit_resumable(clone(model), X, y, path, callback=epochs.append)
    assert len(epochs) == 1 and np.allclose(answers(resumed, X), expected, rtol=1e-3, atol=1e-3)


def test_a_study_is_not_run_again(tmp_path):
    path = Path(shutil.copy(FIXTURES / "study_d_net_seed0.json", tmp_path))
    before, data = path.read_bytes(), {"d": (PIXELS, LABELS, PIXELS, LABELS)}
    results = run_study({"net": CASES["classifier"][0]}, data, out=tmp_path)
    assert path.read_bytes() == before and results.n_test.tolist() == [40]


def test_the_other_pickled_things_work(old):
    things, rbm = old["things"], old["models"]["rbm"][0]
    assert things["estimate"].value == pytest.approx(mnrbm.log_partition(rbm).value)
    assert things["likelihood"] == pytest.approx(mnrbm.log_likelihood(rbm, PIXELS))
    assert (things["parameters"].weights == rbm.components_.T).all()
    assert things["dataset"].cells.names == ["a", "b", "label"]
    assert things["error"].arguments == ["learning_rate"]
    assert things["pruned"].transform(PIXELS).shape == (40, 2)
    with pytest.raises(ValueError, match="trained with Own"):
        things["unsaved"].fit(PIXELS)
    twice = layer(persistent=True).partial_fit(PIXELS).partial_fit(PIXELS)
    assert np.allclose(things["unfinished"].partial_fit(PIXELS).components_, twice.components_)
    assert (sample(things["categorical"], 3).sum(axis=1) == 1).all()
    blank = Parameters(np.zeros((5, 1)), np.zeros(5), np.zeros(1))
    assert np.allclose(things["table_units"].mean(np.ones((1, 1)), blank), [1 / 3] * 3 + [0, 0.5])
    assert things["two_valued"].respond(0) == 0.5 and things["jumping"].n_chains == 5


@pytest.mark.parametrize("file", ["names.pickle", "../v1-names.pickle"])
def test_every_public_class_and_function_that_was_pickled_is_found(file):
    for name, found in pickle.loads((FIXTURES / file).read_bytes()).items():
        assert found is pkgutil.resolve_name(name)


def test_a_pickle_opens_in_a_program_that_has_not_imported_the_package():
    program = "import pickle, sys; print(pickle.loads(b'cmnrbm.io.models\\nload\\n.').__name__)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "load\n"
