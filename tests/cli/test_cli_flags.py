"""Unlabelled rows of flags, from training to scores and samples."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from mnrbm import DBN, MixedNormRBM, load

rng = np.random.default_rng(0)
KINDS = np.arange(300) % 2
FLAGS = pd.DataFrame(1 * ((rng.random((300, 30)) < 0.02) ^ (KINDS[:, None] == 1))).add_prefix("v")
TRAIN = "train flags.csv --test new.csv --pretrain-epochs 60 --quiet --out m.npz"


@pytest.fixture(autouse=True)
def _files(tmp_path):
    FLAGS[:200].to_csv(tmp_path / "flags.csv", index=False)
    FLAGS[200:].to_csv(tmp_path / "new.csv", index=False)
    FLAGS[KINDS == 1].to_csv(tmp_path / "ones.csv", index=False)


def test_train_learns_their_distribution_and_says_how_well(mnrbm):
    results = json.loads(mnrbm(f"{TRAIN} --json").out)
    rates, new = FLAGS[:200].mean().to_numpy(), FLAGS[200:].to_numpy()
    alone = np.mean(new @ np.log(rates) + (1 - new) @ np.log(1 - rates))
    assert results["test_log_likelihood_independent"] == pytest.approx(alone, abs=0.01)
    assert results["test_log_likelihood_lower"] > -6 and type(load("m.npz")) is MixedNormRBM
    assert "Independent columns have -20" in mnrbm(TRAIN).out
    assert mnrbm("report m.npz new.csv").status == 0
    assert mnrbm(f"{TRAIN} --unsupervised").status == 0 and type(load("m.npz")) is DBN


def test_rows_are_scored_and_chains_start_where_they_are_told(mnrbm, refused):
    mnrbm(TRAIN)
    for _ in range(2):  # the second replaces the first
        assert mnrbm("score m.npz new.csv --out scores.csv").status == 0
    expected = load("m.npz").score_samples(FLAGS[200:])
    assert np.allclose(pd.read_csv("scores.csv").score, expected, atol=1e-3)

    def mean(flags):
        drawn = pd.read_csv(io.StringIO(mnrbm(f"sample m.npz -n 200 --steps 20 {flags}").out))
        return drawn.drop(columns="drawn_row").mean(axis=None)

    assert mean("--start ones.csv") > 0.9 > 0.7 > mean("--temperatures 5") > 0.3
    assert "--temperatures" in refused("sample m.npz --temperatures 1")
    mnrbm(f"{TRAIN} --layers 4")
    assert "no score for a row" in refused("score m.npz new.csv")
