"""What every registered model and part must do: keep the conventions, be stored, and resume."""

import importlib.util
import json
import pickle
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.estimator_checks import parametrize_with_checks

import mnrbm
from mnrbm import (
    DBM,
    DBN,
    DBNClassifier,
    DBNRegressor,
    DeepAutoencoder,
    GenerativeClassifier,
    MixedNormRBM,
    fit_resumable,
    load,
    sample,
    save,
)
from mnrbm.engine import compiled
from mnrbm.estimators.base import Model
from mnrbm.fitting.loop import Progress, fitted_state
from mnrbm.generating.jumps import JumpingChains
from mnrbm.groups.steering import Steered
from mnrbm.inputs.encoder import Encoder
from mnrbm.registry import REGISTRY, is_ours
from mnrbm.units.categorical import CategoricalUnits, TableUnits
from mnrbm.units.columns import GaussianColumns, ZeroInflatedColumns
from mnrbm.units.counts import CountUnits
from mnrbm.units.kinds import BinaryColumns, Units

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # such short fits learn little

rng = np.random.default_rng(0)
PIXELS, LABELS = np.round(255 * rng.random((40, 64)) ** 6), np.arange(40) % 3
NARROW, ONE_HOT = rng.normal(size=(40, 3)), np.eye(3)[LABELS]
TABLE = pd.DataFrame(
    {"town": rng.choice(list("abc"), 40), "height": rng.normal(5, 2, 40), "snow": LABELS == 0}
).mask(rng.random((40, 3)) < 0.15)
LIVES = pd.DataFrame(
    {
        "gains": rng.lognormal(5, 2, 40) * (LABELS == 0),
        "born": pd.Timestamp("1990-01-01") + pd.to_timedelta(rng.integers(9000, size=40), "D"),
        "band": pd.cut(NARROW[:, 0], 3),
    }
)
COUNTS = rng.poisson(0.1, (40, 70)) * (1 + 2 * (np.arange(70) < 9))
WEIGHTS = {"sample_weight": rng.uniform(0.2, 2, 40)}
ADAM = {"solver": "adam", "batch_size": 10}


def layer(**settings):
    usual = {"n_components": 4, "n_iter": 3, "batch_size": 10, "group_size": 2, "random_state": 0}
    return MixedNormRBM(**usual | settings)


def network(kind=DBNClassifier, **settings):
    usual = {"rbm": layer(n_iter=2), "n_iter": 3, "n_top_iter": 1, "n_line_searches": 2}
    return kind((4, 3), random_state=0, **usual | settings)


def deep(kind, sizes=(4, 3), n_iter=2, **settings):
    return kind(
        sizes, rbm=layer(n_iter=2, **settings), n_iter=n_iter, batch_size=15, random_state=0
    )


def case(model, X=PIXELS, y=None, **more_data):
    return model, X, y, more_data


CHAINS = {
    "persistent": case(layer(persistent=True, jumps=False, penalty_step="alternating")),
    "jumps": case(layer(persistent=True)),
    "tempering": case(layer(sampler=mnrbm.Tempering(3, 7))),
    "tempered table": case(layer(sampler=mnrbm.Tempering(3, 7), visible="auto"), TABLE),
    "steered": case(layer(target_activation=0.1)),
    "steered in turns": case(layer(target_activation=0.1, penalty_step="alternating")),
}
STACK = FrozenEstimator(DBN((4, 3), rbm=layer(), random_state=0).fit(PIXELS))
UPPER = layer(visible=TableUnits(["binary", "categorical"], [1, 3]))
CASES = CHAINS | {
    "rbm": case(layer(learning_rate_schedule="linear", center=True)),
    "weighted rbm": case(layer(), **WEIGHTS),
    "torus": case(layer(n_components=9, groups=mnrbm.torus_groups)),
    "ring": case(layer(groups=partial(mnrbm.ring_groups, group_size=2, overlap=0.5))),
    "unequal": case(layer(groups=partial(mnrbm.unequal_groups, sizes=[1, 3]))),
    "weighted norm": case(layer(penalty=mnrbm.size_weighted_norm([[0], [1, 2]], 4))),
    "target sparsity": case(layer(penalty=mnrbm.TargetSparsity(0.3))),
    "fresh chains": case(layer(sampler=mnrbm.FreshChains(3, True), visible=mnrbm.BinaryUnits())),
    "persistent chains": case(layer(sampler=mnrbm.PersistentChains(5), visible=BinaryColumns())),
    "jumping chains": case(layer(sampler=JumpingChains(5))),
    "gaussian units": case(layer(visible=mnrbm.GaussianUnits(0.5)), NARROW),
    "categorical units": case(layer(visible=CategoricalUnits([3])), ONE_HOT),
    "table": case(layer(visible={0: "categorical"}), TABLE, validation_data=TABLE),
    "heaps and times": case(layer(), LIVES),
    "dbn": case(DBN((4, 3), rbm=[layer(), UPPER], random_state=0)),
    "dbn of a table": case(DBN((4, 3), rbm=layer(visible="auto"), random_state=0), TABLE),
    "classifier": case(network(), y=LABELS),
    "weighted classifier": case(network(class_weight={0: 2}), y=LABELS, **WEIGHTS),
    "classifier of a table": case(network(rbm=layer(visible="auto")), TABLE, LABELS),
    "pretrained": case(network(pretrained=STACK), y=LABELS),
    "standardised": case(network(), NARROW, LABELS),
    "standardised adam": case(network(**ADAM, early_stopping=True), NARROW, LABELS),
    "unlabelled": case(
        network(**ADAM, adversarial=0.5, stop_on_drift=True, n_iter_no_change=1),
        PIXELS[:20],
        LABELS[:20],
        unlabelled=PIXELS[20:],
    ),
    "regressor": case(network(DBNRegressor), NARROW, NARROW[:, 0]),
    "weighted regressor": case(network(DBNRegressor, **ADAM), y=NARROW, **WEIGHTS),
    "dbm": case(deep(DBM, (4, 3, 2), target_activation=0.2), **WEIGHTS),
    "dbm of a table": case(deep(DBM), TABLE, validation_data=TABLE),
    "dbm of gaussian units": case(deep(DBM, visible=mnrbm.GaussianUnits(0.5)), NARROW),
    "fine-tuned dbm": case(network(pretrained=FrozenEstimator(deep(DBM).fit(PIXELS))), y=LABELS),
    "generative": case(
        deep(GenerativeClassifier), PIXELS[:20], LABELS[:20], unlabelled=PIXELS[20:]
    ),
    "generative table": case(
        deep(GenerativeClassifier, (4,)), TABLE, LABELS, validation_data=(TABLE, LABELS)
    ),
    "generative lives": case(deep(GenerativeClassifier, target_activation=0.2), LIVES, LABELS),
    "autoencoder": case(deep(DeepAutoencoder, (4, 3, 2)), validation_data=PIXELS),
    "autoencoder of a table": case(deep(DeepAutoencoder), TABLE, **WEIGHTS),
    "imputer": case(mnrbm.RBMImputer(layer(), random_state=0), TABLE),
    "detector": case(mnrbm.RBMOutlierDetector(layer(), random_state=0), TABLE),
    "counts": case(layer(), sparse.csr_array(COUNTS), validation_data=COUNTS),
    "steered counts": case(layer(visible="counts", target_activation=0.2), COUNTS, **WEIGHTS),
    "tempered counts": case(layer(sampler=mnrbm.Tempering(3, 7)), COUNTS),
    "classifier of counts": case(network(), sparse.csr_array(COUNTS), LABELS),
    "regressor of counts": case(network(DBNRegressor), COUNTS, NARROW[:, 0]),
    "dbm of counts": case(deep(DBM), COUNTS),
    "generative counts": case(deep(GenerativeClassifier), COUNTS, LABELS),
    "shallow generative counts": case(deep(GenerativeClassifier, (4,)), COUNTS, LABELS),
    "autoencoder of counts": case(deep(DeepAutoencoder), COUNTS),
    "group norms": case(mnrbm.GroupNorms(layer())),
}
HARDWARE = {"plain": {"engine": "plain"}}
if importlib.util.find_spec("torch"):
    HARDWARE["torch"] = {"backend": "torch"}
    CASES["counts, torch"] = case(layer(backend="torch"), COUNTS)
    CASES["bfloat16"] = case(layer(backend="torch", precision="bfloat16"))
    CASES["compiled bfloat16"] = CASES["bfloat16"]
for way, settings in HARDWARE.items():
    for name, (model, *data) in CHAINS.items():
        CASES[f"{name}, {way}"] = clone(model).set_params(**settings), *data
BRIEF = layer(n_components=8, batch_size=100)
SMALLEST = [
    BRIEF,
    clone(BRIEF).set_params(visible="auto"),
    DBN((4, 3), rbm=BRIEF),
    DBNClassifier((8,), rbm=BRIEF, n_iter=1, n_top_iter=1, random_state=0),
    DBNRegressor((8,), rbm=BRIEF, n_iter=3, n_top_iter=1, random_state=0),
    *(
        kind((4, 3), rbm=clone(BRIEF).set_params(n_iter=1), n_iter=1)
        for kind in (DBM, DeepAutoencoder)
    ),
    GenerativeClassifier(
        (16,), rbm=clone(BRIEF).set_params(n_iter=0), n_iter=10, learning_rate=0.05, random_state=0
    ),
    *(kind(BRIEF) for kind in (mnrbm.RBMImputer, mnrbm.RBMOutlierDetector, mnrbm.GroupNorms)),
]
OF_PHOTOGRAPHS = [mnrbm.PatchFeatures(), mnrbm.PatchClassifier()]  # test_patches.py tries these
OTHER_PARTS = [
    CountUnits(5),
    GaussianColumns(np.ones(2)),
    ZeroInflatedColumns(np.ones(2)),
    Steered(mnrbm.TargetSparsity(), 0.1, np.ones(4)),
]


@pytest.fixture(params=CASES)
def fit(request, monkeypatch):
    """A fresh model, and its data."""
    model, X, y, more_data = CASES[request.param]
    if "compiled" in request.param:
        monkeypatch.setattr(compiled, "LEAST_WORK", 0)
    return clone(model), X, y, more_data


def answers(model, X):
    """All that a model says of some rows, and some rows that it makes."""
    methods = "predict_proba", "decision_function", "predict", "transform"
    found = [getattr(model, name)(X) for name in methods if hasattr(model, name)]
    found.append(sample(model, 3, n_steps=3, random_state=0))
    return [np.asarray(answer).tolist() for answer in found], model.history_


def saved_and_loaded(thing, path):
    save(thing, path)
    return load(path)


@parametrize_with_checks(SMALLEST)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_saved_or_pickled_model_is_the_same_and_trains_the_same(fit, tmp_path):
    model, X, y, more_data = fit
    expected = answers(model.fit(X, y, **more_data), X)
    model.preparation_ = {"size": [8, 8]}
    for copy in saved_and_loaded(model, tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert fitted_state(copy).keys() == fitted_state(model).keys()
        assert answers(copy, X) == expected and copy.preparation_ == model.preparation_
        assert answers(clone(copy).fit(X, y, **more_data), X) == expected
    with np.load(tmp_path / "model", allow_pickle=False) as archive:
        header = json.loads(archive["header"].tobytes())
    assert header["version"] == 2 and "unsaved" not in json.dumps(header)


def test_a_fit_that_is_broken_off_at_every_epoch_ends_in_the_same_model(fit, tmp_path):
    model, X, y, more_data = fit
    whole, path = clone(model).fit(X, y, **more_data), tmp_path / "checkpoint"

    def crash_in_second_epoch(model):
        if len(model.history_) > n_epochs:
            raise KeyboardInterrupt

    for n_epochs in range(1, len(whole.history_) + 1):
        with suppress(KeyboardInterrupt):
            fit_resumable(clone(model), X, y, path, callback=crash_in_second_epoch, **more_data)
        assert len(load(path).history_) == n_epochs
    finished = fit_resumable(clone(model), X, y, path, callback=pytest.fail, **more_data)
    assert answers(finished, X) == answers(load(path), X) == answers(whole, X)


@pytest.mark.parametrize("part", OTHER_PARTS)
def test_a_part_that_no_case_trains_with_is_saved_whole(part, tmp_path):
    model = layer().fit(PIXELS).set_params(penalty=part)
    kept = saved_and_loaded(model, tmp_path / "model").penalty
    assert type(kept) is type(part) and vars(kept).keys() == vars(part).keys()


def test_all_that_is_registered_is_tried_here():
    def things_in(value):
        if isinstance(value, Model):
            value = [type(value), *value.get_params(deep=False).values()]
        if isinstance(value, list):
            return {thing for item in value for thing in things_in(item)}
        value = getattr(value, "func", value)
        return {value if hasattr(value, "__qualname__") else type(value)}

    tried = things_in([*(model for model, *_ in CASES.values()), *OTHER_PARTS, *OF_PHOTOGRAPHS])
    ours = set(filter(is_ours, REGISTRY.values()))
    # Every fitted model holds its progress and its encoder, so each case above tries those.
    assert ours - tried == {Progress, *Encoder.__subclasses__()}
    assert {kind for kind in ours if hasattr(kind, "fit")} == set(
        map(type, SMALLEST + OF_PHOTOGRAPHS)
    )


def test_no_model_or_kind_of_unit_is_left_out_of_the_registry():
    def descendants(kind):
        return {kind}.union(*map(descendants, filter(is_ours, kind.__subclasses__())))

    leaves = [
        kind for kind in descendants(Model) | descendants(Units) if descendants(kind) == {kind}
    ]
    wrappers = {"FastBinary", "OwnUnits", "Scaled", "SideBySide"}  # which no model holds
    kept = {kind for kind in leaves if kind.__name__[0] != "_" and kind.__name__ not in wrappers}
    assert kept <= set(REGISTRY.values())


def test_saving_what_is_ours_but_not_registered_is_an_error(tmp_path, monkeypatch):
    model = layer(visible=CategoricalUnits([3])).fit(ONE_HOT)
    monkeypatch.delitem(REGISTRY, "CategoricalUnits")
    with pytest.raises(TypeError, match="CategoricalUnits cannot be saved"):
        save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())
