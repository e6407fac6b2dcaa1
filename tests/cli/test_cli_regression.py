"""Every command takes a regressor, and train takes weights for classes."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from mnrbm import DBNRegressor, MixedNormRBM, load, save

X = np.random.default_rng(0).random((120, 3))
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
TARGETS = pd.DataFrame({"price": 500 * X[:, 0] + 100, "loss, net": -1e-6 * X[:, 1]})
QUICK = "TINY --layers 12 --finetune-epochs 4"


def test_one_target_from_training_to_the_report(mnrbm, refused):
    FRAME.assign(price=TARGETS.price).to_csv("t.csv", index=False)
    FRAME.to_csv("new.csv", index=False)
    trained = json.loads(mnrbm(f"train t.csv --label price {QUICK} --json").out)
    assert (trained["estimator"], trained["n_test"]) == ("DBNRegressor", 24)
    assert trained["test_r2"] > 0.9 and trained["test_accuracy"] is None
    expected = load("model.npz").predict(X)
    for _ in range(2):  # the second replaces the first
        assert mnrbm("predict model.npz new.csv --out p.csv").status == 0
    predicted = pd.read_csv("p.csv")
    assert list(predicted) == ["row", "prediction"] and np.allclose(predicted.prediction, expected)
    assert "holds predictions" in refused("transform model.npz t.csv --out p.csv")

    scores = json.loads(mnrbm("evaluate model.npz t.csv --json").out)
    assert scores["r2"] == pytest.approx(r2_score(TARGETS.price, expected), abs=1e-5)
    assert scores["rmse"] == pytest.approx(np.mean((TARGETS.price - expected) ** 2) ** 0.5, 1e-3)
    summary = f"R² {scores['r2']:.3f} and RMSE {scores['rmse']:.4g}"
    assert mnrbm("evaluate model.npz t.csv").out.startswith(summary)
    page = mnrbm("report model.npz t.csv --out -").out
    assert summary in page and "Target price" in page and "R² on the validation rows" in page
    assert "softmax" not in page and "cross-entropy" not in page and "--class-weight" not in page
    assert "so there is no score" in mnrbm("report model.npz new.csv --out -").out
    assert "has no labels" in refused("evaluate model.npz new.csv")
    assert "is a regressor" in refused("predict model.npz t.csv --probabilities")
    assert "needs classes" in refused("train t.csv --label price --class-weight balanced")


def test_several_targets_keep_their_names_in_any_order(mnrbm, refused):
    FRAME.join(TARGETS).to_csv("t.csv", index=False)
    TARGETS.iloc[:, ::-1].join(FRAME).to_csv("turned.csv", index=False)
    assert "Test mean R²" in mnrbm(f"train t.csv --label 3,4 {QUICK} --no-early-stopping").out
    assert load("model.npz").early_stopping is False
    for command in 2 * ["predict", "transform"]:
        assert mnrbm(f"{command} model.npz t.csv --out {command}.csv").status == 0
    for command, stem in ("predict", "prediction"), ("transform", "label"):
        written = pd.read_csv(f"{command}.csv")[[f"{stem}({name})" for name in TARGETS]]
        assert r2_score(TARGETS, written) > 0.9
    for line in "t.csv", "turned.csv", "turned.csv --label 0,1":
        targets = json.loads(mnrbm(f"evaluate model.npz {line} --json").out)["targets"]
        assert [target["name"] for target in targets if target["r2"] > 0.9] == list(TARGETS)
    assert "--label" in refused("evaluate model.npz t.csv --label price")


def test_a_regressor_from_python_reads_whole_numbers_as_targets(mnrbm):
    y = np.rint(TARGETS.price / 100).astype(int)
    model = DBNRegressor((8,), rbm=MixedNormRBM(n_iter=2), n_iter=3, random_state=0).fit(FRAME, y)
    save(model, "own.npz")
    FRAME.assign(label=y).to_csv("t.csv", index=False)
    scores = json.loads(mnrbm("evaluate own.npz t.csv --json").out)
    assert scores["r2"] == pytest.approx(model.score(FRAME, y), abs=1e-5)
    assert np.allclose(pd.read_csv(io.StringIO(mnrbm("transform own.npz t.csv").out)).label, y)
    Path("one.csv").write_text("a,b,c,label\n0.1,0.5,0.9,2\n")
    assert json.loads(mnrbm("evaluate own.npz one.csv --json").out)["r2"] is None


def test_class_weights_are_typed_beside_the_labels(mnrbm, refused):
    line = "train train.csv TINY --pretrain-epochs 1 --finetune-epochs 0 --class-weight"
    assert mnrbm(f"{line} 3=50,4=0.5").status == 0
    assert load("model.npz").class_weight == {3: 50, 4: 0.5}
    assert set(pd.read_csv(io.StringIO(mnrbm("predict model.npz test.csv").out)).prediction) == {3}
    assert "3=50.0,4=0.5" in mnrbm("report model.npz --out -").out
    assert "no row has the label 'cat'" in refused(f"{line} cat=2")
    assert "--class-weight needs a number" in refused(f"{line} 3=-1")
    assert "needs balanced" in refused(f"{line} 2")
