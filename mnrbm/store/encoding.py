"""Estimators as JSON and arrays, and back. Nothing here holds or runs a user's code."""

import datetime
import inspect
from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from mnrbm.estimators.base import Model
from mnrbm.fitting.loop import fitted_state, restore
from mnrbm.registry import MIGRATIONS, REGISTRY, is_ours, is_registered, stored_name
from mnrbm.store.archive import digest
from mnrbm.store.released.names import OLD_FORMS, RENAMED

TAKES_CODE = ("groups", "penalty", "sampler", "visible", "hidden")  # which no file holds
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Unsaved:
    """Stands in for a user's own function or object, since a file holds no code."""

    name: str

    def __call__(self, *arguments: Any) -> NoReturn:
        raise ValueError(
            f"This model was trained with {self.name}, and a saved model holds no code. To train "
            "it again, or to use that part, first give it back with set_params."
        )

    value = gradient = run = mean = draw = energy = respond = log_sum = slope = __call__


def name_of(code: Any) -> str:
    """The name of a function, or of an object's class."""
    return (
        code.name
        if isinstance(code, Unsaved)
        else getattr(code, "__qualname__", type(code).__qualname__)
    )


def encode(value: Any, arrays: Arrays, losses: list[str] | None = None) -> Any:
    """`value` as JSON, in which an object is {kind: content}.

    Its arrays go into `arrays`, and a sentence for each thing that is lost goes into `losses`.
    """
    losses = [] if losses is None else losses

    def inner(item: Any) -> Any:
        return encode(item, arrays, losses)

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, list | range | Set):
        return [inner(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": inner(list(value))}
    if isinstance(value, Mapping) and not all(isinstance(key, str) for key in value):
        return {"pairs": inner([list(pair) for pair in value.items()])}  # JSON's keys are text
    if isinstance(value, Mapping):
        return {"dict": {key: inner(item) for key, item in value.items()}}
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return {"objects": inner(value.tolist())}
    if isinstance(value, np.ndarray):
        arrays[name := digest(value)] = value
        return {"array": name}
    if isinstance(value, pd.Interval):
        return {"interval": inner([value.left, value.right, value.closed])}
    if isinstance(value, datetime.timedelta):
        return {"duration": pd.Timedelta(value).isoformat()}
    if isinstance(value, datetime.date):
        return {"time" if isinstance(value, datetime.datetime) else "date": value.isoformat()}
    if isinstance(value, np.random.RandomState):
        return None  # seed_ holds what was drawn from it
    if isinstance(value, FrozenEstimator):
        return {"frozen": inner(value.estimator)}
    if isinstance(value, Model):
        return {"estimator": _encode_model(value, arrays, losses)}
    if is_registered(value):
        return {"function": stored_name(value)}
    if is_registered(type(value)):
        settings = {
            name: getattr(value, name) for name in inspect.signature(type(value)).parameters
        }
        return {"part": inner([stored_name(type(value)), settings])}
    if isinstance(value, partial) and is_registered(value.func):
        return {"partial": inner([value.func, value.args, value.keywords])}
    if is_ours(value) and not isinstance(value, Unsaved):
        raise TypeError(f"{name_of(value)} cannot be saved, since it is not registered.")
    if (type(value).__module__, type(value).__name__) == ("torch", "device"):
        return str(value)
    if not isinstance(value, type) and hasattr(value, "__array__"):  # such as a pandas Series
        return inner(np.asarray(value))
    losses.append(f"A {name_of(value)} cannot be stored, so only its name is.")
    return {"unsaved": name_of(value)}


def stored_class(model: Any) -> type[Model]:
    """The class that a model is saved as: its own, or else the nearest that is registered."""
    if not isinstance(model, Model):
        raise TypeError(f"The model must be one of mnrbm's, not {name_of(model)}.")
    for kind in type(model).__mro__:
        if is_registered(kind):
            return kind
    raise TypeError(f"{name_of(model)} cannot be saved, since it is not registered.")


def _encode_model(model: Any, arrays: Arrays, losses: list[str]) -> list[Any]:
    kind = stored_class(model)
    name = stored_name(kind)
    if type(model) is not kind:
        losses.append(
            f"{name_of(model)} is a subclass, and a file holds no code: it opens as a {name}, "
            "without the subclass's own methods and arguments. To keep those, use pickle."
        )
    settings = {
        key: encode(getattr(model, key), arrays, None if key in TAKES_CODE else losses)
        for key in kind._get_param_names()
    }
    return [name, {"dict": settings}, encode(fitted_state(model), arrays, losses)]


def decode(value: Any, arrays: Arrays) -> Any:
    """Undo `encode`."""
    if isinstance(value, list):
        return [decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "dict":
        return {key: decode(item, arrays) for key, item in content.items()}
    builders = {
        "tuple": tuple,
        "pairs": dict,
        "objects": lambda items: np.array(items, dtype=object),
        "array": lambda name: arrays[name].copy(order="K"),  # equal arrays are stored once
        "interval": lambda parts: pd.Interval(*parts),
        "duration": pd.Timedelta,
        "time": pd.Timestamp,
        "date": datetime.date.fromisoformat,
        "frozen": FrozenEstimator,
        "estimator": lambda parts: _model(_registered(parts[0]), *parts[1:]),
        "part": lambda parts: _registered(parts[0])(**parts[1]),
        "function": _registered,
        "partial": lambda parts: partial(parts[0], *parts[1], **parts[2]),
        "unsaved": Unsaved,
    }
    build: Any = (builders | OLD_FORMS)[kind]
    return build(decode(content, arrays))


def _registered(name: str) -> Any:
    if name not in REGISTRY and "." in name:
        raise ValueError(f"The file holds a {name}. Import the module that registers it first.")
    return REGISTRY[RENAMED.get(name, name)]


def _model(kind: Any, settings: dict[str, Any], fitted: dict[str, Any]) -> Any:
    state = settings | {key: value for key, value in fitted.items() if key.endswith("_")}
    for migrate in MIGRATIONS:
        state = migrate(kind, state)
    model = kind(**{key: value for key, value in state.items() if not key.endswith("_")})
    restore(model, {key: value for key, value in state.items() if key.endswith("_")})
    for rbm in model._layers():
        rbm.encoder_.units()  # refuses a kind that is unknown here
    return model
