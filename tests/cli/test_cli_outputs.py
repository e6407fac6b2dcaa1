"""What an output may replace, and where it may go. Every file here is in a temporary folder."""

import io
import json
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from mnrbm import ArgumentError, MixedNormRBM, fit_resumable, load, save
from mnrbm.cli import main
from mnrbm.store.kinds import Kind, kind_of
from mnrbm.store.writing import replacing

TRAIN = "train train.csv --layers 4 --unsupervised --pretrain-epochs 1 --quiet"
# Each command line ends in the flag of an output. The name that follows it is to be overwritten.
OUTPUTS = {
    Kind.MODEL: f"{TRAIN} --out",
    Kind.CHECKPOINT: f"{TRAIN} --checkpoint",
    Kind.PREDICTIONS: "predict table.npz test.csv --probabilities --out",
    Kind.ACTIVATIONS: "transform table.npz test.csv --out",
    Kind.REPORT: "report dbn.npz --out",
}
STREAMED = [kind for kind in OUTPUTS if kind is not Kind.CHECKPOINT]
PREDICT = OUTPUTS[Kind.PREDICTIONS]
pytestmark = pytest.mark.usefixtures("mnrbm")  # which changes to the temporary folder
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and terminals")


@pytest.fixture
def rbm():
    return MixedNormRBM(3, n_iter=0, random_state=0).fit(np.eye(4))


def test_an_output_replaces_only_its_own_kind(mnrbm, refused):
    for kind, line in OUTPUTS.items():
        assert mnrbm(line, kind.name).status == 0
    np.savez("data.npz", X=np.eye(3), header=np.arange(3))
    np.save("data.npy", np.eye(3))
    Path("page.html").write_text("<!doctype html><title>Mine</title>")
    Path("marked.csv").write_text("row,prediction,probability,checked\n1,7,0.9,yes\n")
    others = ["data.npz", "data.npy", "page.html", "marked.csv", "bare.csv"]
    for kind, line in OUTPUTS.items():
        for other in others + [other.name for other in OUTPUTS if other is not kind]:
            shutil.copy(other, "out")  # without a suffix to go by
            assert refused(line, "out").endswith("overwrite it with --force.")
            assert Path("out").read_bytes() == Path(other).read_bytes()
        assert mnrbm(line, "out", "--force").status == 0 and kind_of(Path("out")) is kind
        assert mnrbm(line, "out").status == 0


def test_an_array_may_be_data_so_it_is_never_overwritten_unasked(mnrbm, refused):
    line = "transform dbn.npz bare.csv --out codes.npy"
    np.save("codes.npy", np.full((2, 2), 0.5))
    assert "--force" in refused(line) and mnrbm(f"{line} --force").status == 0


def test_an_empty_file_and_a_damaged_model_need_no_force(mnrbm, refused):
    for kind, line in OUTPUTS.items():
        Path(kind.name).touch()
        assert mnrbm(line, kind.name).status == 0
    Path("cut.npz").write_bytes(Path("table.npz").read_bytes()[:2000])
    assert "a damaged model" in refused(PREDICT, "cut.npz")
    assert mnrbm(OUTPUTS[Kind.MODEL], "cut.npz").status == 0


@posix
def test_force_never_reaches_an_input(mnrbm, refused, monkeypatch):
    os.symlink("test.csv", "soft")
    os.link("test.csv", "hard")
    os.symlink("scans/test/one/0.png", "scan")
    Path("scans/notes.csv").write_text("a,b\n")
    for name in "test.csv", "table.npz", "soft", "hard":
        assert "would overwrite" in refused(PREDICT, name, "--force")
    for name in "scans/test/one/0.png", "scan", "scans/notes.csv":
        assert "would overwrite" in refused("predict scans.npz scans --force --out", name)
    for _ in range(2):
        assert mnrbm("predict scans.npz scans --out scans/found.csv").status == 0
    with open("test.csv") as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert "standard input" in refused("predict table.npz - --force --out test.csv")
        assert "overwrite" not in mnrbm("predict table.npz - --out -").err


def test_checkpoints_spare_other_files_too_but_save_does_as_it_is_told(rbm):
    before = Path("test.csv").read_bytes()
    with pytest.raises(ArgumentError, match="not a checkpoint.*force=True"):
        fit_resumable(rbm, np.eye(4), None, "test.csv")
    assert Path("test.csv").read_bytes() == before
    fit_resumable(rbm, np.eye(4), None, "test.csv", force=True)
    save(rbm, "test.csv")
    assert kind_of(Path("test.csv")) is Kind.MODEL


@posix
@pytest.mark.parametrize("kind", OUTPUTS)
def test_a_link_is_written_through_and_permissions_stay(mnrbm, kind):
    Path("far").mkdir()
    (link := Path("link")).symlink_to(target := Path("far/target"))
    assert mnrbm(OUTPUTS[kind], link).status == 0 and kind_of(target) is kind
    assert target.stat().st_mode == Path("test.csv").stat().st_mode  # as the umask has it
    target.chmod(0o640)
    os.utime(target, (0, 0))
    assert mnrbm(OUTPUTS[kind], link).status == 0 and link.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640 and target.stat().st_mtime > 0
    assert os.listdir("far") == ["target"]


@posix
def test_links_that_lead_nowhere_are_refused_and_kept(mnrbm, refused):
    os.symlink("loop", "loop")
    os.symlink("nowhere/file", "model.npz")
    assert "symbolic links" in refused(PREDICT, "loop")
    assert "no folder" in refused(PREDICT, "model.npz")
    assert "Saved model-2.npz" in mnrbm(TRAIN).err
    assert Path("loop").is_symlink() and Path("model.npz").is_symlink()


@posix
def test_a_linked_file_is_whole_or_as_it_was_and_a_hard_link_keeps_the_old(rbm):
    before = Path("dbn.npz").read_bytes()
    os.symlink("dbn.npz", "soft")
    os.link("dbn.npz", "backup")
    with pytest.raises(KeyboardInterrupt), replacing(Path("soft")) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert Path("dbn.npz").read_bytes() == before
    save(rbm, "soft")
    assert isinstance(load("dbn.npz"), MixedNormRBM) and Path("backup").read_bytes() == before


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner(rbm):
    os.chown("dbn.npz", 1234, 5678)
    save(rbm, "dbn.npz")
    assert (os.stat("dbn.npz").st_uid, os.stat("dbn.npz").st_gid) == (1234, 5678)


def through_a_pipe(name, write):
    """All that a reader gets from a named pipe until its first writer closes it."""
    os.mkfifo(name)
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(Path(name).read_bytes)
        try:
            write()
            return reading.result(30)
        finally:
            os.close(os.open(name, os.O_RDWR))  # frees a reader that is still waiting
            assert Path(name).is_fifo()


@posix
@pytest.mark.parametrize("kind", STREAMED)
def test_a_pipe_gets_the_whole_output(mnrbm, kind):
    Path("got").write_bytes(through_a_pipe("pipe", lambda: mnrbm(OUTPUTS[kind], "pipe")))
    mnrbm(OUTPUTS[kind], "file")
    assert kind_of(Path("got")) is kind and os.path.getsize("got") == os.path.getsize("file")


@posix
def test_arrays_and_saved_models_go_through_a_pipe(mnrbm, rbm):
    got = through_a_pipe("p.npy", lambda: mnrbm("transform dbn.npz bare.csv --out p.npy"))
    assert np.load(io.BytesIO(got)).shape == (100, 12)
    Path("got").write_bytes(through_a_pipe("p", lambda: save(rbm, "p")))
    assert (load("got").components_ == rbm.components_).all()


@posix
def test_a_pipe_without_a_reader_holds_up_no_check(refused, rbm):
    os.mkfifo("pipe")
    assert "nothing.csv" in refused("predict table.npz nothing.csv --out pipe")
    for name in "pipe", "-":
        assert "plain file" in refused(OUTPUTS[Kind.CHECKPOINT], name)
    with pytest.raises(ValueError, match="plain file"):
        fit_resumable(rbm, np.eye(4), None, "pipe")


@pytest.mark.parametrize("kind", STREAMED)
@pytest.mark.parametrize("name", ["-", "redirected"])
def test_standard_output_holds_the_output_alone(mnrbm, monkeypatch, kind, name):
    with open("redirected", "a") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        assert main([*OUTPUTS[kind].split(), name]) == 0
    assert not Path("-").exists() and kind_of(Path("redirected")) is kind
    mnrbm(OUTPUTS[kind], "./-")
    assert os.path.getsize("redirected") == os.path.getsize("-")


def test_a_piped_model_leaves_its_results_on_standard_error():
    command = [sys.executable, "-m", "mnrbm", *TRAIN.split(), "--json", "--out", "-"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert np.load(io.BytesIO(done.stdout))["header"].size
    assert json.loads(done.stderr[done.stderr.index(b"{") :])["model"] == "-"


def on_a_terminal(monkeypatch, line):
    """The exit status, and what a terminal receives."""
    screen, device = os.openpty()

    def watch():
        received = b""
        with open(screen, "rb", buffering=0) as stream:
            while not received.endswith(b"END"):
                received += stream.read(2**16)
        return received.decode().removesuffix("END").replace("\r\n", "\n")

    with ThreadPoolExecutor() as pool, open(device, "w", encoding="utf-8") as terminal:
        shown = pool.submit(watch)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", terminal)
            status = main(line.split())
        print("END", end="", file=terminal, flush=True)
        return status, shown.result(30)


@posix
def test_control_characters_are_escaped_on_a_terminal_alone(mnrbm, monkeypatch):
    label, file = "é\x1b[2J\x9b\n", "a\x1b]0;b\x07.png"
    Path("scans/train/one/0.png").rename(f"scans/train/one/{file}")
    Path("scans/train/one").rename(f"scans/train/{label}1")
    mnrbm("train scans/train TINY --finetune-epochs 1 --size 14")
    for command in "predict --probabilities", "transform", "report --out -":
        line = f"{command} model.npz scans/train"
        status, shown = on_a_terminal(monkeypatch, line)
        assert status == 0 and r"é\x1b[2J\x9b" in shown and shown.replace("\n", "").isprintable()
        piped = mnrbm(line).out
        assert label in piped
        if "report" not in command:
            assert r"a\x1b]0;b\x07.png" in shown and shown.count("\n") == 41 and file in piped


@posix
def test_a_model_is_not_poured_on_a_terminal(mnrbm, monkeypatch, capsys):
    assert on_a_terminal(monkeypatch, f"{TRAIN} --out -") == (1, "")
    assert "Redirect it" in capsys.readouterr().err
