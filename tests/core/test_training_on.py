"""Warm starts, checkpoints that train on, and tuning with scikit-learn's tools."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mnrbm
from mnrbm import DBN, DBNClassifier, DBNRegressor, MixedNormRBM, RBMImputer, fit_resumable

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*are flat")
DIGITS, LABELS = (part[:300] for part in load_digits(return_X_y=True))
WINE, GRAPES = load_wine(return_X_y=True)
RBM = MixedNormRBM(8, n_iter=3, random_state=0)
TUNING = {"rbm": RBM, "n_iter": 2, "n_top_iter": 1, "n_line_searches": 2, "random_state": 0}
MODELS = [
    RBM,
    DBN((8, 4), rbm=RBM, random_state=0),
    DBNClassifier((8,), **TUNING),
    DBNRegressor((8,), **TUNING, early_stopping=False),
    *(kind(RBM) for kind in (RBMImputer, mnrbm.RBMOutlierDetector, mnrbm.GroupNorms)),
]


def first_weights(model):
    return model._hidden_layers()[0][0]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_warm_start_carries_on(model):
    model = clone(model).set_params(warm_start=True).fit(DIGITS, LABELS)
    history, weights = list(model.history_), first_weights(model).copy()
    model.fit(DIGITS, LABELS)
    assert model.history_[: len(history)] == history != model.history_
    assert not np.array_equal(first_weights(model), weights)
    assert np.array_equal(
        first_weights(model.set_params(warm_start=False).fit(DIGITS, LABELS)), weights
    )


@pytest.mark.parametrize("model", MODELS[:3:2], ids=["rbm", "classifier"])
def test_a_finished_checkpoint_trains_on(model, tmp_path):
    path, epochs = tmp_path / "checkpoint", []
    first = fit_resumable(clone(model), DIGITS, LABELS, path)
    longer = clone(model).set_params(n_iter=model.n_iter + 2)
    fit_resumable(longer, DIGITS, LABELS, path, callback=epochs.append)
    assert len(epochs) == 2 and longer.history_[:-2] == first.history_
    with pytest.raises(ValueError, match="n_iter"):
        fit_resumable(clone(model), DIGITS, LABELS, path)


def test_one_more_epoch_does_not_spoil_a_fitted_model():
    for X, settings in (DIGITS > 7, {"persistent": True, "n_iter": 100}), (WINE, {"n_iter": 300}):
        model = MixedNormRBM(12, penalty_strength=0, random_state=0, **settings).fit(X)
        before = mnrbm.log_likelihood(model, X).value
        assert mnrbm.log_likelihood(model.partial_fit(X), X).value > before - 0.2


@pytest.mark.parametrize("model", [DBN((5,), rbm=RBM, random_state=0), RBMImputer(RBM)])
def test_a_search_over_the_size_of_a_layer_tells_them_apart(model):
    model = clone(model).set_params(rbm__n_iter=100)
    search = GridSearchCV(model, {"rbm__n_components": [1, 12]}, cv=2)
    best = search.fit(np.random.default_rng(0).permutation(WINE)).best_estimator_
    assert first_weights(best).shape[1] == 12


def test_a_pipeline_scales_the_validation_rows_and_the_unlabelled_ones():
    model, scaled = clone(MODELS[2]), StandardScaler().fit(WINE[::2]).transform
    more = {"X_val": WINE[1::4], "unlabelled": WINE[3::4]}
    model.fit(
        scaled(WINE[::2]),
        GRAPES[::2],
        y_val=GRAPES[1::4],
        **{k: scaled(X) for k, X in more.items()},
    )
    with config_context(enable_metadata_routing=True):
        last = clone(model).set_fit_request(X_val=True, y_val=True, unlabelled=True)
        steps = make_pipeline(StandardScaler(), last, transform_input=[*more])
        steps.fit(WINE[::2], GRAPES[::2], y_val=GRAPES[1::4], **more)
    assert steps[-1].history_ == model.history_


def test_a_class_of_no_weight_stays_among_the_classes():
    model = clone(MODELS[2]).set_params(class_weight={1: 0}).fit(WINE, GRAPES)
    assert model.classes_.tolist() == [0, 1, 2] and set(model.predict(WINE)) == {0, 2}
