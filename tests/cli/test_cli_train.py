import errno
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from mnrbm import DBN, DBNClassifier, MixedNormRBM, Tempering, load
from mnrbm.cli import flags, train
from mnrbm.report import measures

FAST = "TINY --finetune-epochs 0 --top-epochs 1"


def test_train_gives_the_model_and_the_figures_that_python_gives(mnrbm, digit_frame):
    result = mnrbm(
        "train train.csv --test test.csv TINY --overlap 25% --penalty-strength 0.05 "
        "--finetune-epochs 2 --line-searches 4 --seed 7 --json"
    )
    X, y = digit_frame.drop(columns="label").to_numpy(float), digit_frame["label"].to_numpy()
    rbm = MixedNormRBM(group_size=4, overlap=0.25, penalty_strength=0.05, n_iter=10, batch_size=20)
    expected = DBNClassifier((24, 12), rbm=rbm, n_iter=2, n_line_searches=4, random_state=7)
    expected.fit(X[:300], y[:300])
    figures = json.loads(result.out)
    np.testing.assert_array_equal(load(figures["model"]).coefs_[0], expected.coefs_[0])
    assert figures["test_accuracy"] == expected.score(X[300:], y[300:])
    assert (figures["n_train"], figures["n_test"]) == (300, 100) and figures["seconds"] > 0
    for index, layer in enumerate(figures["layers"]):
        p = expected.dbn_.transform(X[:300], index)
        assert layer["n_units"] == p.shape[1]
        assert layer["mean_activation"] == pytest.approx(p.mean())


def test_the_other_flags_reach_the_right_estimator(mnrbm):
    result = mnrbm(
        "train train.csv --layers 8-6 --pretrain-epochs 1 --finetune-epochs 2 --solver adam "
        "--batch-size 30 --finetune-batch-size 60 --learning-rate 0.05 --gibbs-steps 2 "
        "--finetune-learning-rate 0.01 --dropout 10%,0 --persistent --center no "
        "--input-range -1,16 --penalty-rule printed --penalty-step alternating --engine plain"
    )
    wanted = {
        "hidden_layer_sizes": (8, 6),
        "n_iter": 2,
        "solver": "adam",
        "batch_size": 60,
        "learning_rate": 0.01,
        "dropout": (0.1, 0),
        "rbm__n_iter": 1,
        "rbm__batch_size": 30,
        "rbm__learning_rate": 0.05,
        "rbm__n_gibbs_steps": 2,
        "rbm__persistent": True,
        "rbm__center": False,
        "rbm__input_range": (-1, 16),
        "rbm__penalty_rule": "printed",
        "rbm__penalty_step": "alternating",
        "rbm__engine": "plain",
        "rbm__momentum": MixedNormRBM().momentum,
    }
    found = load("model.npz").get_params()
    assert {name: found[name] for name in wanted} == wanted
    assert "pretrain layer 1" in result.err and "pretrain layer" not in result.out
    assert "Test accuracy" in result.out


def test_every_argument_that_can_be_typed_has_a_flag():
    shared = {"random_state", "verbose", "warm_start"}
    rest = MixedNormRBM().get_params().keys() - {flag.argument for flag in flags.PRETRAINING}
    assert rest == shared | {"n_components", "groups", "penalty", "hidden"}
    rest = DBNClassifier().get_params().keys() - {flag.argument for flag in flags.FINETUNING}
    assert rest == shared | {"hidden_layer_sizes", "rbm", "pretrained", "precision"}  # the layers'


def test_rows_are_held_out_only_without_test_data(mnrbm):
    result = mnrbm(f"train train.csv {FAST} --json")
    figures = json.loads(result.out)
    assert f"holding out {figures['n_test']} of the 300 rows" in result.err
    assert figures["n_train"] + figures["n_test"] == 300 and 55 <= figures["n_test"] <= 65
    figures = json.loads(mnrbm(f"train train.csv {FAST} --json --holdout 0").out)
    assert (figures["n_train"], figures["test_accuracy"]) == (300, None)
    figures = json.loads(mnrbm(f"train scans {FAST} --json").out)
    assert (figures["n_train"], figures["n_test"]) == (40, 8)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.sampled_from("abcd"), min_size=1, max_size=60), st.floats(0, 0.99))
def test_the_hold_out_is_fixed_and_stratified_and_leaves_every_class(labels, share):
    y = np.array(labels)
    held = train.held_out(y, len(y), share)
    assert (held == train.held_out(y, len(y), share)).all()
    assert set(y[~held]) == set(y)
    for label in set(labels):
        assert abs(held[y == label].sum() - share * labels.count(label)) <= 1


@pytest.mark.parametrize(
    ("labels", "share", "rows"),
    [
        ("abcabaabbacaabcbaaabdabc", 0.2, [0, 7, 15, 21, 23]),
        ("abcabaabbacaabcbaaabdabc", 0.5, [0, 1, 2, 3, 7, 9, 11, 13, 15, 18, 21, 23]),
        ("abcabaabbacaabcbaaabdabc", 0.99, sorted({*range(24)} - {6, 8, 10, 20})),
        (None, 0.3, [0, 3, 7, 9, 15, 21, 23]),
    ],
)
def test_the_hold_out_is_that_of_the_first_release(labels, share, rows):
    y = labels and np.array(list(labels))
    assert np.flatnonzero(train.held_out(y, 24, share)).tolist() == rows


def test_without_labels_it_trains_a_dbn_which_can_be_fine_tuned_later(mnrbm, digit_frame):
    result = mnrbm("train bare.csv TINY --out stack.npz --json")
    assert "no labels" in result.err and json.loads(result.out)["test_reconstruction_error"] > 0
    assert isinstance(stack := load("stack.npz"), DBN)
    digit_frame.rename(columns={"label": "kind"}).to_csv("kinds.csv", index=False)
    line = (
        "train kinds.csv --test kinds.csv --label kind --pretrained stack.npz --finetune-epochs 0"
    )
    assert mnrbm(line).status == 0
    np.testing.assert_array_equal(load("model.npz").coefs_[0], stack.rbms_[0].components_.T)
    assert mnrbm("evaluate model.npz kinds.csv").out.startswith("Accuracy")


def test_the_readers_options_are_used_and_remembered(mnrbm, digit_frame):
    frame = digit_frame.assign(genre=np.where(digit_frame.label % 2, "impair", "paré"))
    frame.drop(columns="label").to_csv("old.csv", index=False, sep=";", encoding="cp1252")
    assert mnrbm(f"train old.csv {FAST} --label genre --encoding cp1252 --size 4x6").status == 0
    model = load("model.npz")
    assert model.classes_.tolist() == ["impair", "paré"] and model.n_features_in_ == 24
    assert len(mnrbm("predict model.npz bare.csv").out.splitlines()) == 101


def test_warnings_are_single_lines_that_speak_of_flags(mnrbm):
    rows = (f"{i % 2},{i % 3},{1000 * i},{['Oak', 'oak'][i % 2]}\n" for i in range(20))
    Path("units.csv").write_text("a,b,c,label\n" + "".join(rows))
    flags = "--dropout 0.1 --no-virtual --input-range 0,1"
    lines = mnrbm(f"train units.csv {FAST} {flags}").err.splitlines()
    assert "Warning: --dropout, --virtual: no effect with --solver cg." in lines
    assert "Warning: 'Oak' and 'oak' count as two classes." in lines
    assert any(line.endswith("or set --input-range.") for line in lines)
    assert not any(".py" in line or "warn(" in line for line in lines)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("nothing.csv", "nothing.csv is not a file"),
        ("train.csv --overlap 20", "--overlap: needs a fraction below 1, such as 0.2 or 20%"),
        ("train.csv --layers 5,0", "--layers"),
        ("train.csv --layers 2000000,2000000", "Use smaller layers"),
        ("train.csv --learning-rate nan", "--learning-rate"),
        ("train.csv --momentum 1", "--momentum must be"),
        ("train.csv --batch-size 0", "Error: --batch-size must be"),
        ("train.csv --finetune-batch-size 0", "--finetune-batch-size must be"),
        ("train.csv --device cuda", "--device cuda needs --backend torch"),
        ("train.csv --seed -1", "--seed"),
        ("train.csv --label kind", "kind"),
        ("train.csv --epochs 3", "--epochs"),
        ("train.csv --test bare.csv", "has no labels"),
        ("train.csv --pretrained table.npz", "is not a DBN"),
        ("scans/train --label 0", "--label chooses columns"),
        ("train.csv TINY --learning-rate 1e30", "Lower --learning-rate"),
        ("train.csv TINY --solver adam --finetune-learning-rate 1e30", "Lower --finetune-learn"),
    ],
)
def test_a_mistake_gets_one_line(refused, line, words):
    assert words in refused(f"train {line}")
    assert not Path("model.npz").exists()


def test_a_missing_extra_gets_one_line(refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "--backend torch needs PyTorch" in refused("train train.csv --backend torch")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train.csv --out nowhere/m.npz", "no folder"),
        ("train.csv --out scans", "is a folder"),
        ("train.csv --out " + "m" * 250, "too long"),
        ("train.csv --out ./train.csv", "would overwrite"),
        ("train.csv --out link.csv", "would overwrite"),
        ("train.csv --test test.csv --out test.csv", "would overwrite"),
        ("train.csv --pretrained dbn.npz --out dbn.npz", "would overwrite"),
        ("scans --out scans/train/one/0.png", "would overwrite"),
        ("train.csv --out m.npz --checkpoint m.npz", "would overwrite"),
        ("train.csv --checkpoint train.csv", "would overwrite"),
        ("train.csv --checkpoint nowhere/c", "no folder"),
        ("train.csv --checkpoint table.npz", "not a checkpoint"),
    ],
)
def test_a_bad_output_is_refused_before_training(refused, monkeypatch, line, words):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    monkeypatch.setattr(DBNClassifier, "_phases", lambda *_: pytest.fail("It began to train."))
    os.link("train.csv", "link.csv")
    before = files()
    assert words in refused(f"train {line}")
    assert files() == before


def test_the_default_name_spares_an_earlier_model(mnrbm):
    mnrbm(f"train train.csv {FAST} --seed 1")
    assert "Saved model-2.npz." in mnrbm(f"train train.csv {FAST} --seed 2").err
    assert [load(name).random_state for name in ("model.npz", "model-2.npz")] == [1, 2]


def test_the_model_is_saved_before_it_is_tested(refused, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(measures, "sparsity", exhausted)
    assert "memory ran out" in refused(f"train train.csv {FAST}")
    assert len(load("model.npz").classes_) == 10


def test_a_model_that_cannot_be_saved_where_asked_is_saved_elsewhere(
    refused, monkeypatch, tmp_path
):
    faults = [OSError(errno.ENOSPC, "No space left on device")]

    def fsync(_):
        if faults:
            raise faults.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    message = refused(f"train train.csv {FAST}")
    (rescued,) = tmp_path.glob("mnrbm-*/model.npz")
    assert "No space left" in message and str(rescued) in message
    assert len(load(rescued).classes_) == 10


def test_the_flags_of_the_chains_reach_every_layer(mnrbm):
    common = "train train.csv TINY --unsupervised --pretrain-epochs 1"
    mnrbm(f"{common} --temperatures 3 --weight-decay auto --out tempered.npz")
    mnrbm(f"{common} --persistent --jumps no --out plain.npz")
    assert [rbm.sampler for rbm in load("tempered.npz").rbms_] == [Tempering(3)] * 2
    assert [rbm.jumps for rbm in load("plain.npz").rbms_] == [False] * 2
    assert "x>=2" in mnrbm(f"{common} --temperatures 1").err
    assert "leave out --persistent" in mnrbm(f"{common} --temperatures 3 --persistent").err


@pytest.mark.parametrize("source", ["bare.csv", "test.csv"])
def test_unlabelled_rows_reach_the_fit_and_their_labels_do_not(mnrbm, digit_frame, source):
    flags = "TINY --solver adam --adversarial 1 --finetune-epochs 2 --holdout 0"
    assert mnrbm(f"train train.csv --unlabelled {source} {flags} --checkpoint c").status == 0
    model, X = load("model.npz"), digit_frame.drop(columns="label").to_numpy()
    expected = clone(model).fit(X[:300], digit_frame.label[:300], unlabelled=X[300:])
    assert model.adversarial == 1 and np.allclose(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("--balance --stop-on-drift", {"balance": True, "stop_on_drift": True, "virtual": True}),
        (
            "--no-virtual --label-smoothing 10%",
            {"virtual": False, "label_smoothing": 0.1},
        ),
    ],
)
def test_the_flags_of_the_recipes_reach_the_classifier(mnrbm, flags, wanted):
    mnrbm(f"train train.csv TINY --solver adam --adversarial 1 --finetune-epochs 2 {flags}")
    assert wanted.items() <= load("model.npz").get_params().items()


def test_unlabelled_rows_and_the_adversarial_loss_need_a_classifier(refused):
    assert "--adversarial needs --solver adam" in refused("train train.csv --adversarial 1")
    assert "--balance needs --adversarial above 0" in refused("train train.csv --balance")
    assert "for a classifier" in refused("train train.csv --unsupervised --unlabelled bare.csv")
    line = "train train.csv --label-type float --solver adam --adversarial 1"
    assert "--adversarial needs classes" in refused(line)
    assert "bare.csv" in refused("train train.csv --unlabelled bare.csv --out bare.csv --force")
