"""Score each estimator's defaults on small tables, beside scikit-learn's simple estimator."""

import argparse
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from mnrbm import DBNClassifier, DBNRegressor, RBMImputer, RBMOutlierDetector
from mnrbm.experiments.provenance import commit, hardware
from mnrbm.experiments.results import read_result, write_result
from tools.chapters import ROOT
from tools.tables import REGRESSIONS, TABLES, Table, split

PUBLISHED = ROOT / "book/results/defaults/small_tables.json"
ALL_TABLES = TABLES | REGRESSIONS
UNLABELLED = "iris", "wine", "breast cancer", "noisy labels", "narrow", "diabetes", "Friedman 1"
HIDDEN_SHARE = 0.2
SCORED_ROWS = 1000  # by the detector, over all its deals of a table
Figures = dict[str, dict[str, float]]  # by measure, and then "ours" or "simple"


def standardised(X: Any, model: Any) -> Any:
    reader = make_pipeline(SimpleImputer(), StandardScaler())
    if hasattr(X, "iloc"):
        numbers = make_column_selector(dtype_include="number")
        reader = make_column_transformer((reader, numbers), remainder=OneHotEncoder())
    return make_pipeline(reader, model)


def scored(ours: Any, simple: Any, train: Any, **measures: Callable[[Any], float]) -> Figures:
    models = {"ours": ours.fit(*train), "simple": simple.fit(*train)}
    return {
        name: {who: round(float(measure(model)), 4) for who, model in models.items()}
        for name, measure in measures.items()
    }


def classify(train: Table, unseen: Table, seed: int) -> Figures:
    X, y = unseen
    return scored(
        DBNClassifier(random_state=seed),
        standardised(X, LogisticRegression(max_iter=2000)),
        train,
        accuracy=lambda model: model.score(X, y),
        log_loss=lambda model: log_loss(y, model.predict_proba(X)),
    )


def regress(train: Table, unseen: Table, seed: int) -> Figures:
    models = DBNRegressor(random_state=seed), standardised(train[0], Ridge())
    return scored(*models, train, r2=lambda model: model.score(*unseen))


def impute(train: Table, unseen: Table, seed: int) -> Figures:
    X = unseen[0]
    hidden = np.random.default_rng(seed).random(X.shape) < HIDDEN_SHARE

    def error(model: Any) -> float:
        misses = (model.transform(np.where(hidden, np.nan, X)) - X) / train[0].std(axis=0)
        return np.sqrt(np.mean(misses[hidden] ** 2))

    return scored(RBMImputer(random_state=seed), SimpleImputer(), train[:1], error=error)


def detect(train: Table, unseen: Table, seed: int) -> Figures:
    """Means over several deals of the rows. In one deal of a small table, chance rules a rate."""
    rows, n_train, rng = (
        np.vstack([train[0], unseen[0]]),
        len(train[0]),
        np.random.default_rng(seed),
    )
    deals = [rng.permutation(rows) for _ in range(math.ceil(SCORED_ROWS / len(unseen[0])))]
    found = [_detect_once(own[:n_train], own[n_train:], seed) for own in deals]
    return {
        name: {who: round(float(np.mean([own[name][who] for own in found])), 4) for who in by_model}
        for name, by_model in found[0].items()
    }


def _detect_once(train: Any, X: Any, seed: int) -> Figures:
    mixed = np.random.default_rng(seed).permuted(X, axis=0)  # each cell from another row
    return scored(
        RBMOutlierDetector(random_state=seed),
        IsolationForest(contamination=0.1, random_state=seed),
        [train],
        false_alarms=lambda model: np.mean(model.predict(X) < 0),
        mixed_rows_found=lambda model: np.mean(model.predict(mixed) < 0),
    )


TASKS = {
    "classify": (classify, [*TABLES]),
    "regress": (regress, [*REGRESSIONS]),
    "impute": (impute, [*UNLABELLED]),
    "detect": (detect, [*UNLABELLED]),
}


def measure(task: str, name: str, part: str, seed: int) -> dict[str, Any]:
    parts = split(*ALL_TABLES[name]())
    sizes = {"shape": parts["train"][0].shape, "n_scored": len(parts[part][1]), "commit": commit()}
    return sizes | {"figures": TASKS[task][0](parts["train"], parts[part], seed)}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("validation", "test"), default="validation")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--tables", nargs="+", choices=ALL_TABLES, metavar="NAME")
    parser.add_argument("--seed", type=int, default=0)
    where = f"a file to add to; the book reads {PUBLISHED.relative_to(ROOT)}"
    parser.add_argument("--out", type=Path, help=where)
    args = parser.parse_args(arguments)
    record = {"part": args.part, "seed": args.seed, "hardware": hardware()}
    earlier = read_result(args.out) if args.out and args.out.exists() else record
    if any(earlier[key] != record[key] for key in ("part", "seed")):
        parser.error(f"{args.out} is of another part or seed.")
    tasks = earlier.get("tasks", {})
    for task in args.tasks:
        for name in (name for name in TASKS[task][1] if name in (args.tables or ALL_TABLES)):
            found = tasks.setdefault(task, {})[name] = measure(task, name, args.part, args.seed)
            print(f"{task}, {name}: {json.dumps(found['figures'])}", flush=True)
            if args.out:
                write_result(args.out, record | {"tasks": tasks})


if __name__ == "__main__":
    main()
