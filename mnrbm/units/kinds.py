# Exported from book/units/kinds.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: b70f8d7ccb
"""Kinds of visible unit."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from mnrbm.energy import Array, Parameters, all_states, sigmoid, softplus
from mnrbm.markov_chains import BinaryUnits
from mnrbm.momentum import log_odds
from mnrbm.registry import register, subclasses_of


class Units:
    """A layer of units of any kind. Each adds `respond(u)`, its mean, and `draw(mean, rng)`."""

    respond: Any
    draw: Any
    variance: Array = np.empty(0, np.float32)  # of each column, if the kind has one
    is_binary = False  # whether each unit is 0 or 1, with no energy of its own

    def own_energy(self, x: Array) -> Array:
        """E₀(x), for each row."""
        return np.zeros(x.shape[:-1], x.dtype)

    def mean(self, h: Array, theta: Parameters) -> Array:
        return self.respond(h @ theta.weights.T + theta.visible_bias)

    def energy(self, x: Array, theta: Parameters) -> Array:
        return self.own_energy(x) - x @ theta.visible_bias

    def log_sum(self, u: Array) -> Array:
        """A(u), for each row. A hidden layer needs it, and so does a likelihood."""
        raise NotImplementedError(f"This needs a method log_sum in {type(self).__name__}.")

    def slope(self, u: Array) -> Array:
        """The derivative of each unit's mean by its input. Only a hidden layer needs it."""
        raise NotImplementedError(f"This needs a method slope in {type(self).__name__}.")

    def base_bias(self, mean: Array, n_rows: int) -> Array:
        """The biases at which the units alone have about the data's `mean`."""
        return np.zeros(len(mean), np.float32)

    def offset(self, mean: Array) -> Array:
        return mean

    def given(self, x: Array) -> Self:
        """The units of chains that stand for the rows `x`. Persistent ones may differ in number."""
        return self

    def adapted(self, x: Array, x_tilde: Array, rate: float) -> Self:
        """The units after they have learnt from a batch and from the ends of its chains."""
        return self

    def with_variance(self, variance: Array) -> Self:
        return self


Column = dict[str, Any]  # what training found in a column, by name


class Kind(Units):
    """Units for some columns of a table. By default each holds a number, as it is."""

    name: str  # by which an estimator's `visible` asks for it
    most_levels = 0  # if its columns hold categories, how many each may have

    @classmethod
    def of_columns(cls, sizes: Sequence[int]) -> Self:
        """The units of columns that have so many units each."""
        return cls()

    @staticmethod
    def size(column: Column) -> int:
        return 1

    @staticmethod
    def describe(cells: Array, weights: Array) -> Column:
        """What else to note of a column of numbers, from its known cells."""
        return {}

    @staticmethod
    def encode(cells: Array, column: Column) -> Array:
        """A column's cells as rows of its units."""
        return cells[:, None]

    @staticmethod
    def decode(x: Array, column: Column) -> Array:
        """From its units to each row's number, or to its probability of each level."""
        return x[:, 0]

    def expect(self, mean: Array, column: Column) -> Array:
        return self.decode(mean, column)

    @staticmethod
    def log_stretch(x: Array, column: Column) -> Array:
        """For each row, the logarithm of `decode`'s slope, by which it thins a density."""
        return np.zeros(len(x))

    def values(self, weights: Array, bias: Array) -> tuple[Array, Array]:
        """The states that one column can take, and the width that each stands for."""
        raise NotImplementedError(f"This needs a method values in {type(self).__name__}.")


def named_kinds() -> dict[str, type[Kind]]:
    """The registered kinds. Of two with one name, the first counts."""
    return {kind.name: kind for kind in reversed(subclasses_of(Kind))}


@register
class BinaryColumns(BinaryUnits, Kind):
    """Columns of two levels. A unit is 1 for the second."""

    name, most_levels, is_binary = "binary", 2, True

    def respond(self, u: Array) -> Array:
        return sigmoid(u)

    def log_sum(self, u: Array) -> Array:
        return softplus(u).sum(axis=-1)

    def slope(self, u: Array) -> Array:
        return sigmoid(u) * sigmoid(-u)

    def base_bias(self, mean: Array, n_rows: int) -> Array:
        return log_odds(mean, n_rows)

    @staticmethod
    def decode(x: Array, column: Column) -> Array:
        return np.hstack([1 - x, x])

    def values(self, weights: Array, bias: Array) -> tuple[Array, Array]:
        return all_states(1), np.ones(2)


BERNOULLI = BinaryColumns()
