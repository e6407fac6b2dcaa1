"""A row's weight is how often an epoch is expected to see it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from mnrbm import (
    DBN,
    ArgumentError,
    DBNClassifier,
    DBNRegressor,
    MixedNormRBM,
    RBMImputer,
    RBMOutlierDetector,
    fit_resumable,
    load,
    save,
)
from mnrbm.engine.resampling import draw_rows
from mnrbm.inputs.selection import rescaled, select_rows

pytestmark = pytest.mark.filterwarnings("ignore:.*flat", "ignore:.*stopped in pre-training")

RNG = np.random.default_rng(0)
X, Y = RNG.random((120, 6)), np.arange(120) % 3
WHOLE, FRACTIONS = RNG.integers(0, 4, 120), RNG.random(120) * 3
RBM = MixedNormRBM(6, group_size=3, n_iter=3, batch_size=40, random_state=0)
ADAM = {"rbm": RBM, "solver": "adam", "n_iter": 3, "batch_size": 50, "random_state": 0}
ADAM |= {"early_stopping": False, "linear": False}  # both hold a row out with all its weight
CLASSIFIER = DBNClassifier((6,), **ADAM)
MODELS = [
    RBM,
    clone(RBM).set_params(engine="plain", persistent=True),
    DBN((6, 3), rbm=RBM, random_state=0),
    CLASSIFIER,
    DBNRegressor((6,), **ADAM),
]


def answers(model, rows=X):
    methods = (getattr(model, name, None) for name in ("predict_proba", "predict", "transform"))
    return next(filter(None, methods))(rows)


@pytest.mark.parametrize("model", MODELS)
def test_whole_weights_give_the_model_of_repeated_rows(model):
    weighted = clone(model).fit(X, Y, sample_weight=WHOLE)
    repeated = clone(model).fit(X.repeat(WHOLE, axis=0), Y.repeat(WHOLE))
    assert np.allclose(answers(weighted), answers(repeated), atol=1e-5)
    assert weighted.history_ == [pytest.approx(epoch, abs=1e-5) for epoch in repeated.history_]
    assert not np.allclose(answers(weighted), answers(clone(model).fit(X, Y)), atol=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_rows_of_no_weight_have_no_say_even_in_ranges(model):
    wild, labels = np.vstack([[[1e6] * 6, [np.nan] * 6], X]), np.r_[1, 2, Y]
    with_them = clone(model).fit(wild, labels, sample_weight=np.r_[0, 0, FRACTIONS])
    assert (answers(with_them) == answers(clone(model).fit(X, Y, sample_weight=FRACTIONS))).all()


def test_a_tables_columns_are_described_by_the_weighted_rows():
    frame = pd.DataFrame({"size": X[:, 0], "kind": np.where(WHOLE == 0, "unseen", Y.astype(str))})
    frame.loc[::7, "size"] = np.nan
    repeated, rbm = frame.loc[frame.index.repeat(WHOLE)], clone(RBM).set_params(visible="auto")
    size, kind = clone(rbm).fit(frame, sample_weight=WHOLE).columns_
    assert size["center"] == pytest.approx(repeated["size"].mean())
    assert size["scale"] == pytest.approx(repeated["size"].std(ddof=0))
    assert kind["levels"] == ["0", "1", "2"]
    for model, method, y in (
        (RBMImputer(rbm), lambda model: model.transform(repeated)["size"], Y),
        (RBMOutlierDetector(rbm), lambda model: model.decision_function(repeated), Y),
        (clone(MODELS[-1]).set_params(rbm=rbm), lambda model: model.predict(repeated), X[:, 1]),
    ):
        weighted = method(clone(model).fit(frame, y, sample_weight=WHOLE))
        assert np.allclose(weighted, method(model.fit(repeated, y.repeat(WHOLE))), atol=1e-4)


def test_partial_fit_takes_weights():
    weighted = clone(RBM).partial_fit(X, sample_weight=WHOLE)
    assert np.allclose(answers(weighted), answers(clone(RBM).partial_fit(X.repeat(WHOLE, axis=0))))


def test_an_epoch_sees_each_row_as_often_as_its_weight_says():
    weights, rng = np.array([0.1, 2.3, 1.0, 0.6, 3.0]), np.random.default_rng(0)
    counts = np.array([np.bincount(draw_rows(weights, rng), minlength=5) for _ in range(2000)])
    assert (counts.sum(axis=1) == 7).all() and (np.abs(counts - weights) < 1).all()
    assert np.allclose(counts.mean(axis=0), weights, atol=0.04)


@pytest.mark.parametrize(
    ("factor", "total"), [(1e-300, 120), (0.01, 120), (1e4, 1e3), (1e307, 1e3)]
)
def test_huge_and_tiny_weights_keep_their_proportions(factor, total):
    assert np.allclose(rescaled(factor * FRACTIONS), FRACTIONS * total / FRACTIONS.sum())


def test_equal_small_weights_are_no_weights_and_rows_are_not_copied():
    chosen = select_rows(X, Y, np.full(120, 1 / 120), 100)
    assert chosen.X is X and chosen.weights is None


def test_few_rows_of_any_kind_are_put_in_one_order():
    frame = pd.DataFrame({"kind": ["b", None, "a", "a"], "size": [1.0, 2.0, np.nan, 0.5]})
    weighted = select_rows(frame, None, [2, 1, 1, 0], 100).X
    assert weighted.equals(select_rows(frame.iloc[[2, 0, 1, 0]], None, None, 100).X)
    assert sorted(weighted.index) == [0, 0, 1, 2] and (weighted.dtypes == frame.dtypes).all()
    thin = (X * (X > 0.6))[[*range(29), 0]]
    in_order = select_rows(sparse.coo_array(thin[::-1]), None, None, 100).X.toarray()
    assert in_order.tolist() == sorted(thin.tolist())
    assert select_rows(thin, None, None, 30).X is thin
    assert select_rows(distinct := thin[:29], None, None, 100).X is distinct


def test_weights_decide_between_rows_that_disagree():
    rows, labels = np.tile(X[:60], (2, 1)), np.repeat([0, 1], 60)
    weights = np.where(labels, 0.3, 0.1)
    settings = ADAM | {"n_iter": 60, "learning_rate": 0.05, "dropout": 0, "early_stopping": False}
    classifier = DBNClassifier((6,), **settings).fit(rows, labels, sample_weight=weights)
    assert classifier.predict_proba(rows)[:, 1].mean() == pytest.approx(0.75, abs=0.02)
    regressor = DBNRegressor((6,), **settings).fit(rows, labels, sample_weight=weights)
    assert regressor.predict(rows).mean() == pytest.approx(0.75, abs=0.02)
    balanced = classifier.set_params(class_weight="balanced").fit(
        rows, labels, sample_weight=weights
    )
    assert balanced.predict_proba(rows)[:, 1].mean() == pytest.approx(0.5, abs=0.02)


def test_early_stopping_weighs_the_rows_that_it_holds_out():
    weights = np.where(Y == 0, 8.0, 0.5)
    model = clone(CLASSIFIER).set_params(early_stopping=True, learning_rate=0.1, n_iter=10)
    assert set(model.fit(X, Y, sample_weight=weights).predict(X)) == {0}
    assert model.history_[-1]["validation_accuracy"] == pytest.approx(8 / 9)


def test_class_weights_multiply_the_rows_own_and_are_saved(tmp_path):
    model = clone(CLASSIFIER).set_params(class_weight={np.int64(0): 2, 2: 0.5})
    model.fit(X, Y, sample_weight=FRACTIONS)
    expected = clone(CLASSIFIER).fit(X, Y, sample_weight=FRACTIONS * np.array([2, 1, 0.5])[Y])
    assert (answers(model) == answers(expected)).all()
    save(model, tmp_path / "model.npz")
    assert load(tmp_path / "model.npz").class_weight == {0: 2, 2: 0.5}


def test_to_a_checkpoint_other_weights_are_other_data(tmp_path):
    model, path = clone(RBM), tmp_path / "fit.npz"
    fit_resumable(model, X, Y, path, sample_weight=FRACTIONS)
    for other in (None, WHOLE):
        with pytest.raises(ArgumentError, match="other data"):
            fit_resumable(model, X, Y, path, sample_weight=other)


def test_a_checkpoint_notices_a_weight_for_one_more_class(tmp_path):
    model = clone(CLASSIFIER).set_params(class_weight={0: 2})
    fit_resumable(model, X, Y, tmp_path / "fit.npz")
    with pytest.raises(ArgumentError, match="class_weight"):
        fit_resumable(model.set_params(class_weight={0: 2, 1: 3}), X, Y, tmp_path / "fit.npz")


@pytest.mark.parametrize("model", [RBM, MODELS[2], CLASSIFIER, DBNRegressor((6,), **ADAM)])
def test_weights_work_on_pytorch(model):
    pytest.importorskip("torch")
    backend = {"backend" if model is RBM else "rbm__backend": "torch"}
    weighted = clone(model).set_params(**backend).fit(X, Y, sample_weight=FRACTIONS)
    expected = clone(model).fit(X, Y, sample_weight=FRACTIONS)
    assert np.allclose(answers(weighted), answers(expected), atol=0.05)


@pytest.mark.parametrize(
    ("sample_weight", "class_weight", "message"),
    [
        (np.ones(5), None, "each of 120 rows"),
        (2.0, None, "each of 120 rows"),
        (["heavy"] * 120, None, "must hold numbers"),
        (np.r_[1, -1, np.ones(118)], None, "entry 1 is -1"),
        (np.r_[np.nan, np.ones(119)], "balanced", "entry 0 is nan"),
        (np.zeros(120), None, "zero for every row"),
        (None, "even", "class_weight must be 'balanced' or a dict"),
        (None, {0: -1}, "for the label 0"),
        (None, {"0": 2}, "names '0', which is not among the labels"),
        (None, {0: 0, 1: 0}, "leave two classes"),
    ],
)
def test_wrong_weights_are_refused_by_name(sample_weight, class_weight, message):
    model = clone(CLASSIFIER).set_params(class_weight=class_weight)
    with pytest.raises(ArgumentError, match=message):
        model.fit(X, Y, sample_weight=sample_weight)
    assert not hasattr(model, "history_")
