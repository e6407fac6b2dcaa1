"""Break real training processes, and run the same command again."""

import multiprocessing
import os
import signal
from pathlib import Path

import pytest

from mnrbm import load
from mnrbm.fitting import loop

COMMAND = (
    "train train.csv --layers 12,8 --pretrain-epochs 3 --top-epochs 2 --finetune-epochs 3 "
    "--line-searches 2 --persistent --quiet --out m.npz"
)
N_EPOCHS = 11

# The real command, held up as it finishes writing a checkpoint, so that no test depends on speed.
CHILD = """
import itertools, os, resource, signal, sys, time
from mnrbm.cli import main

calls, fsync = itertools.count(1), os.fsync

def watched(descriptor):
    fsync(descriptor)
    done = next(calls)
    if fault == "disk" and done == epoch:
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
    elif fault != "disk" and done == epoch + 1:
        parent.send("ready")
        while True:
            time.sleep(0.05)

os.fsync = watched
os.dup2(os.open("errors", os.O_WRONLY | os.O_CREAT), 2)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(main(line.split()))
"""


def broken_run(line, fault, epoch):
    """The exit status and the errors of a process that meets the fault after that epoch."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["mnrbm.cli"])  # so that all the processes share one import
    ours, theirs = context.Pipe()
    names = {"line": line, "fault": fault, "epoch": epoch, "parent": theirs}
    child = context.Process(target=exec, args=(CHILD, names))
    child.start()
    theirs.close()
    try:
        if fault != "disk":
            assert ours.poll(300) and ours.recv() == "ready"
            os.kill(child.pid, getattr(signal, fault))
        child.join(300)
        return child.exitcode, Path("errors").read_text()
    finally:
        child.kill()


def contents(path):
    model = load(path)
    layers = [rbm.components_ for rbm in model.dbn_.rbms_]
    return [a.tobytes() for a in (*model.coefs_, *model.intercepts_, *layers)], model.history_


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
@pytest.mark.parametrize(("epoch", "phase"), [(4, "pretrain"), (9, "finetune")])
@pytest.mark.parametrize("fault", ["SIGINT", "SIGKILL", "disk"])
def test_a_broken_run_ends_in_the_very_model(mnrbm, monkeypatch, fault, epoch, phase):
    line = f"{COMMAND} --checkpoint c"
    status, err = broken_run(line, fault, epoch)
    assert status == {"SIGINT": 130, "SIGKILL": -9, "disk": 1}[fault]
    assert "Traceback" not in err and not Path("m.npz").exists()
    if fault != "SIGKILL":
        start = "Error: Cannot write c: " if fault == "disk" else "Interrupted. "
        assert err.splitlines()[-1].startswith(start) and "the same command again" in err
    history = load("c").history_
    assert (len(history), history[-1]["phase"]) == (epoch, phase)

    with monkeypatch.context() as patch:
        trained, one_epoch = [], loop.one_epoch
        patch.setattr(loop, "one_epoch", lambda *task: trained.append(task) or one_epoch(*task))
        assert mnrbm(line).status == 0
    assert len(trained) == N_EPOCHS - epoch and not list(Path().glob(".*.part"))
    assert mnrbm(COMMAND.replace("m.npz", "unbroken.npz")).status == 0
    assert contents("m.npz") == contents("unbroken.npz")


def test_a_checkpoint_of_another_run_is_refused_and_untouched(mnrbm, refused):
    mnrbm(f"{COMMAND} --checkpoint c")
    before = Path("c").read_bytes(), Path("m.npz").read_bytes()
    for line, words in [
        (COMMAND.replace("train.csv", "test.csv"), "other data"),
        (f"{COMMAND} --holdout 0.5", "other data"),
        (f"{COMMAND} --group-size 3", "other settings (--group-size)"),
        (f"{COMMAND} --seed 1", "other settings (--seed)"),
    ]:
        assert words in refused(f"{line} --checkpoint c")
        assert (Path("c").read_bytes(), Path("m.npz").read_bytes()) == before
    model = contents("m.npz")
    assert mnrbm(f"{COMMAND.replace('--quiet', '')} --checkpoint c").status == 0
    assert contents("m.npz") == model


def test_a_damaged_checkpoint_is_called_one(mnrbm, refused, samples, tmp_path):
    line = f"train {samples}/train.csv TINY --unsupervised --checkpoint run.npz"
    mnrbm(line)
    whole = (tmp_path / "run.npz").read_bytes()
    (tmp_path / "run.npz").write_bytes(whole[:400])
    assert "holds a damaged checkpoint" in refused(line)


def test_a_save_that_fails_twice_leaves_no_folder(refused, samples, tmp_path, monkeypatch):
    def full_disk(*arguments, **more):
        raise OSError("No space left on device")

    monkeypatch.setattr("mnrbm.cli.fitting.save", full_disk)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert "No space" in refused(f"train {samples}/train.csv TINY --unsupervised")
    assert not [*tmp_path.glob("mnrbm-*")]
