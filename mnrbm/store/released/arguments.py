"""The arguments that estimators have gained, and what their absence meant."""

from typing import Any

import numpy as np

from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.fitting.defaults import keeps_chains
from mnrbm.inputs.arguments import is_auto
from mnrbm.inputs.table import is_table_setting

# The arguments added since the first release, with the values that stand for what went before.
# Digests leave those values out, so a new argument needs a line here and nothing else.
ADDED: dict[str, dict[str, Any]] = {
    "MixedNormRBM": {
        "engine": "auto",
        "visible": "binary",
        "hidden": "binary",
        "sampler": None,
        "jumps": False,
        "target_activation": None,
        "precision": "float32",
        "warm_start": False,
    },
    "DBN": {"warm_start": False},
    "DeepAutoencoder": {"linear": False},
    "GenerativeClassifier": {"linear": False},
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
PAPERS_RECIPE = {
    "learning_rate": 0.1,
    "learning_rate_schedule": "constant",
    "momentum": 0.9,
    "warmup_momentum": 0.5,
    "weight_decay": 2e-4,
    "n_gibbs_steps": 1,
    "jumps": False,
}


def added_to(kind: type) -> dict[str, Any]:
    """The old values of the arguments that a class, or one that it extends, has gained."""
    return {
        name: AS_TRAINED.get(name, old)
        for base in kind.__mro__
        for name, old in ADDED.get(base.__name__, {}).items()
    }


def with_todays_arguments(kind: type, settings: dict[str, Any]) -> dict[str, Any]:
    """A stored model's settings, such that they mean today what they meant when it was stored."""
    is_old_rbm = issubclass(kind, MixedNormRBM) and "warm_start" not in settings
    settings = added_to(kind) | settings
    if is_old_rbm and not is_auto(settings["learning_rate"]):  # which chose the paper's recipe
        return settings | papers_for_chains(settings)
    return settings


def papers_for_chains(settings: dict[str, Any]) -> dict[str, Any]:
    """The paper's values of what is left to the recipe, if that is now the recipe for chains."""
    if not keeps_chains(settings) or is_table_setting(settings["visible"]):
        return {}
    return {name: value for name, value in PAPERS_RECIPE.items() if is_auto(settings[name])}


def comparable(stored: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    """One object's stored description, in the terms of its current one."""
    old = OLD_VALUES | {k: v for k, v in AS_TRAINED.items() if current.get(k) == v}
    stored = stored | {key: old[key] for key in old if key in current.keys() - stored}
    # Under the paper's recipe, chains were described with the "auto" that theirs makes True.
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
