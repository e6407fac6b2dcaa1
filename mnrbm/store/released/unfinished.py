"""Checkpoints and studies that an earlier release began, and that must end as they began."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.io.errors import doubt
from mnrbm.store.code import CODE
from mnrbm.store.identity import LEFT, describe, differences
from mnrbm.store.released.arguments import papers_for_chains, without


def carries_on_as_begun(model: Any, stored: Any, wanted: dict[str, Any], path: Path) -> bool:
    """Whether a checkpoint is this fit's under the paper's recipe. If so, the fit takes that on."""
    earlier = _with_papers_rate(model)
    if differences(stored, wanted | {"settings": describe(earlier)}):
        return False
    _warn_of_papers_rate(path)
    model.set_params(**earlier.get_params(deep=False))
    wanted["settings"] = describe(earlier)
    return True


def runs_as_begun(runs: Sequence[Any], out: Path, read: Callable[[Path], Any]) -> Sequence[Any]:
    """The runs, all with the paper's rate for persistent chains if a result in `out` had it."""
    earlier = [replace(run, estimator=_with_papers_rate(run.estimator)) for run in runs]
    for run, other in zip(runs, earlier, strict=True):
        path = out / f"{run.name}.json"
        if not path.exists() or run.settings == other.settings:
            continue
        if not differences(read(path).get("settings"), other.settings):
            _warn_of_papers_rate(out)
            return earlier
    return runs


def adopt_checkpoint(fit: dict[str, Any], path_of: Callable[[Any], Path]) -> None:
    """Rename a study's checkpoint, which an earlier release named without regard to some keys."""
    for lacking in [LEFT], [LEFT, CODE]:
        if not path_of(fit).exists():
            with suppress(FileNotFoundError):
                path_of(without(fit, *lacking)).replace(path_of(fit))


def _with_papers_rate(value: Any) -> Any:
    """A copy of some settings, in which each RBM has the paper's recipe in the place of chains'.

    Chains had no recipe of their own in release 0.1, nor in 0.2 if they were given a rate.
    """
    if type(value) in (list, tuple):
        return type(value)(map(_with_papers_rate, value))
    if not isinstance(value, BaseEstimator):
        return value
    changed, params = copy.copy(value), value.get_params(deep=False)
    for name, item in params.items():
        setattr(changed, name, _with_papers_rate(item))
    if isinstance(changed, MixedNormRBM):
        changed.set_params(**papers_for_chains(changed.__dict__))
    return changed


def _warn_of_papers_rate(place: Path) -> None:
    doubt(
        f"{place} was begun with the paper's recipe, and carries on with it. Start afresh for the "
        "better recipe of persistent chains."
    )
