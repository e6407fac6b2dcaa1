# Exported from book/units/gaussian.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: e1e765619e
"""Gaussian units."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from mnrbm.energy import Array
from mnrbm.registry import register
from mnrbm.units.kinds import Column, Kind, Units


@register
class GaussianUnits(Units):
    """Real-valued units. As an estimator's `visible`, they keep this variance, on unscaled input.

    Parameters
    ----------
    variance : float or array of shape (n_features,)
        The variance of each unit, given the hidden layer.
    """

    def __init__(self, variance: Array) -> None:
        self.variance = variance

    def own_energy(self, x: Array) -> Array:
        return (x * x / (2 * self.variance)).sum(axis=-1)

    def respond(self, u: Array) -> Array:
        return self.variance * u

    def draw(self, mean: Array, rng: np.random.Generator) -> Array:
        return mean + np.sqrt(self.variance) * rng.standard_normal(mean.shape, dtype=np.float32)

    def log_sum(self, u: Array) -> Array:
        return (self.variance * u * u + np.log(2 * np.pi * self.variance)).sum(axis=-1) / 2

    def with_variance(self, variance: Array) -> Self:
        return type(self)(variance)


def variance_gradient(variance: Array, x: Array, x_tilde: Array) -> Array:
    """The gradient of the mean log-likelihood by the logarithm of each variance."""
    of_data, of_model = (np.einsum("li,li->i", rows, rows) / len(rows) for rows in (x, x_tilde))
    return (of_data - of_model) / (2 * variance)


LEAST_VARIANCE = 0.01


def adapt_variance(variance: Array, x: Array, x_tilde: Array, rate: float) -> Array:
    """The variances of standardised columns, after one batch."""
    step = np.clip(10 * rate * variance_gradient(variance, x, x_tilde), -0.1, 0.1)
    return np.clip(variance * np.exp(step), LEAST_VARIANCE, 1)


def mean_and_spread(y: Array, weights: Array = None) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, over rows that may have weights."""
    mean = np.average(y, axis=0, weights=weights)
    return mean, np.sqrt(np.average((y - mean) ** 2, axis=0, weights=weights))


FARTHEST = 1e6  # standard deviations; the square of one further out might overflow


@register
class GaussianColumns(GaussianUnits, Kind):
    """Standardised columns of numbers, whose variances are learnt."""

    name = "gaussian"

    @classmethod
    def of_columns(cls, sizes: Sequence[int]) -> Self:
        return cls(np.ones(len(sizes), np.float32))

    def adapted(self, x: Array, x_tilde: Array, rate: float) -> Self:
        return self.with_variance(adapt_variance(self.variance, x, x_tilde, rate))

    @staticmethod
    def encode(cells: Array, column: Column) -> Array:
        return ((cells[:, None] - column["center"]) / column["scale"]).clip(-FARTHEST, FARTHEST)

    @staticmethod
    def decode(mean: Array, column: Column) -> Array:
        return column["center"] + column["scale"] * mean[:, 0].astype(float)

    @staticmethod
    def log_scale(column: Column) -> float:
        return float(np.log(column["scale"]))

    def values(self, weights: Array, bias: Array) -> tuple[Array, float]:
        variance, deviation = self.variance[0], self.variance[0] ** 0.5
        low = variance * (bias[0] + weights.clip(max=0).sum()) - 6 * deviation
        high = variance * (bias[0] + weights.clip(min=0).sum()) + 6 * deviation
        return np.arange(low, high, deviation)[:, None], deviation
