"""The migrations: all that lets the models, pickles, checkpoints and results of earlier releases
open. No program needs it to run."""

import copy
import pkgutil
import sys
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any

from sklearn.base import BaseEstimator

from mnrbm.estimators.checks import of_rbm
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.estimators.recipes import PAPER, follows_chains_recipe
from mnrbm.groups.shapes import TargetSparsity
from mnrbm.io.errors import doubt
from mnrbm.overlap import MixedNorm
from mnrbm.registry import MIGRATIONS
from mnrbm.store.code import CODE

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
    },
    "DBNClassifier": {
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
# By name alone, since the description of a user's subclass does not say which class it extends.
OLD_VALUES = {name: value for arguments in ADDED.values() for name, value in arguments.items()}


def added_to(kind: type) -> dict[str, Any]:
    """The old values of the arguments that a class, or one that it extends, has gained."""
    return {
        name: AS_TRAINED.get(name, old)
        for base in kind.__mro__
        for name, old in ADDED.get(base.__name__, {}).items()
    }


def with_added(described: Any) -> Any:
    """Described settings, with the arguments that their release did not have."""
    if isinstance(described, list):
        return [with_added(item) for item in described]
    if not isinstance(described, dict):
        return described
    filled = {key: with_added(item) for key, item in described.items()}
    added = ADDED.get(str(described.get("class")), {})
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


def without_code(described: Any) -> Any:
    """Described settings as the first release gave them, with no digests of code."""
    if isinstance(described, list):
        return [without_code(item) for item in described]
    if not isinstance(described, dict):
        return described
    return {key: without_code(item) for key, item in described.items() if key != CODE}


def with_papers_rate(value: Any) -> Any:
    """A copy of some settings, in which each RBM has the paper's recipe in the place of chains'.

    In the first release, `persistent=True` had no recipe of its own.
    """
    if type(value) in (list, tuple):
        return type(value)(map(with_papers_rate, value))
    if not isinstance(value, BaseEstimator):
        return value
    changed, params = copy.copy(value), value.get_params(deep=False)
    for name, item in params.items():
        setattr(changed, name, with_papers_rate(item))
    if isinstance(changed, MixedNormRBM) and follows_chains_recipe(changed.given_params()):
        changed.learning_rate = PAPER["learning_rate"]
    return changed


def warn_of_papers_rate(place: Any) -> None:
    """Say that the work in this file or folder ends as it began."""
    doubt(
        *(f"{place} was begun with ", of_rbm("learning_rate", PAPER["learning_rate"])),
        ", and carries on with it. Start afresh for the better recipe of persistent chains.",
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
    MIGRATIONS.append(lambda kind, attributes: added_to(kind) | attributes)


_let_pickles_open()
