"""What release 0.3 stored, and what its seeds gave. Never make the archive again."""

import pickle
import pkgutil
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from cases_0_3 import LABELS, NUMBERS, PIXELS, answers, cases
from sklearn.base import clone

from mnrbm import fit_resumable, load
from mnrbm.experiments import run_study

CASES = cases()

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # such short fits learn little


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("0.3")
    with zipfile.ZipFile(Path(__file__).parent.parent / "fixtures/0.3.zip") as archive:
        archive.extractall(folder)
    return folder


def unpickled(path):
    return pickle.loads(path.read_bytes())


def assert_same(found, expected, tolerance=1e-3):
    assert found.keys() == expected.keys()
    for name in expected:
        ours, theirs = (np.array(own[name], object) for own in (found, expected))
        is_text = np.vectorize(lambda cell: isinstance(cell, str))(theirs)
        assert ours.shape == theirs.shape and (ours[is_text] == theirs[is_text]).all(), name
        numbers = (own[~is_text].astype(float) for own in (ours, theirs))
        np.testing.assert_allclose(*numbers, tolerance, tolerance, err_msg=name)


def assert_trained_alike(model, X, expected):
    """Persistent chains are now kept, and samples start from them."""
    for own in model, *model._layers():
        vars(own).pop("chains_", None)
    assert_same(answers(model, X), expected)


@pytest.mark.parametrize("name", CASES)
def test_a_model_opens_whole(folder, name):
    stored = unpickled(folder / f"{name}.pickle")
    for model in stored["model"], load(folder / f"{name}.npz"):
        assert_same(answers(model, CASES[name][1]), stored["answers"], 1e-5)


MENDED = {"rbm-binary", "norms-binary", "persistent", "classifier-binary", "fine-tuned-dbm"}
MENDED |= {"regressor-binary"}


def has_its_old_defaults(name):
    model, _, data = name.partition("-")
    is_rescaled = data == "counts" and model != "rbm"
    is_deep = model in ("autoencoder", "generative", "dbm") or name == "steered-dbm"
    return not (is_rescaled or is_deep or name in MENDED)


@pytest.mark.parametrize("name", [*filter(has_its_old_defaults, CASES)])
def test_a_seed_gives_the_same_model(folder, name):
    (model, X, y, more), stored = CASES[name], unpickled(folder / f"{name}.pickle")
    assert_trained_alike(clone(model).fit(X, y, **more), X, stored["answers"])


@pytest.mark.parametrize("name", CASES)
def test_a_stored_model_takes_a_warm_start(folder, name):
    (_, X, y, more), stored = CASES[name], unpickled(folder / f"{name}.pickle")
    model = load(folder / f"{name}.npz").set_params(warm_start=True)
    assert_trained_alike(model.fit(X, y, **more), X, stored["warm"])


@pytest.mark.parametrize("name", CASES)
def test_a_checkpoint_from_the_middle_of_any_phase_carries_on(folder, name):
    (_, X, y, more), stored = CASES[name], unpickled(folder / f"{name}.pickle")
    model = stored["model"]  # for any stack that it was given, to the last bit
    assert (paths := list(folder.glob(f"{name}.*.checkpoint")))
    for path in paths:
        n_left, epochs = len(stored["model"].history_) - int(path.name.split(".")[1]), []
        resumed = fit_resumable(clone(model), X, y, path, callback=epochs.append, **more)
        assert len(epochs) == n_left
        assert_trained_alike(resumed, X, stored["answers"])


def test_a_study_is_not_run_again(folder, tmp_path):
    out = shutil.copytree(folder / "study", tmp_path / "study")
    before = {path: path.read_bytes() for path in out.glob("*.json")}
    models = {path.name.split("_")[2]: None for path in before}
    models = {name: CASES[f"{name}-pixels"][0] for name in models}
    results = run_study(models, {"d": (PIXELS, LABELS, PIXELS, LABELS)}, out=out)
    assert len(results) == 6 and results.error.isna().all()
    assert {path: path.read_bytes() for path in out.glob("*.json")} == before


def test_every_public_class_and_function_that_was_pickled_is_found(folder):
    for name, found in unpickled(folder / "names.pickle").items():
        assert found is pkgutil.resolve_name(name)


def test_units_whose_class_has_been_renamed_open(folder):
    pickled, expected = unpickled(folder / "renamed.pickle")
    for model in pickled, load(folder / "renamed.npz"):
        assert np.allclose(model.free_energy(NUMBERS[:, :2]), expected)
