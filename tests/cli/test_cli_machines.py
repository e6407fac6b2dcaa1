"""What differs on other people's machines, and the files that they bring."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from mnrbm import MixedNormRBM, load, save
from mnrbm.cli import writing

rng = np.random.default_rng(0)


def test_redirected_output_is_utf_8_in_any_locale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(MixedNormRBM(2, n_iter=0).fit(np.eye(1)), "m.npz")
    command = [sys.executable, "-m", "mnrbm", "transform", "m.npz", "t.csv", "--label", "b"]
    Path("t.csv").write_text("a,b\n1,猫\n0,犬\n", encoding="utf-8")
    run = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, stdout=-1)
    assert "猫" in run.stdout.decode()


def test_two_pipes_without_inodes_are_not_one_file(monkeypatch):
    monkeypatch.setattr(writing, "_status", lambda _: os.stat_result((0o010000, *[0] * 9)))
    writing.check_output("--out", Path("-"), "-")
    assert not writing.is_standard_output(Path("other"))


def test_every_command_takes_a_sparse_matrix_and_its_labels(mnrbm):
    sparse.save_npz("x.npz", sparse.csr_array(rng.poisson(0.2, (60, 30))))
    Path("y.txt").write_text("a\nb\n" * 30)
    data = "x.npz --labels y.txt"
    for line in (
        f"train {data} --test x.npz --test-labels y.txt TINY --out m.npz",
        f"train {data} TINY --out m.npz",
        *(f"{command} m.npz {data}" for command in ("predict", "evaluate", "transform", "report")),
        "outliers x.npz --units 2 --pretrain-epochs 2",
    ):
        assert (result := mnrbm(line)).status == 0, result.err
    assert load("m.npz").classes_.tolist() == ["a", "b"]
    assert "would overwrite y.txt" in mnrbm(f"predict m.npz {data} --out y.txt --force").err
    for flag in "--save", "--checkpoint":
        assert "would overwrite y.txt" in mnrbm(f"outliers {data} {flag} y.txt --force").err


def test_sequences_are_scored_by_name(mnrbm):
    rows = ("".join(rng.choice(list("ACD-"), 5)) for _ in range(30))
    Path("family.fa").write_text("".join(f">s{i}\n{row}\n" for i, row in enumerate(rows)))
    mnrbm("outliers family.fa --units 2 --pretrain-epochs 2 --save m.npz")
    header, first, *_ = csv.reader(io.StringIO(mnrbm("outliers family.fa --model m.npz").out))
    assert (header[0], first[0]) == ("sequence", "s0")


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_the_weights_of_an_arff_file_count(mnrbm):
    head = "@relation r\n@attribute a real\n@attribute kind {x,y}\n@data\n"
    Path("t.arff").write_text(head + "".join(f"{i},x,{{9}}\n{i},y\n" for i in range(30)))
    mnrbm("train t.arff TINY --out m.npz")
    assert load("m.npz").predict_proba(np.array([[15.0]]))[0, 0] == pytest.approx(0.9, abs=0.05)
