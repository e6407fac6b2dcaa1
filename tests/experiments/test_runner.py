import json
import os
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pytest
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from mnrbm import Dataset, DBNClassifier, MixedNormRBM
from mnrbm.experiments import provenance, read_results, run_study, runner, studies, training
from mnrbm.experiments.studies import paper
from mnrbm.experiments.studies.plans import Plan, Scale
from mnrbm.mixed_norm import RULES

X, y = load_digits(return_X_y=True)
SPLIT = X[:200], y[:200], X[200:300], y[200:300]
DATA = {"small": SPLIT}
TABLE_1 = [
    "DBN",
    "MN DBN (5)",
    "MN DBN (10)",
    "MN DBN (20)",
    "MN DBN (100)",
    "MN w/O DBN (20/20%)",
    "MN w/O DBN (20/50%)",
    "MN w/O DBN (50/20%)",
    "MN w/O DBN (50/50%)",
]


def network(**changes):
    rbm = MixedNormRBM(**{"group_size": 4, "n_iter": 3} | changes)
    return DBNClassifier((12, 8), rbm=rbm, n_top_iter=1, n_iter=2, n_line_searches=2)


def after(step):
    """A tree that first passes its input through `step`."""
    return make_pipeline(FunctionTransformer(step), DecisionTreeClassifier())


def measured(table):
    return table[["architecture", "seed", "test_accuracy", "history", "layers"]].to_dict("records")


def test_the_plan_is_table_1():
    plan = studies.plan("table1", ["usps"])
    assert [run.architecture for run in plan] == TABLE_1
    rbms = [run.stack.rbm for run in plan]
    assert [rbm.resolved_params()["penalty_strength"] for rbm in rbms] == [0] + [0.1] * 8
    assert [rbm.group_size for rbm in rbms[1:]] == [5, 10, 20, 100, 20, 20, 50, 50]
    assert [rbm.overlap for rbm in rbms[1:]] == [0, 0, 0, 0, 0.2, 0.5, 0.2, 0.5]
    assert {run.stack.hidden_layer_sizes for run in plan} == {(500, 500, 2000)}
    grid = studies.plan("table1", ["usps", "mnist"], list(RULES), [0, 1])
    assert len({run.name for run in grid}) == len(grid) == 2 * 2 * (9 + 8 + 8)


def test_a_result_file_holds_all_that_the_book_needs(tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "digits", lambda source: Dataset(*SPLIT))
    run = paper.table1(Plan(["small"], ["printed"], [3], Scale((12, 8), 2, 1)))[0]
    assert runner.execute([run], tmp_path) == {}
    record = json.loads((tmp_path / "table1_small_MN-DBN-5_printed_seed3.json").read_text())
    keys = "study", "dataset", "architecture", "penalty_rule", "penalty_step", "seed"
    assert [record[key] for key in keys] == ["table1", "small", "MN DBN (5)", "printed", "joint", 3]
    model = run.estimator.set_params(pretrained=run.stack.fit(SPLIT[0])).fit(*SPLIT[:2])
    assert record["test_accuracy"] == model.score(*SPLIT[2:])
    for clock in "cpu_seconds", "wall_seconds":
        assert list(record[clock]) == ["pretrain", "top", "finetune"]
    for index, layer in enumerate(record["layers"]):
        p = run.stack.transform(SPLIT[0], index)
        assert layer["mean_activation"] == pytest.approx(p.mean(), rel=1e-5)
        assert sum(layer["histogram"]) == p.size and layer["histogram"][0] == (p < 0.05).sum()
    phases = [epoch["phase"] for epoch in record["history"]]
    assert phases == ["pretrain"] * 4 + ["top"] * 5 + ["finetune"]
    assert record["settings"]["stack"]["rbm"]["group_size"] == 5
    assert record["commit"] == provenance.commit() and record["hardware"]["cores"] >= 1
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 1


def test_a_study_of_ours_and_of_scikit_learns(tmp_path):
    estimators = {"ours": network(), "tree": DecisionTreeClassifier(max_features=2)}
    table = run_study(estimators, DATA, [0, 1], study="mine", out=tmp_path)
    assert len(table) == 4 and table["error"].isna().all()
    for row in table.itertuples():
        model = estimators[row.architecture].set_params(random_state=row.seed)
        assert row.test_accuracy == model.fit(*SPLIT[:2]).score(*SPLIT[2:])
    (tmp_path / "._left-by-macos.json").write_bytes(b"\0\5\26\7")
    assert measured(read_results(tmp_path, "mine")) == measured(table)


def test_finished_runs_are_skipped_and_other_settings_refused(tmp_path, monkeypatch):
    first = run_study({"ours": network()}, DATA, out=tmp_path)
    (path,) = tmp_path.glob("*.json")
    before = path.read_bytes()
    monkeypatch.setattr(
        "mnrbm.experiments.workers.perform", lambda *_: pytest.fail("It ran again.")
    )
    assert measured(run_study({"ours": network()}, DATA, out=tmp_path)) == measured(first)
    with pytest.raises(ValueError, match=r"other settings \(group_size\)"):
        run_study({"ours": network(group_size=3)}, DATA, out=tmp_path)
    with pytest.raises(ValueError, match=r"other settings \(data\)"):
        run_study({"ours": network()}, {"small": SPLIT[2:] + SPLIT[:2]}, out=tmp_path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("broken_at", [3, 8])
def test_a_broken_run_is_resumed(tmp_path, monkeypatch, broken_at):
    unbroken, epochs, lap = run_study({"ours": network()}, DATA), [], training.Stopwatch.lap

    def interrupted_once(stopwatch):
        epochs.append(stopwatch)
        if len(epochs) == broken_at:
            raise KeyboardInterrupt
        return lap(stopwatch)

    monkeypatch.setattr(training, "CHECKPOINT_INTERVAL", 0)
    monkeypatch.setattr(training.Stopwatch, "lap", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        run_study({"ours": network()}, DATA, out=tmp_path)
    assert not list(tmp_path.glob("*.json"))
    assert measured(run_study({"ours": network()}, DATA, out=tmp_path)) == measured(unbroken)
    assert len(epochs) == 9 + 1  # only the broken epoch was done twice


def test_a_failed_run_does_not_stop_the_others(tmp_path):
    with pytest.warns(UserWarning, match="1 of the runs failed"):
        table = run_study({"bad": network(momentum=2), "good": network()}, DATA, out=tmp_path)
    assert "momentum must be" in table["error"][0] and table["test_accuracy"][1] > 0
    assert read_results(tmp_path)["architecture"].tolist() == ["good"]


def test_data_that_cannot_be_read_is_tried_once(tmp_path, monkeypatch):
    tries = []

    def offline(source):
        tries.append(source)
        raise OSError("No network.")

    monkeypatch.setattr(paper, "digits", offline)
    failures = runner.execute(studies.plan("table1", ["a", "b"], quick=True), tmp_path)
    assert list(failures.values()) == ["OSError: No network."] * 18 and tries == ["a", "b"]


def test_jobs_share_the_cores_and_outlive_a_process_that_dies(monkeypatch):
    def noisy(X):
        warnings.warn("A word from the run.", stacklevel=1)
        return X

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "64")
    estimators = {"dies": after(lambda X: os._exit(1)), "ours": network(), "noisy": after(noisy)}
    with pytest.warns(UserWarning) as caught:
        table = run_study(estimators, DATA, jobs=2)
    assert "process died" in table["error"][0] and table["error"][1:].isna().all()
    assert "A word from the run." in [str(warning.message) for warning in caught]
    for hardware in table["hardware"][1:]:
        assert (hardware["blas_threads"] or 1) <= max(1, joblib.cpu_count() // 2)


def test_no_git_is_no_crash(tmp_path, monkeypatch):
    (tmp_path / ".git").write_text("not a repository")
    (tmp_path / "book").mkdir()
    monkeypatch.setattr(provenance, "CHECKOUT", tmp_path)
    assert provenance.commit() is None
    monkeypatch.setenv("PATH", str(tmp_path))
    assert run_study({"tree": DecisionTreeClassifier()}, DATA)["commit"].tolist() == [None]


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and its two worker processes by their folders."""
    distributed = pytest.importorskip("distributed")
    options = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    workers = {}
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", **options) as scheduler:
        command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
        command += ["--no-nanny", "--nthreads", "1", "--local-directory", "."]
        try:
            for folder in tmp_path / "first", tmp_path / "second":
                folder.mkdir()
                workers[folder] = subprocess.Popen(command, cwd=folder)
            scheduler.wait_for_workers(2, timeout=300)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


def test_a_cluster_finishes_the_grid_when_a_worker_is_killed(cluster, tmp_path):
    address, workers = cluster
    doomed = tmp_path / "first"

    def groups(n_units):
        """Holds up the doomed worker in the middle of its first run."""
        if Path.cwd().name == "first":
            Path("busy").touch()
            time.sleep(600)
        return [list(range(n_units))]

    estimators = {"ours": network(groups=groups)}
    with ThreadPoolExecutor(1) as thread:
        options = {"out": tmp_path / "out", "scheduler": address}
        study = thread.submit(run_study, estimators, DATA, range(6), **options)
        while not (doomed / "busy").exists() and not study.done():
            time.sleep(0.05)
        assert not study.done(), study.result()
        workers[doomed].kill()
        table = study.result(timeout=300)
    assert table["error"].isna().all() and len(read_results(tmp_path / "out")) == 6
    assert measured(table) == measured(run_study(estimators, DATA, range(6)))
    assert {hardware["blas_threads"] for hardware in table["hardware"]} <= {1, None}
    assert not (tmp_path / "out/.checkpoints").exists()  # the workers kept to their own disks

    estimators = {"bad": network(momentum=2), "tree": DecisionTreeClassifier()}
    with pytest.warns(UserWarning, match="1 of the runs failed"):
        table = run_study(estimators, DATA, scheduler=address)
    assert "momentum must be" in table["error"][0] and table["test_accuracy"][1] > 0.5
