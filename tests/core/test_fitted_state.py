"""What a fit leaves behind when it is refused, saved or resumed."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import mnrbm
from mnrbm import DBN, DBNClassifier, FreshChains, MixedNormRBM, fit_resumable, load, save
from mnrbm.fitting.loop import fitted_state
from mnrbm.store.released.arguments import ADDED

FIXTURES = Path(__file__).parents[1] / "fixtures"
X, y = np.random.default_rng(0).random((40, 6)), np.arange(40) % 2


def layer(**settings):
    return MixedNormRBM(5, n_iter=4, batch_size=10, random_state=0, **settings)


class Halved(MixedNormRBM):
    def transform(self, X):
        return super().transform(X) / 2


class Counting:
    def run(self, x, chains, theta, units, rng):
        ends, _ = FreshChains().run(x if chains is None else chains[0], None, theta, units, rng)
        return ends, (ends, 1 if chains is None else chains[1] + 1)


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (layer(learning_rate=-1), None),
        (layer(groups=[[9]]), None),
        (layer(learning_rate=1e9), None),
        (DBN((5,), rbm=layer(groups=[[0, 0]])), None),
        (DBNClassifier((5,), rbm=layer(penalty_rule="other")), y),
        (DBNClassifier((5,), rbm=layer(), solver="other"), y),
        (DBNClassifier((5,), rbm=layer()), y[:-1]),
        (DBNClassifier((5,), rbm=layer()), X[:, 0]),
    ],
)
def test_a_refused_fit_leaves_an_estimator_unfitted(model, labels):
    with pytest.raises(ValueError):
        model.fit(X, labels)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    assert fitted_state(model) == {}


def test_a_refused_fit_leaves_an_earlier_one_whole():
    model = DBNClassifier((5,), rbm=layer(), n_iter=2).fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError):
        model.fit(X[:, :3], y[:-1])
    assert (model.predict_proba(X) == before).all()


@pytest.mark.parametrize("nested", [False, True])
def test_a_subclass_is_warned_of_when_it_is_saved_and_when_it_is_loaded(tmp_path, nested):
    rbm = Halved(5, n_iter=1)
    model = (DBN((5,), rbm=rbm) if nested else rbm).fit(X)
    for act in (lambda path: save(model, path), load):
        with pytest.warns(UserWarning, match="Halved is a subclass.*use pickle"):
            act(tmp_path / "model.npz")
    assert (pickle.loads(pickle.dumps(model)).transform(X) == model.transform(X)).all()


def test_a_torch_device_is_saved_so_that_the_model_trains_again(tmp_path):
    torch = pytest.importorskip("torch")
    model = layer(backend="torch", device=torch.device("cpu")).fit(X)
    save(model, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert loaded.device == "cpu" and (loaded.fit(X).components_ == model.components_).all()


def test_a_dataset_is_saved_as_its_preparation(tmp_path, mnist):
    model = layer().fit(mnist.X_test[:20])
    save(model, tmp_path / "model.npz", preparation=mnist)
    assert load(tmp_path / "model.npz").preparation_ == mnist.preparation
    with pytest.raises(ValueError, match="preparation must be a Dataset"):
        save(model, tmp_path / "model.npz", preparation="mnist")


@pytest.mark.parametrize("engine", ["plain", "fast"])
def test_a_checkpoint_keeps_the_state_of_a_users_sampler(tmp_path, engine):
    path, model = tmp_path / "fit.checkpoint", layer(engine=engine, sampler=Counting())
    fit_resumable(model, X, None, path, callback=lambda model: model.n_iter_ == 2)
    resumed = fit_resumable(model, X, None, path).components_
    assert (resumed == model.fit(X).components_).all()


def test_a_checkpoint_of_the_other_engine_is_refused(tmp_path):
    fit_resumable(layer(), X, None, tmp_path / "fit.checkpoint")
    with pytest.raises(ValueError, match=r"other settings \(engine\)"):
        fit_resumable(layer(engine="plain"), X, None, tmp_path / "fit.checkpoint")


def test_the_table_holds_every_argument_that_the_first_release_lacked():
    for name in ("rbm", "dbn", "classifier"):
        with np.load(FIXTURES / f"v1-{name}.npz") as archive:
            kind, settings, _ = json.loads(archive["header"].tobytes())["model"]["estimator"]
        today = getattr(mnrbm, kind)().get_params(deep=False)
        assert today.keys() - settings["dict"].keys() == ADDED.get(kind, {}).keys()
