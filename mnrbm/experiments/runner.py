"""Carry out the runs of a study that have no result yet."""

import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from mnrbm.experiments.failures import as_failure
from mnrbm.experiments.provenance import commit
from mnrbm.experiments.results import read_result, write_result
from mnrbm.experiments.runs import Run
from mnrbm.experiments.scoring import as_scoring
from mnrbm.experiments.workers import Given, on_cluster, on_this_machine
from mnrbm.inputs.arguments import check_number
from mnrbm.io.datasets import Dataset, load_dataset
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.io.progress import progress_bar
from mnrbm.store.identity import data_digest, differences
from mnrbm.store.released.unfinished import runs_as_begun
from mnrbm.store.writing import PathLike


def unfinished(runs: Sequence[Run], out: Path) -> list[Run]:
    """The runs that have no result in `out`. A result of other settings is an error."""
    if len({run.name.lower() for run in runs}) < len(runs):
        raise ValueError("Two runs would share a file. Make names differ in letters or digits.")
    left = []
    for run in runs:
        path = out / f"{run.name}.json"
        if not path.exists():
            left.append(run)
            continue
        stored, wanted = read_result(path), run.choices
        if changed := differences({key: stored.get(key) for key in wanted}, wanted):
            listed: list[Any] = [part for name in changed for part in (", ", Argument(name))][1:]
            raise ArgumentError(
                f"{path} is from a run with other settings (",
                *listed,
                "). Choose another folder, or delete that file to run it again.",
            )
    return left


def execute(
    runs: Sequence[Run],
    out: Path,
    jobs: int = 1,
    scheduler: str | None = None,
    verbose: bool = False,
) -> dict[str, str]:
    """Do the unfinished runs, writing each result as it comes. Returns the failures by name."""
    check_number("jobs", jobs, 1, whole=True)
    out.mkdir(parents=True, exist_ok=True)
    failures, work = {}, []
    unreadable: dict[str, str] = {}  # a download that has failed is not tried for every run
    for run in unfinished(runs_as_begun(runs, out, read_result), out):
        assert run.data is not None
        if (loader := repr(run.data)) not in unreadable:
            try:
                work.append((replace(run, data=None), run.data()))  # so the data travel once
                continue
            except (OSError, ValueError) as error:
                unreadable[loader] = as_failure(error)
        failures[run.name] = unreadable[loader]
    if not work:
        return failures
    try:
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise type(error)(f"Cannot write in {out}: {error.strerror}.") from error
    # Noted here and now, as the next call will see them: training may change what code refers to.
    version, choices = commit(), {run.name: run.choices for run, _ in work}
    outcomes = (
        on_cluster(work, scheduler)
        if scheduler
        else on_this_machine(work, jobs, out / ".checkpoints")
    )
    with closing(outcomes), progress_bar(total=len(work), unit="run", disable=not verbose) as bar:
        for name, outcome in outcomes:
            if isinstance(outcome, str):
                failures[name] = outcome
            else:
                chosen = {key: value for key, value in choices[name].items() if value}
                write_result(out / f"{name}.json", outcome | chosen | {"commit": version})
            bar.update()
    return failures


def _seeded(estimator: Any, seed: int) -> Any:
    names = [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]
    return clone(estimator).set_params(**dict.fromkeys(names, seed))


def _as_dataset(name: str, source: Any) -> Dataset:
    data = Dataset(*source) if isinstance(source, tuple) else source
    data = data if isinstance(data, Dataset) else load_dataset(data)
    if data.X_test is None:
        raise ValueError(f"{name} has no test rows. Give it as (X_train, y_train, X_test, y_test).")
    return data


def run_study(
    estimators: Mapping[str, Any],
    datasets: Mapping[str, Any] | Iterable[str],
    seeds: Iterable[int] = (0,),
    *,
    scoring: Any = None,
    study: str = "study",
    out: PathLike | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Train each estimator on each data set with each seed, and return one row a run.

    Parameters
    ----------
    estimators : dict
        From a name to an estimator: ours, or any of scikit-learn's. The name becomes the
        column `architecture`, and each `random_state` is set to the seed.
    datasets : list or dict
        Names or paths for `load_dataset`; or a dict from a name to one of those, to a
        `Dataset`, or to a tuple (X_train, y_train, X_test, y_test).
    seeds : list of int
        Each estimator is trained once with each of these.
    scoring : str, function, list or dict, optional
        More scores on the test rows, in any form that scikit-learn's `cross_validate` takes.
        Each becomes a column `test_NAME`, and a lone function `test_score`. A function of
        (model, X, y) may also return True or False for each row: its wrong rows are then kept.
    study : str
        The study's name, in each result and in its file's name.
    out : str or path, optional
        A folder for the result files. With it, a second call skips the finished runs and
        resumes the broken ones. Without it nothing is kept.
    jobs : int
        How many runs at a time. They share this machine's cores between them.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the runs.
    verbose : bool
        Show a progress bar.

    Returns
    -------
    DataFrame
        The keys of the result files as columns, and `error`, which is empty unless the run failed.
    """
    if not isinstance(datasets, Mapping):
        datasets = {
            str(name): name for name in ([datasets] if isinstance(datasets, str) else datasets)
        }
    runs, seeds = [], [int(seed) for seed in seeds]
    scorers = None if scoring is None else as_scoring(scoring)
    for dataset, source in datasets.items():
        data = _as_dataset(dataset, source)
        notes = {"data": data_digest(data.X_train, data.y_train, data.X_test, data.y_test)}
        new_run = partial(Run, study, dataset, data=Given(data), notes=notes, scoring=scorers)
        runs += [
            new_run(name, seed, _seeded(estimator, seed))
            for name, estimator in estimators.items()
            for seed in seeds
        ]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch if out is None else out)
        failures = execute(runs, folder, jobs, scheduler, verbose)
        rows = [
            {key: getattr(run, key) for key in ("study", "dataset", "architecture", "seed")}
            | ({} if run.name in failures else read_result(folder / f"{run.name}.json"))
            | {"error": str(failures[run.name]) if run.name in failures else None}
            for run in runs
        ]
    if failures:
        warnings.warn(f"{len(failures)} of the runs failed: see the column 'error'.", stacklevel=2)
    return pd.DataFrame(rows)
