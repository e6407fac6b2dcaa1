"""What the user has decided about a source. Whatever is None is left to the reader."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.io.limits import MAX_FEATURES

SPACING = "'’ \u00a0\u202f"  # marks that can only stand between thousands


def is_count(value: Any, least: int = 1) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value)


def _names_columns(value: Any) -> bool:
    items = value if np.iterable(value) else [value]
    return all(isinstance(item, str | Integral) and item is not True for item in items)


def _one_of(*allowed: Any) -> tuple[Callable[[Any], bool], str]:
    return lambda value: np.isscalar(value) and value in allowed, " or ".join(map(repr, allowed))


RULES: dict[str, tuple[Callable[[Any], Any], str]] = {
    "label": (_names_columns, "a column's name or position, a list of those, or False"),
    "columns": (_names_columns, "a list of names or positions"),
    "ignore": (_names_columns, "a list of names or positions"),
    "categories": (_names_columns, "a list of names or positions"),
    "missing": (lambda v: np.asarray(v).dtype.kind == "U" or v == [], "a list of words"),
    "header": (lambda v: isinstance(v, bool) or is_count(v, 0), "True, False or a row's position"),
    "separator": (lambda v: re.fullmatch(r'[^\w"\r\n\0]+', str(v)), "a sign or several"),
    "n_features": (lambda v: is_count(v) and v <= MAX_FEATURES, f"from 1 to {MAX_FEATURES:,}"),
    "decimal": _one_of(".", ","),
    "thousands": _one_of(",", ".", "", *SPACING),
    "first_index": _one_of(0, 1),
    "label_type": _one_of("int", "str", "float"),
}


@dataclass(frozen=True)
class Choices:
    """The arguments of `load_dataset` that reach the readers."""

    label: Any = None
    like: dict[str, Any] = field(default_factory=dict)
    n_features: int | None = None
    columns: Any = None
    ignore: Any = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    first_index: int | None = None
    label_type: str | None = None
    sheet: str | None = None
    categories: Any = None
    missing: Any = None
    keep_cells: bool = False

    def __post_init__(self) -> None:
        for name, (is_sound, wanted) in RULES.items():
            if (value := getattr(self, name)) is not None and not is_sound(value):
                raise ArgumentError(Argument(name), f" must be {wanted}, not {value!r:.40}.")
        if self.decimal and self.decimal == self.thousands:
            raise ArgumentError(Argument("decimal"), " must differ from", thousands=...)

    def hole_words(self) -> list[str] | None:
        """What was given as `missing`, now or in training."""
        given = self.like.get("missing") if self.missing is None else self.missing
        words = given.split(",") if isinstance(given, str) else given
        return None if words is None else [word.strip() for word in words]

    def lines_above(self) -> int:
        """The rows to pass over, since the user has said where the header is."""
        return self.header if type(self.header) is int else 0
