"""Refuse a bad setting by name, before training begins."""

from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from mnrbm.io.errors import Argument, ArgumentError

of_rbm = partial(Argument, owner="MixedNormRBM")


def check_number(
    name: str,
    value: Any,
    low: float,
    below: float = np.inf,
    whole: bool = False,
    owner: str = "",
    unless: Any = ...,
) -> None:
    """Refuse a setting that is not a number from `low` to below `below`, `unless` it is that."""
    if type(value) is type(unless) and value == unless:
        return
    kind = Integral if whole else Real
    if isinstance(value, bool) or not (isinstance(value, kind) and low <= float(value) < below):
        limits = f"at least {low:g}" + (f" and below {below:g}" if below < np.inf else "")
        number = "a whole number" if whole else "a number"
        raise ArgumentError(
            Argument(name, owner=owner), f" must be {number}, {limits}, not {value!r}."
        )


def check_choice(name: str, value: Any, choices: tuple[Any, ...], owner: str = "") -> None:
    """Refuse a setting that is none of the choices."""
    if np.ndim(value) or value not in choices:
        raise ArgumentError(
            Argument(name, owner=owner),
            f" must be one of {', '.join(map(repr, choices))}, not {value!r}.",
        )


def check_methods(name: str, value: Any, *methods: str) -> None:
    """Refuse a user's own part that lacks one of these methods, each written as it is called."""
    present = (callable(getattr(value, method.partition("(")[0], None)) for method in methods)
    if isinstance(value, type) or not all(present):
        raise ArgumentError(
            Argument(name), f" must be an object with {' and '.join(methods)}, not {value!r:.60}."
        )


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def is_set(value: Any, state: bool) -> bool:
    """Whether a switch, which may not have been checked, is on or is off."""
    return isinstance(value, Integral | np.bool_) and bool(value) == state


def is_default(value: Any) -> bool:
    """Whether a setting is left to a recipe."""
    return value is None or is_auto(value)
