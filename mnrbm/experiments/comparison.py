"""Paired differences between the architectures of a study, with their intervals."""

from typing import Any

import numpy as np
import pandas as pd

from mnrbm.energy import Array
from mnrbm.experiments.intervals import paired_interval
from mnrbm.experiments.results import read_results
from mnrbm.experiments.scoring import wrong_rows_key
from mnrbm.inputs.arguments import check_choice
from mnrbm.store.writing import PathLike

# Runs are compared only with those that agree in all of these.
CONDITIONS = ("study", "dataset", "test_dataset", "data", "n_train", "n_test")


def compare(
    results: pd.DataFrame | PathLike,
    baseline: str,
    score: str | None = None,
    *,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Each architecture's score less the baseline's, paired by seed and by test row.

    Parameters
    ----------
    results : DataFrame, str or path
        What `run_study` or `read_results` returned, or a folder of result files. Runs that
        lack the score, or a partner with their seed, are left out.
    baseline : str
        The architecture that the others are set against.
    score : str, optional
        The name of a test score, such as "f1_macro". By default "accuracy", or else "r2", or
        else the only one that there is.
    confidence : float
        How often such an interval should hold the true difference.

    Returns
    -------
    DataFrame
        A row for each data set and architecture. `score` and `baseline` are the two means over
        `n_seeds` seeds, and their `difference` lies between `low` and `high`. `covers` says
        which noise that allows for: "seeds" needs two of them, and "rows" needs results that
        kept their wrong rows. With neither, `low` and `high` are NaN.
    """
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence}.")
    runs = results if isinstance(results, pd.DataFrame) else read_results(results)
    score = _chosen_score(runs, score)
    runs = runs[runs[f"test_{score}"].notna()]
    check_choice("baseline", baseline, tuple(runs.architecture.unique()))
    conditions = [name for name in CONDITIONS if name in runs and runs[name].notna().any()]
    rows = []
    for values, alike in runs.groupby(conditions, dropna=False, sort=False):
        by_name = {name: _by_seed(own) for name, own in alike.groupby("architecture", sort=False)}
        base = by_name.pop(baseline, alike[:0])
        for name, own in by_name.items():
            if len(seeds := own.index.intersection(base.index)):
                found = _difference(own.loc[seeds], base.loc[seeds], score, confidence)
                rows.append(dict(zip(conditions, values, strict=True), architecture=name) | found)
    if not rows:
        raise ValueError(f"No other run has the same data and seed as one of {baseline!r}.")
    return pd.DataFrame(rows).drop(columns="data", errors="ignore")


def _chosen_score(runs: pd.DataFrame, score: str | None) -> str:
    numbers = runs.filter(regex="^test_").infer_objects().select_dtypes("number")
    known = [name.removeprefix("test_") for name in numbers.dropna(axis=1, how="all")]
    if not known:
        raise ValueError("These results hold no test score. Give run_study a scoring.")
    usual = [name for name in ("accuracy", "r2") if name in known]
    if score is None and not usual and len(known) > 1:
        raise ValueError(f"Name the score to compare: one of {', '.join(known)}.")
    chosen = score or (usual or known)[0]
    chosen = chosen if chosen in known else chosen.removeprefix("test_")
    check_choice("score", chosen, tuple(known))
    return chosen


def _by_seed(runs: pd.DataFrame) -> pd.DataFrame:
    if len(twins := runs[runs.seed.duplicated(keep=False)]):
        first = twins.iloc[0]
        raise ValueError(
            f"{first.architecture!r} has several runs on {first.dataset} with seed {first.seed}, "
            "such as under several rules or strengths. Keep one of each, or name them apart in "
            "the column 'architecture'."
        )
    return runs.set_index("seed")


def _difference(own: pd.DataFrame, base: pd.DataFrame, score: str, level: float) -> dict[str, Any]:
    key = wrong_rows_key(score)
    by_row = key in own and all(isinstance(rows, list) for rows in [*own[key], *base[key]])
    ours, theirs = (
        _right_rows(runs, key) if by_row else runs[[f"test_{score}"]].to_numpy(float)
        for runs in (own, base)
    )
    difference, margin = paired_interval(ours - theirs, level)
    covered = [name for name, n in zip(("seeds", "rows"), ours.shape, strict=True) if n > 1]
    return {
        "n_seeds": len(own),
        "score": ours.mean(),
        "baseline": theirs.mean(),
        "difference": difference,
        "low": difference - margin,
        "high": difference + margin,
        "covers": " and ".join(covered),
    }


def _right_rows(runs: pd.DataFrame, key: str) -> Array:
    """1 for each right answer and 0 for each wrong one, as seeds × rows."""
    right = np.ones((len(runs), int(runs.n_test.iloc[0])))
    for answers, wrong in zip(right, runs[key], strict=True):
        answers[wrong] = 0
    return right
