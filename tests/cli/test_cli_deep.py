"""The deep generative models through every command, and `mnrbm sample`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mnrbm import load

BRIEF = "--layers 12,6 --pretrain-epochs 2 --finetune-epochs 2 --quiet"


@pytest.fixture
def shops():
    """Only a farm sells eggs."""
    rng, is_farm = np.random.default_rng(0), np.arange(200) % 2 == 0
    sells = np.where(is_farm, "eggs", rng.choice(["=SUM(1)", "nails"], 200))
    staff = rng.poisson(np.where(is_farm, 20, 60))
    table = pd.DataFrame(
        {"sells": sells, "staff": staff, "kind": np.where(is_farm, "farm", "shop")}
    )
    table.to_csv("shops.csv", index=False)


@pytest.mark.parametrize(
    ("name", "kind", "score"),
    [
        ("dbm", "DBM", "reconstruction_error"),
        ("autoencoder", "DeepAutoencoder", "reconstruction_error"),
        ("generative", "GenerativeClassifier", "accuracy"),
    ],
)
def test_each_model_goes_through_every_command(mnrbm, name, kind, score):
    trained = json.loads(mnrbm(f"train scans --size 10 --model {name} {BRIEF} --json").out)
    evaluated = json.loads(mnrbm("evaluate model.npz scans --json").out)
    assert trained["estimator"] == kind and trained[f"test_{score}"] == evaluated[score]
    assert mnrbm("transform model.npz scans").out.splitlines()[0].endswith("unit_5")
    assert mnrbm("report model.npz scans").status == 0 and kind in Path("model.html").read_text()
    for _ in range(2):  # a sheet replaces a sheet
        assert mnrbm("sample model.npz -n 7 --steps 3 --out sheet.png").status == 0
    assert Image.open("sheet.png").size == (3 * 62, 3 * 62)


def test_a_saved_dbm_is_fine_tuned(mnrbm):
    mnrbm(f"train train.csv --model dbm {BRIEF} --out dbm.npz")
    assert mnrbm("train train.csv --pretrained dbm.npz --finetune-epochs 1 --quiet").status == 0
    assert load("model.npz").coefs_[0].shape == (64 + 6, 12)
    assert mnrbm("transform model.npz test.csv --layer 0").out.splitlines()[0].endswith("unit_11")


def test_rows_of_one_class_come_in_the_tables_own_terms(mnrbm, shops):
    mnrbm(
        "train shops.csv --label kind --model generative --layers 10 --batch-size 20 "
        "--pretrain-epochs 50 --finetune-epochs 100 --quiet"
    )
    assert mnrbm("sample model.npz --label farm --steps 50 --out farms.csv").status == 0
    farms = pd.read_csv("farms.csv")
    assert list(farms) == ["drawn_row", "drawn_label", "sells", "staff"] and len(farms) == 100
    assert (farms.sells == "eggs").mean() > 0.85 and farms.staff.dtype.kind == "i"
    assert farms.staff.median() == pytest.approx(20, abs=6)
    assert mnrbm("sample model.npz --steps 50 --out farms.csv").status == 0
    assert set(pd.read_csv("farms.csv").sells) == {"eggs", "nails", "'=SUM(1)"}


def test_what_cannot_be_drawn_is_refused_and_nothing_is_lost(mnrbm, refused, shops):
    mnrbm(f"train shops.csv --label kind --model generative {BRIEF}")
    assert "'farm', 'shop'" in refused("sample model.npz --label mill")
    assert "not images" in refused("sample model.npz --out sheet.png")
    assert "not .jpg" in refused("sample model.npz --out sheet.jpg")
    assert "too many" in refused("sample model.npz -n 1000000000")
    assert "--model generative" in refused("sample dbn.npz --label 7")
    assert "something else" in refused("sample model.npz --out shops.csv")
    assert "overwrite" in refused("sample scans.npz --out scans/test/one/0.png --force")
    assert "needs classes" in refused("train bare.csv --no-label --model generative")
    assert "at least 2 layers" in refused("train train.csv --model dbm --layers 5")


def test_a_flag_that_a_deep_model_does_not_heed_gets_a_warning(mnrbm):
    said = mnrbm(f"train train.csv --model dbm {BRIEF} --momentum 0.5 --dropout 0.1").err
    assert "--momentum" in said and "--dropout" in said
