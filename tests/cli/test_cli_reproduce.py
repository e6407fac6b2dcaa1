import json
import sys
from pathlib import Path

import pytest

from mnrbm.experiments import studies
from mnrbm.experiments.studies import paper
from mnrbm.experiments.studies.plans import Scale


@pytest.fixture(autouse=True)
def _smaller_still(monkeypatch):
    monkeypatch.setattr(studies, "QUICK", Scale((8,), 1, 0, is_quick=True))
    yield
    paper.digits.cache_clear()


def test_a_dry_run_needs_no_data_and_writes_nothing(mnrbm):
    result = mnrbm(
        "reproduce --dry-run --datasets a=nowhere --rules gradient,printed --seeds 0,1,1"
    )
    assert result.status == 0 and len(set(result.out.split())) == (9 + 8) * 2
    assert "34 of 34" in result.err and not Path("results").exists()


def test_some_architectures_can_be_chosen(mnrbm):
    line = "reproduce --dry-run --datasets mnist --architectures"
    chosen = mnrbm(f"{line} 'DBN,MN w/O DBN (20/50%)'")
    assert chosen.out.split() == [
        "table1_mnist_DBN_gradient_seed0",
        "table1_mnist_MN-w-O-DBN-20-50_gradient_seed0",
    ]
    wrong = mnrbm(f"{line} DNB")
    assert wrong.status != 0 and "'MN-DBN-20'" in wrong.err


@pytest.mark.parametrize("study", studies.STUDIES)
def test_every_study_can_be_planned(mnrbm, study):
    result = mnrbm(f"reproduce --study {study} --dry-run")
    assert result.status == 0 and result.out.split() == [run.name for run in studies.plan(study)]


def test_the_table_shows_the_result_files_and_finished_runs_are_skipped(mnrbm):
    line = "reproduce --quick --datasets mine=scans"
    first = mnrbm(line)
    header, *rows = first.out.splitlines()
    assert header.split() == ["dataset", "architecture", "variant", "seed", "test_accuracy"]
    assert first.status == 0 and len(rows) == 9
    path = Path("results-quick/table1_mine_DBN_gradient_seed0.json")
    accuracy = json.loads(path.read_text())["test_accuracy"]
    assert rows[0].split() == ["mine", "DBN", "gradient", "0", f"{accuracy:.4f}"]
    path.unlink()
    assert mnrbm(f"{line} --dry-run").out == f"{path.stem}\n"
    again = mnrbm(line)
    assert "Runs left: 1 of 9" in again.err and again.out == first.out
    full = mnrbm("reproduce --datasets mine=scans --out results-quick --dry-run")
    assert full.status == 1 and "other settings" in full.err


def test_a_study_that_chooses_settings_shows_validation_accuracy(mnrbm):
    result = mnrbm("reproduce --quick --study finetune-epochs")
    assert result.out.splitlines()[0].split()[-2:] == ["seed", "validation_accuracy"]


def test_a_study_of_likelihood_shows_it(mnrbm):
    result = mnrbm("reproduce --quick --study likelihood")
    header, *rows = (line.split() for line in result.out.splitlines())
    assert header[-1] == "log_likelihood" and len(rows) == 4
    assert all(-784 < float(row[-1]) < -100 for row in rows)


def test_failed_runs_are_named_and_the_others_shown(mnrbm):
    result = mnrbm("reproduce --quick --study alternating --datasets lost=nowhere,mine=scans")
    assert result.status == 1 and [row.split()[0] for row in result.out.splitlines()[1:]] == [
        "mine"
    ]
    *_, named, last = result.err.splitlines()
    assert named.startswith("Failed: alternating_lost_") and "nowhere is not a file" in named
    assert last.startswith("Error: 1 of 2 runs failed")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--study table9", "table1"),
        ("--rules misprinted", "printed-descent"),
        ("--seeds one", "--seeds"),
        ("--jobs 0", "--jobs must be"),
        ("--out train.csv", "is a file"),
        ("--study cross", "more --datasets"),
        ("--scheduler 127.0.0.1:0", "dask extra"),
    ],
)
def test_a_mistake_gets_one_line(refused, monkeypatch, line, words):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert words in refused(f"reproduce --quick --datasets mine=scans {line}")
