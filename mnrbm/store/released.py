"""The migrations: all that lets the models, pickles, checkpoints and results of earlier releases
open. No program needs it to run."""

import copy
import pkgutil
import sys
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from mnrbm.estimators.checks import is_auto
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.estimators.recipes import PAPER, persist
from mnrbm.estimators.table import is_table_setting
from mnrbm.groups.shapes import TargetSparsity
from mnrbm.io.errors import doubt
from mnrbm.overlap import MixedNorm
from mnrbm.registry import MIGRATIONS

# For each module that a pickle may name, where its classes and functions are now.
MOVED = {
    "rbm": ["MixedNormRBM"],
    "dbn": ["DBN"],
    "classifier": ["DBNClassifier"],
    "extending": ["check_gradient"],
    "generation": ["sample", "inpaint"],
    "likelihood": ["log_partition", "generating.likelihood.Estimate"],
    "shapes": ["TargetSparsity", "size_weighted_norm", "torus_groups", "unequal_groups"],
    "steering": ["groups.steering.Steered"],
    "tempering": ["Tempering"],
    "jumps": ["generating.jumps.JumpingChains"],
    "gaussian": ["GaussianUnits", "units.kinds.Units"],
    "categorical": [
        "units.categorical.CategoricalUnits",
        "units.categorical.TableUnits",
        "units.kinds.BinaryColumns as TwoValuedUnits",
    ],
    "io.models": ["save", "load", "store.encoding.Unsaved"],
    "io.resume": ["fit_resumable"],
}
# Objects that a file once held in a form of their own.
OLD_FORMS = {"mixed_norm": lambda parts: MixedNorm(*parts), "target_sparsity": TargetSparsity}
# The arguments added since the first release, with the values that stand for what went before.
# Digests leave those values out, so a new argument needs a line here and nothing else.
ADDED: dict[str, dict[str, Any]] = {
    "MixedNormRBM": {
        "engine": "auto",
        "visible": "binary",
        "sampler": None,
        "jumps": False,
        "target_activation": None,
        "precision": "float32",
        "warm_start": False,
    },
    "DBN": {"warm_start": False},
    "DBNRegressor": {"linear": False, "warm_start": False},
    "RBMImputer": {"missing_values": np.nan, "warm_start": False},
    "RBMOutlierDetector": {"warm_start": False},
    "GroupNorms": {"warm_start": False},
    "DBNClassifier": {
        "linear": False,
        "warm_start": False,
        "class_weight": None,
        "standardize": "auto",
        "precision": "float32",
        "adversarial": 0.0,
        "virtual": True,
        "balance": False,
        "stop_on_drift": False,
        "label_smoothing": 0.0,
    },
}
# These defaults depart from the release only where it went wrong, so its checkpoints and results
# count as theirs. But a model that it stored says how it was really trained.
AS_TRAINED = {"standardize": False}
# The same as a description has them, which leaves out `warm_start` and spells NaN.
DESCRIBED = {
    kind: {name: old if old == old else "NaN" for name, old in own.items() if name != "warm_start"}
    for kind, own in ADDED.items()
}
# By name alone, since the description of a user's subclass does not say which class it extends.
OLD_VALUES = {name: old for arguments in DESCRIBED.values() for name, old in arguments.items()}


def added_to(kind: type) -> dict[str, Any]:
    """The old values of the arguments that a class, or one that it extends, has gained."""
    return {
        name: AS_TRAINED.get(name, old)
        for base in kind.__mro__
        for name, old in ADDED.get(base.__name__, {}).items()
    }


def upgraded(kind: type, settings: dict[str, Any]) -> dict[str, Any]:
    """A stored model's settings, such that they mean today what they meant when it was stored."""
    is_old_rbm = issubclass(kind, MixedNormRBM) and "warm_start" not in settings
    settings = added_to(kind) | settings
    if is_old_rbm and not is_auto(settings["learning_rate"]):  # which chose the paper's recipe
        return settings | _papers_for_chains(settings)
    return settings


def _papers_for_chains(settings: dict[str, Any]) -> dict[str, Any]:
    """The paper's values of what is left to the recipe, if that is now the recipe for chains."""
    if not persist(settings) or is_table_setting(settings["visible"]):
        return {}
    return {name: PAPER[name] for name in PAPER if is_auto(settings.get(name))}


def centred_alike(stored: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    """Under the paper's recipe, chains were described with the "auto" that theirs makes True."""
    has_chains = stored.get("persistent") or stored.get("sampler")
    is_alike = has_chains and (stored.get("center"), current.get("center")) == ("auto", True)
    return stored | {"center": True} if is_alike else stored


def with_added(described: Any) -> Any:
    """Described settings, with the arguments that their release did not have."""
    if isinstance(described, list):
        return [with_added(item) for item in described]
    if not isinstance(described, dict):
        return described
    filled = {key: with_added(item) for key, item in described.items()}
    added = DESCRIBED.get(str(described.get("class")), {})
    return filled | {name: old for name, old in added.items() if name not in filled}


def without_added(described: Any) -> Any:
    """Described settings, less the added arguments that stand at their old values."""
    if isinstance(described, list):
        return [without_added(item) for item in described]
    if not isinstance(described, dict):
        return described
    old = OLD_VALUES if "class" in described else {}
    return {
        key: without_added(item)
        for key, item in described.items()
        if key not in old or item != old[key]
    }


def without(described: Any, *keys: str) -> Any:
    """Described settings as an earlier release gave them, which lacked these keys."""
    if isinstance(described, list):
        return [without(item, *keys) for item in described]
    if not isinstance(described, dict):
        return described
    return {key: without(item, *keys) for key, item in described.items() if key not in keys}


def with_papers_rate(value: Any) -> Any:
    """A copy of some settings, in which each RBM has the paper's recipe in the place of chains'.

    Chains had no recipe of their own in release 0.1, nor in 0.2 if they were given a rate.
    """
    if type(value) in (list, tuple):
        return type(value)(map(with_papers_rate, value))
    if not isinstance(value, BaseEstimator):
        return value
    changed, params = copy.copy(value), value.get_params(deep=False)
    for name, item in params.items():
        setattr(changed, name, with_papers_rate(item))
    if isinstance(changed, MixedNormRBM):
        changed.set_params(**_papers_for_chains(changed.given_params()))
    return changed


def warn_of_papers_rate(place: Any) -> None:
    """Say that the work in this file or folder ends as it began."""
    doubt(
        f"{place} was begun with the paper's recipe, and carries on with it. Start afresh for the "
        "better recipe of persistent chains."
    )


def _find_moved(places: list[str], name: str) -> Any:
    for place in places:
        path, _, old = place.partition(" as ")
        if name == (old or path.rpartition(".")[2]):
            return pkgutil.resolve_name(f"mnrbm.{path}")
    raise AttributeError(name)


def _let_pickles_open() -> None:
    """Stand in for each module that is gone. Python looks here once it has imported the package."""
    for old, places in MOVED.items():
        module = module_from_spec(ModuleSpec(f"mnrbm.{old}", None))
        vars(module)["__getattr__"] = partial(_find_moved, places)
        sys.modules[module.__name__] = module
    MIGRATIONS.append(upgraded)


_let_pickles_open()
