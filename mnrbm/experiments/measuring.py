"""Measure a trained run, for its result file."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from mnrbm.estimators.generation import layers_of
from mnrbm.estimators.measures import layer_measures, regression_scores
from mnrbm.experiments.provenance import hardware
from mnrbm.experiments.runs import Run
from mnrbm.experiments.scoring import Split, entries, is_right
from mnrbm.experiments.training import Trained
from mnrbm.io.datasets import Dataset

CLOCKS = "cpu_seconds", "wall_seconds"


def measure(run: Run, data: Dataset, trained: Trained) -> dict[str, Any]:
    """The record of a run: what it was, how well it did, and what it cost."""
    model, held_out = trained.model, trained.held_out
    first = next(iter(layers_of(model)), None)
    record = {name: getattr(run, name) for name in ("study", "dataset", "architecture", "seed")}
    record |= {
        name: first and first.resolved_params()[name]
        for name in ("penalty_rule", "penalty_step", "penalty_strength")
    }
    record |= run.notes | {
        "n_train": np.shape(trained.seen[0])[0],
        "n_test": 0,
        "test_accuracy": None,
    }
    if run.tested and data.X_test is not None:
        record |= _scores(run, model, Split(*trained.seen, data.X_test, data.y_test), "test")
    if held_out:
        record |= _scores(run, model, Split(*trained.seen, *held_out), "validation")
    measured = {}
    if run.extra_measures:
        unseen: Any = data.X_test if run.tested else held_out and held_out[0]
        measured = run.extra_measures(model, unseen)
        record["n_test"] = unseen.shape[0] if run.tested else 0
    measured |= {clock: _seconds_by_phase(trained.history, clock) for clock in CLOCKS}
    measured["layers"] = layer_measures(model, data.X_train)
    measured["history"] = [
        {key: value for key, value in epoch.items() if key not in CLOCKS}
        for epoch in trained.history
    ]
    record |= rounded(measured)
    record["filters"] = first_filters(model, run.n_filters) if data.image_shape else []
    return record | {"settings": run.settings, "hardware": hardware()}


def _scores(run: Run, model: Any, split: Split, part: str) -> dict[str, Any]:
    scores: dict[str, Any] = {}
    if is_classifier(model) and split.y is not None:
        scores["accuracy"] = is_right(split.y, model.predict(split.X))
    if is_regressor(model) and split.y is not None:
        scores |= regression_scores(split.y, model.predict(split.X))
    n_rows = np.shape(split.X)[0]
    usual = entries(scores, part, n_rows)
    chosen = entries(run.scoring(model, split), part, n_rows) if run.scoring else {}
    for key in usual.keys() & chosen.keys():
        if not np.allclose(
            np.array(usual[key], float), np.array(chosen[key], float), equal_nan=True
        ):
            raise ValueError(f"Every result has its own {key}. Give your scorer another name.")
    return ({f"n_{part}": n_rows} if usual or chosen else {}) | chosen | usual


def _seconds_by_phase(history: list[dict[str, Any]], clock: str) -> dict[str, float]:
    seconds = dict.fromkeys((epoch["phase"] for epoch in history), 0.0)
    for epoch in history:
        seconds[epoch["phase"]] += epoch[clock]
    return seconds


def first_filters(model: Any, n_filters: int = 40) -> list[str]:
    """The first layer's first filters, each weight one hexadecimal digit from -peak to +peak."""
    filters = [row for rbm in layers_of(model)[:1] for row in rbm.components_[:n_filters]]
    levels = [np.rint(7 + 7 * row / (np.abs(row).max() or 1)).astype(int) for row in filters]
    return ["".join(f"{level:x}" for level in row) for row in levels]


def rounded(value: Any) -> Any:
    """Round the floats of a record to six digits, which keeps its file small."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value
