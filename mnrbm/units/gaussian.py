# Exported from book/units/gaussian.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 962fcfb568
"""Gaussian units."""

from typing import Self

import numpy as np

from mnrbm.energy import Array
from mnrbm.registry import register
from mnrbm.units.kinds import Units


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

    def slope(self, u: Array) -> Array:
        return self.variance * np.ones_like(u)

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
