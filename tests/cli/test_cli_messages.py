"""The library's arguments become flags, and the user's own words stay as they are."""

import warnings
from pathlib import Path

import numpy as np
import pytest

from mnrbm.cli.messages import as_flag
from mnrbm.experiments import studies
from mnrbm.experiments.studies import paper
from mnrbm.experiments.studies.plans import Scale
from mnrbm.io.errors import BLANK, Argument


@pytest.mark.parametrize(
    ("argument", "typed"),
    [
        (Argument("n_iter", owner="MixedNormRBM"), "--pretrain-epochs"),
        (Argument("n_iter", owner="DBNClassifier"), "--finetune-epochs"),
        (Argument("n_iter"), "--pretrain-epochs or --finetune-epochs"),
        (Argument("hidden_layer_sizes", (8, 4), "DBNClassifier"), "--layers 8,4"),
        (Argument("center", True), "--center yes"),
        (Argument("early_stopping", True), "--early-stopping"),
        (Argument("label", BLANK), "--label"),
        (Argument("label", 0), "--label 0"),
        (Argument("label", False), "--no-label"),
        (Argument("label", "grape variety"), "--label 'grape variety'"),
        (Argument("groups", None), "groups=None"),
    ],
)
def test_an_argument_is_spelled_as_it_is_typed(argument, typed):
    assert as_flag(argument) == typed


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("wide.npy --size 8", "--size and --framing need images"),
        ("wide.npy --size 8", "Give --image-shape HEIGHT,WIDTH."),
        ("wide.npy --image-shape 2,2", "--image-shape 2,2 does not fit"),
        ("wide.npy --n-features 0", "--n-features must be"),
        ("wide.npy --size 5000", "--size 5000,5000 is over the limit"),
        ("train.csv --encoding nonesuch", "train.csv: --encoding nonesuch is not"),
        ("unnamed.csv", "--label 0 for the first, --label -1 for the last, or --no-label."),
    ],
)
def test_the_readers_errors_speak_of_flags(refused, digit_frame, line, words):
    np.save("wide.npy", np.eye(6))
    digit_frame.to_csv("unnamed.csv", header=False, index=False)
    assert words in refused(f"train {line}")


def test_a_name_that_looks_like_an_argument_is_left_alone(mnrbm, refused):
    assert refused("train size=3.csv").startswith("Error: size=3.csv is not a file")
    Path("size=3.csv").write_text("a,learning_rate,b\n1,2,3\n4,label=False,6\n7,8,9\n")
    assert refused("train size=3.csv") == (
        "Error: size=3.csv: row 3, column 2 ('learning_rate'): 'label=False' is not a number. "
        "Correct it, read the column as words with --categories learning_rate, or leave the column "
        "out with --ignore learning_rate, or as the labels with --label learning_rate."
    )
    Path("scans/a batch_size").touch()
    assert "such as a batch_size.\n" in mnrbm("train scans TINY --finetune-epochs 0").err


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_runs_failures_and_warnings_speak_of_flags(mnrbm, monkeypatch, jobs):
    flat = {"penalty_strength": 0.0, "learning_rate": 1e-9, "weight_scale": 1e-9}
    monkeypatch.setattr(paper, "ARCHITECTURES", {"bad": {"momentum": 2}, "flat": flat})
    monkeypatch.setattr(studies, "QUICK", Scale((8,), 1, 0, is_quick=True))
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        err = mnrbm(f"reproduce --quick --jobs {jobs}").err
    assert "Error: --momentum must be" in err and "--center yes" in err
