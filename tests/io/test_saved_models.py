"""Files of models and checkpoints. That every model comes back whole is in the contract's tests."""

import hashlib
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

import mnrbm
from mnrbm import DBN, DBNClassifier, MixedNormRBM, fit_resumable, load, save
from mnrbm.store.archive import VERSION

FIXTURES = Path(__file__).parent.parent / "fixtures"
RBM = MixedNormRBM(6, n_iter=3, group_size=3, random_state=0)
CLASSIFIER = DBNClassifier((6, 5), rbm=RBM, n_iter=3, n_top_iter=2, batch_size=100, random_state=0)


class OwnPenalty(mnrbm.TargetSparsity):
    pass


def answers(model, X):
    return (model.predict_proba if hasattr(model, "predict") else model.transform)(X)


@pytest.fixture
def saved(small, tmp_path):
    save(clone(CLASSIFIER).fit(*small), tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.parametrize(
    "labels",
    [
        np.array([3, 7], np.uint8),
        np.array([True, False]),
        np.array([1.0, 2.0]),
        np.array(["007", "é"]),
        pd.Series(["NA", "007"]),
        pd.Series(["a", "b"], dtype="category"),
    ],
)
def test_labels_and_column_names_keep_their_types(small, tmp_path, labels):
    X = pd.DataFrame(small[0]).add_prefix("pixel ")
    model = clone(CLASSIFIER).fit(X, labels.take(small[1] % 2))
    save(model, tmp_path / "m.npz")
    before, after = model.predict(X), load(tmp_path / "m.npz").predict(X)
    assert before.dtype == after.dtype and before.tolist() == after.tolist()
    assert type(before[0]) is type(after[0])
    with pytest.raises(ValueError, match="feature names"):
        load(tmp_path / "m.npz").predict(X.iloc[:, ::-1])


@pytest.mark.parametrize("own", [{"penalty": OwnPenalty()}, {"groups": lambda n: [range(n)]}])
def test_a_users_code_is_left_out_and_the_model_still_predicts(small, tmp_path, own):
    model = clone(CLASSIFIER).set_params(rbm=clone(RBM).set_params(**own)).fit(*small)
    save(model, tmp_path / "m.npz")
    loaded = load(tmp_path / "m.npz")
    assert (answers(loaded, small[0]) == answers(model, small[0])).all()
    with pytest.raises(ValueError, match="holds no code"):
        loaded.fit(*small)


def test_a_frozen_stack_and_a_weighted_norm_are_kept(small, tmp_path):
    rbm = clone(RBM).set_params(penalty=mnrbm.size_weighted_norm([[0], [1, 2]], 6))
    stack = FrozenEstimator(DBN((6,), rbm=rbm).fit(small[0]))
    save(clone(CLASSIFIER).set_params(pretrained=stack).fit(*small), tmp_path / "m.npz")
    loaded = load(tmp_path / "m.npz")
    assert (answers(clone(loaded).fit(*small), small[0]) == answers(loaded, small[0])).all()
    assert (loaded.dbn_.rbm.penalty.weights == rbm.penalty.weights).all()


def grouping(source, **names):
    return {"groups": eval(source, {"ring_groups": mnrbm.ring_groups} | names)}


@pytest.mark.parametrize(
    "make",
    [
        lambda k: {"random_state": np.random.RandomState(k)},
        lambda k: grouping("lambda n: ring_groups(n, size)", size=k),
        lambda k: grouping(f"lambda n: ring_groups(n, {k})"),
        lambda k: {"groups": lambda n: mnrbm.ring_groups(n, k)},
    ],
)
def test_a_checkpoint_tells_apart_settings_that_are_objects(small, tmp_path, make):
    for _ in range(2):
        fit_resumable(clone(RBM).set_params(**make(2)), *small, tmp_path / "c")
    with pytest.raises(ValueError, match="other settings"):
        fit_resumable(clone(RBM).set_params(**make(3)), *small, tmp_path / "c")


def test_partial_fit_carries_on_exactly_after_loading(small, tmp_path):
    model = clone(RBM).set_params(persistent=True, penalty_step="alternating").partial_fit(small[0])
    save(model, tmp_path / "m.npz")
    loaded = load(tmp_path / "m.npz").partial_fit(small[0])
    assert (loaded.components_ == model.partial_fit(small[0]).components_).all()


def test_a_cut_file_says_so(saved):
    whole = saved.read_bytes()
    for length in (0, 2, 100, len(whole) // 2, len(whole) - 1):
        saved.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut short"):
            load(saved)


def test_a_flipped_bit_is_named_or_harmless(saved, small):
    whole, expected, refused = saved.read_bytes(), answers(load(saved), small[0]), 0
    for place in range(50, len(whole), 101):
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            assert (answers(load(saved), small[0]) == expected).all()
        except ValueError as error:
            refused += "altered" in str(error)
    assert refused > len(whole) / 101 * 0.8


@pytest.mark.parametrize("change", ["weights", "header", "missing", "version"])
def test_a_rewritten_file_says_whether_it_is_altered_or_newer(saved, change):
    members = dict(np.load(saved))
    name = next(name for name in members if members[name].ndim == 2)
    if change == "weights":
        members[name] = members[name] + 1
    elif change == "missing":
        del members[name]
    else:
        edit = {"version": VERSION + 1} if change == "version" else {"note": 1}
        text = json.dumps(json.loads(members["header"].tobytes()) | edit)
        members["header"] = np.frombuffer(text.encode(), np.uint8)
    np.savez(saved, **members)
    with pytest.raises(ValueError, match="newer mnrbm" if change == "version" else "altered"):
        load(saved)


def test_a_foreign_file_says_so(tmp_path):
    np.savez(tmp_path / "a.npz", header=np.array([{}], dtype=object))
    (tmp_path / "b.npz").write_text("label,x\n")
    with zipfile.ZipFile(tmp_path / "c.npz", "w") as archive:
        archive.writestr("readme", "hello")
    for name in "abc":
        with pytest.raises(ValueError, match="not an mnrbm model"):
            load(tmp_path / f"{name}.npz")
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "absent.npz")


def test_a_failed_save_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    before, model = saved.read_bytes(), load(saved)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="Cannot write .*model.npz: No space"):
        save(model, saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]
    with pytest.raises(ValueError, match="not fitted"):
        save(DBN(), saved)


def test_a_checkpoint_of_another_fit_is_refused_and_kept(small, tmp_path, saved):
    (X, y), path = small, tmp_path / "c"
    model = clone(CLASSIFIER).set_params(rbm__penalty=mnrbm.TargetSparsity(0.1))
    before = fit_resumable(clone(model), X, y, path) and path.read_bytes()
    for changes, rows, labels, message in [
        ({}, X[::-1], y, "other data"),
        ({}, X, y[::-1], "other data"),
        ({"rbm__overlap": 0.5}, X, y, r"settings \(overlap\)"),
        ({"rbm__penalty": mnrbm.TargetSparsity(0.2)}, X, y, r"settings \(target\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit_resumable(clone(model).set_params(**changes), rows, labels, path)
    assert path.read_bytes() == before
    with pytest.raises(ValueError, match="not a checkpoint"):
        fit_resumable(model, X, y, saved)


@pytest.mark.parametrize("name", ["rbm", "dbn", "classifier"])
def test_version_1_files_open_whole(name):
    """These files stand for what users have stored. Never make them again."""
    expected = json.loads((FIXTURES / "v1-expected.json").read_text())
    path = FIXTURES / f"v1-{name}.npz"
    assert hashlib.sha256(path.read_bytes()).hexdigest() == expected[name]["sha256"]
    model = load(path)
    assert np.allclose(answers(model, expected["X"]), expected[name]["answers"], rtol=1e-9)
    assert model.history_ == expected[name]["history"] and model.preparation_["n_features"] == 4
    assert mnrbm.sample(model, 2, n_steps=1).shape == (2, 4)


def test_a_version_1_checkpoint_carries_on(tmp_path):
    expected = json.loads((FIXTURES / "v1-expected.json").read_text())
    path, epochs = shutil.copy(FIXTURES / "v1-checkpoint.npz", tmp_path), []
    model = DBNClassifier(
        (3, 2),
        rbm=MixedNormRBM(n_iter=2),
        n_iter=1,
        n_top_iter=1,
        n_line_searches=1,
        random_state=0,
    )
    fit_resumable(
        model, np.array(expected["X"]), np.array(expected["y"]), path, callback=epochs.append
    )
    assert len(epochs) == 3
    assert np.allclose(answers(model, expected["X"]), expected["classifier"]["answers"], atol=1e-3)
