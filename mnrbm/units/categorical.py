# Exported from book/units/categorical.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: a265376fc8
"""Categorical units, and whole tables."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from mnrbm.energy import Array
from mnrbm.registry import register
from mnrbm.units.kinds import Column, Kind, Units, named_kinds


@register
class CategoricalUnits(Kind):
    """One-hot blocks of these sizes, one after another."""

    name, most_levels = "categorical", 1000

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes, self.starts = sizes, np.cumsum([0, *sizes[:-1]])

    def by_column(self, operation: Any, values: Array) -> Array:
        return operation.reduceat(values, self.starts, axis=1)

    def spread(self, values: Array) -> Array:
        return np.repeat(values, self.sizes, axis=1)

    def respond(self, u: Array) -> Array:
        weights = np.exp(u - self.spread(self.by_column(np.maximum, u)))  # which cannot overflow
        return weights / self.spread(self.by_column(np.add, weights))

    def draw(self, mean: Array, rng: np.random.Generator) -> Array:
        speed = mean / -np.log(rng.random(mean.shape))
        return (speed == self.spread(self.by_column(np.maximum, speed))).astype(mean.dtype)

    def log_sum(self, u: Array) -> Array:
        return self.by_column(np.logaddexp, u).sum(axis=1)

    def base_bias(self, mean: Array, n_rows: int) -> Array:
        return np.log(mean + 1 / n_rows).astype(np.float32)

    @classmethod
    def of_columns(cls, sizes: Sequence[int]) -> Self:
        return cls(sizes)

    @staticmethod
    def size(column: Column) -> int:
        return len(column["levels"])

    @staticmethod
    def encode(cells: Array, column: Column) -> Array:
        return cells[:, None] == np.arange(len(column["levels"]))

    @staticmethod
    def decode(x: Array, column: Column) -> Array:
        return x

    def values(self, weights: Array, bias: Array) -> tuple[Array, Array]:
        return np.eye(len(bias)), np.ones(len(bias))


Part = tuple[Any, Any]  # the places of some visible units, and the object for their kind


def parts_of(kinds: Sequence[str], sizes: Sequence[int]) -> dict[str, Part]:
    """For each kind that a table has, its units."""
    of_unit, parts = np.repeat(kinds, sizes), {}
    for name in sorted(set(kinds)):
        own = [size for kind, size in zip(kinds, sizes, strict=True) if kind == name]
        is_all = len(own) == len(kinds)  # then a slice copies nothing
        places = slice(None) if is_all else np.flatnonzero(of_unit == name)
        parts[name] = places, named_kinds()[name].of_columns(own)
    return parts


@register
class TableUnits(Units):
    """Visible units whose kind is chosen by column. `variance` runs through the parts."""

    def __init__(self, kinds: Sequence[str], sizes: Sequence[int], variance: Array = None) -> None:
        self.kinds, self.sizes, self.parts = kinds, sizes, parts_of(kinds, sizes)
        self.take(
            self.each_part() if variance is None else self.with_variance(variance).each_part()
        )

    def each_part(self) -> list[Any]:
        return [units for _, units in self.parts.values()]

    def take(self, new: Iterable[Any]) -> Self:
        pairs = zip(self.parts.items(), new, strict=True)
        self.parts = {name: (places, units) for (name, (places, _)), units in pairs}
        self.variance = np.concatenate([units.variance for units in self.each_part()])
        return self

    def by_part(self, method: str, values: Array, *more: Any) -> Array:
        result = np.empty_like(values)
        for places, units in self.parts.values():
            result[..., places] = getattr(units, method)(values[..., places], *more)
        return result

    def respond(self, u: Array) -> Array:
        return self.by_part("respond", u)

    def draw(self, mean: Array, rng: np.random.Generator) -> Array:
        return self.by_part("draw", mean, rng)

    def base_bias(self, mean: Array, n_rows: int) -> Array:
        return self.by_part("base_bias", mean, n_rows).astype(np.float32)

    def offset(self, mean: Array) -> Array:
        """A column that learns its variance is not centred, since that is its spread about 0."""
        offset = mean.copy()
        for places, units in self.parts.values():
            offset[places] *= not len(units.variance)
        return offset

    def own_energy(self, x: Array) -> Array:
        return sum(units.own_energy(x[..., places]) for places, units in self.parts.values())

    def log_sum(self, u: Array) -> Array:
        return sum(units.log_sum(u[:, places]) for places, units in self.parts.values())

    def given(self, x: Array) -> Self:
        return copy.copy(self).take(units.given(x[:, at]) for at, units in self.parts.values())

    def adapted(self, x: Array, x_tilde: Array, rate: float) -> Self:
        new = [units.adapted(x[:, at], x_tilde[:, at], rate) for at, units in self.parts.values()]
        return copy.copy(self).take(new)

    def with_variance(self, variance: Array) -> Self:
        ends = np.cumsum([len(units.variance) for units in self.each_part()])
        pairs = zip(self.each_part(), np.split(variance, ends[:-1]), strict=True)
        return copy.copy(self).take(units.with_variance(own) for units, own in pairs)
