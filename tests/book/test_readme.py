"""What the README and the chapters print: their figures, their examples and their commands."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest

from mnrbm import DBNClassifier, load
from mnrbm.cli import main
from mnrbm.experiments import read_results
from mnrbm.experiments.results import published_folder
from mnrbm.experiments.studies.paper import ARCHITECTURES, PAPER_ACCURACY
from tools.chapters import ROOT, read_chapters

README = (ROOT / "README.md").read_text(encoding="utf-8")
PROSE = " ".join(README.split())


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL)


def commands(text, name):
    """The arguments of each `mnrbm NAME` in a page's shell blocks."""
    lines = "".join(blocks(text, "bash")).replace("\\\n", "").splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith(f"mnrbm {name} ")]


@pytest.fixture(scope="module")
def results():
    return read_results()


@pytest.mark.parametrize(
    ("title", "architecture"),
    [
        ("Plain DBN", "DBN"),
        ("Groups of 20", "MN DBN (20)"),
        ("Groups of 20, 50% overlap", "MN w/O DBN (20/50%)"),
    ],
)
def test_the_table_of_accuracies(results, title, architecture):
    row = results.query("study == 'table1' and penalty_rule == 'gradient'")
    row, cells = row[row.architecture == architecture], [title]
    for dataset, n_seeds, interval in [("mnist", 3, 0.2), ("usps", 3, 0.9)]:
        runs = row[row.dataset == dataset]
        ours = runs.test_accuracy.mean()
        paper = PAPER_ACCURACY[dataset][list(ARCHITECTURES).index(architecture)]
        cells += [f"{paper:.2f}%", f"{ours:.2%}"]
        half_width = 196 * np.sqrt(ours * (1 - ours) / runs.n_test.iloc[0])
        assert len(runs) == n_seeds and half_width == pytest.approx(interval, abs=0.06)
        assert f"±{interval} " in PROSE
    assert f"| {' | '.join(cells)} |" in README


def test_the_figures_past_the_paper(results):
    mixed = results[results.architecture == "MN DBN (20)"]

    def accuracy(query):
        runs = mixed.query(query)
        assert len(runs) == 3
        return runs.test_accuracy.mean()

    full = accuracy("study == 'best-finetuning' and dataset == 'mnist'")
    few = accuracy("study == 'semi-supervised' and n_train == 100")
    scenes = results.query("study == 'scenes' and architecture == 'two layers, groups'")
    assert f"{1 - full:.2%} test error" in PROSE and f"labels it has {1 - few:.2%} error" in PROSE
    assert f"bound of −{-results.test_bound.max():.2f} nats" in PROSE
    assert f"{results.test_squared_error.min():.2f} an image" in PROSE
    assert f"{1 - scenes.test_accuracy.mean():.2%} error on Scene-15" in PROSE


def test_the_figures_of_speed():
    files = (published_folder() / "benchmark").glob("*.json")
    layers = [layer for path in files for layer in json.loads(path.read_bytes())["layers"].values()]

    def ratios(kind, above, below):
        return [np.median(np.divide(layer[kind][above], layer[kind][below])) for layer in layers]

    def span(values):
        return f"{min(values):.1f} to {max(values):.1f} times"

    assert f"{span(ratios('epoch', 'scikit-learn', 'numpy'))} as fast as scikit-learn" in PROSE


def test_the_example_trains_the_model_that_the_command_does(tmp_path, monkeypatch):
    fit = DBNClassifier.fit  # both keep all their settings, but see only 100 digits
    monkeypatch.setattr(DBNClassifier, "fit", lambda model, X, y, **_: fit(model, X[:100], y[:100]))
    monkeypatch.chdir(tmp_path)
    [example], names = blocks(README, "python"), {}
    command = "train mnist-sample --layers 500,500 --group-size 20 --penalty-strength 0.5"
    exec(example, names)
    (tmp_path / "digits.npz").unlink()
    assert main([*command.split(), "--pretrain-epochs", "30", "--out", "digits.npz"]) == 0

    X = names["digits"].X_test
    assert (load("digits.npz").predict_proba(X) == names["model"].predict_proba(X)).all()


def test_the_chapters_commands_would_make_exactly_the_stored_results(tmp_path, monkeypatch, capsys):
    """They are tried beside a copy of the stored results, as in a reader's checkout."""
    stored = list(published_folder().glob("*/*_seed*.json"))
    shutil.copytree(published_folder(), tmp_path / "book/results")
    monkeypatch.chdir(tmp_path)

    planned = []
    for page in read_chapters():
        for command in commands(page.read_text(encoding="utf-8"), "reproduce"):
            assert main([*command, "--dry-run"]) == 0
            runs = capsys.readouterr().out.split()
            assert runs, f"{page.name}: `mnrbm {shlex.join(command)}` would run nothing"
            planned += runs
    assert sorted(planned) == sorted(path.stem for path in stored)
