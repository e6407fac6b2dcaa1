"""What tells one fit from another: its settings as plain data, and a digest of its rows."""

import functools
import hashlib
import inspect
import json
from collections.abc import Mapping
from types import FunctionType
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, is_regressor
from sklearn.frozen import FrozenEstimator

from mnrbm.engine.batches import chunks
from mnrbm.estimators.base import Model
from mnrbm.estimators.dbn import DBN
from mnrbm.estimators.joint import JointModel
from mnrbm.estimators.network import NetworkEstimator
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.fitting.defaults import arguments_of, recipe_of, resolve
from mnrbm.inputs.arguments import is_default
from mnrbm.inputs.look import recipe_asked_by
from mnrbm.registry import is_ours
from mnrbm.store.archive import digest
from mnrbm.store.code import CODE, code_digest
from mnrbm.store.encoding import name_of
from mnrbm.store.released.arguments import PAPERS_RECIPE, comparable

LEFT = "left to the data"
BY_RECIPE = "center", "n_components", "penalty_strength"
# How a network's settings are described while the data decide them.
OF_A_CLASSIFIER = {
    "hidden_layer_sizes": (500, 500, 2000),
    "early_stopping": False,
    "validation_fraction": 0.1,
    "linear": False,
}
OF_A_REGRESSOR = OF_A_CLASSIFIER | {
    "hidden_layer_sizes": (100,),
    "early_stopping": True,
    "validation_fraction": 0.2,
}


def describe(value: Any, depth: int = 2) -> Any:
    """Settings as plain JSON that differs when they do. Code is followed `depth` objects deep."""
    if isinstance(value, np.generic):
        return describe(value.item())
    if isinstance(value, float) and np.isnan(value):  # which would differ from itself
        return "NaN"
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple | range):
        return [describe(item, depth) for item in value]
    if isinstance(value, dict):
        return {
            str(key): describe(item, depth)
            for key, item in value.items()
            if key not in ("verbose", "warm_start")
        }
    if isinstance(value, np.ndarray):
        return describe(value.tolist(), depth) if value.dtype.hasobject else digest(value)
    if isinstance(value, FrozenEstimator):
        return describe(value.estimator)
    if isinstance(value, BaseEstimator):
        settings = _settings_of(value) if isinstance(value, Model) else value.get_params(False)
        return {"class": name_of(value)} | describe(settings) | _code_of(type(value))
    if isinstance(value, functools.partial):
        return describe([value.func, value.args, value.keywords], depth)
    if isinstance(value, np.random.RandomState):
        return describe(value.get_state())
    if inspect.ismethod(value):
        return describe([value.__func__, value.__self__], depth)
    if inspect.ismodule(value):
        return value.__name__
    if is_ours(value) and inspect.isfunction(value):
        return name_of(value)  # its code may differ in the next release, but not its meaning
    if inspect.isfunction(value):
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        state: Any = [value.__code__.co_consts, value.__defaults__, held, _globals_of(value)]
    else:
        state = getattr(value, "__dict__", None)
    state = describe(state, depth - 1) if depth else None
    # An object's attributes are digested only where its state does not show them.
    code = value if state is None or isinstance(value, type | FunctionType) else type(value)
    code = (code, value.__wrapped__) if hasattr(value, "__wrapped__") else code
    return {"class": name_of(value), "state": state} | _code_of(code)


def _settings_of(model: Any) -> dict[str, Any]:
    """A model's settings before any data are seen. `LEFT` names those that the data will choose."""
    settings, given = model.get_params(deep=False), arguments_of(model)
    by_data: Any = ()
    if isinstance(model, JointModel):
        by_data = "hidden_layer_sizes", "learning_rate"
        settings |= {"linear": False} if is_default(given.get("linear", False)) else {}
    elif isinstance(model, DBN) and model.hidden_layer_sizes is None:
        settings["hidden_layer_sizes"] = OF_A_CLASSIFIER["hidden_layer_sizes"]
    if isinstance(model, MixedNormRBM):
        recipe = resolve(model, recipe_of(model, recipe_asked_by(model.visible)), {})
        named = "persistent", *PAPERS_RECIPE
        settings |= {name: given[name] for name in MixedNormRBM._get_param_names()}
        settings |= {name: recipe[name] for name in recipe.keys() & {*BY_RECIPE, *named}}
        if model.visible is None:
            settings["visible"], by_data = "binary", ("visible", *named)
    if isinstance(model, NetworkEstimator):
        by_data = OF_A_REGRESSOR if is_regressor(model) else OF_A_CLASSIFIER
        settings |= {name: value for name, value in by_data.items() if is_default(given[name])}
        settings["precision"] = resolve(model, recipe_of(model, "pixels"), {})["precision"]
        # A given stack's weights matter, and not how it got them.
        stack = getattr(model.pretrained, "estimator", model.pretrained)
        is_fitted = isinstance(stack, DBN) and stack.__sklearn_is_fitted__()
        settings["pretrained"] = stack.hidden_layers() if is_fitted else None
    if isinstance(given.get("class_weight"), Mapping):  # a key that was not stored would be missed
        settings["class_weight"] = sorted(model.class_weight.items(), key=lambda pair: str(pair[0]))
    return settings | {LEFT: [k for k in settings if k in by_data and is_default(given[k])]}


def _code_of(value: Any) -> dict[str, str]:
    return {CODE: found} if (found := code_digest(value)) else {}


def _globals_of(function: Any) -> list[Any]:
    """The names that a function uses, each with its value if that is a plain global."""
    plain, known = (int, float, str, list, tuple, np.generic, np.ndarray), function.__globals__
    names = function.__code__.co_names
    return [[name, known[name] if isinstance(known.get(name), plain) else None] for name in names]


def differences(stored: Any, current: Any, name: str = "") -> list[str]:
    """The settings that differ. One that `stored` lacks counts only if it is an added one."""
    if isinstance(stored, dict) and isinstance(current, dict):
        stored = comparable(stored, current)
        names = {CODE: f"the code of {stored.get('class')}"}
        left = {*stored.get(LEFT, ())} ^ {*current.get(LEFT, ())} if LEFT in stored else set()
        stored = {key: stored[key] for key in stored if key != LEFT} | dict.fromkeys(left, LEFT)
        return [
            found
            for key in stored
            for found in differences(stored[key], current.get(key), names.get(key, key))
        ]
    if isinstance(stored, list) and isinstance(current, list) and len(stored) == len(current):
        pairs = zip(stored, current, strict=True)
        return sorted({found for pair in pairs for found in differences(*pair, name)})
    return [] if stored == current else [name]


def data_digest(*tables: Any) -> str:
    """A digest of the values of some arrays, data frames or sparse matrices, read in chunks."""
    sha = hashlib.sha256()
    for table in tables:
        if sparse.issparse(table):
            table = sparse.csr_array(table)
            sha.update(data_digest(table.shape, table.indptr, table.indices, table.data).encode())
        elif table is not None:
            array = np.atleast_1d(np.asarray(table))
            for chunk in chunks(len(array), max(1, array[:1].size)):
                part = array[chunk]
                sha.update(
                    digest(
                        np.ascontiguousarray(part.astype(str) if part.dtype.hasobject else part)
                    ).encode()
                )
        sha.update(b";")
    return sha.hexdigest()


def identity(
    model: Any,
    X: Any,
    y: Any = None,
    validation_data: Any = None,
    sample_weight: Any = None,
    unlabelled: Any = None,
) -> dict[str, Any]:
    """What two fits must share if one is to carry on from the other."""
    held_out = validation_data if isinstance(validation_data, tuple) else (validation_data,)
    X, unlabelled = (rows if rows is None else model._digestible(rows) for rows in (X, unlabelled))
    data = data_digest(X, y, *held_out)
    if sample_weight is not None:
        data = data_digest(data, sample_weight)
    if unlabelled is not None:
        data = data_digest(data, "unlabelled", unlabelled)
    return json.loads(json.dumps({"data": data, "settings": describe(model)}))
