# Exported from book/units/columns.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 34ee51f886
"""Columns as they come."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from mnrbm.energy import Array, sigmoid, softplus
from mnrbm.markov_chains import bernoulli
from mnrbm.momentum import log_odds
from mnrbm.registry import register
from mnrbm.units.gaussian import GaussianUnits, adapt_variance
from mnrbm.units.kinds import Column, Kind


def mean_and_spread(y: Array, weights: Array = None) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, over rows that may have weights."""
    mean = np.average(y, axis=0, weights=weights)
    return mean, np.sqrt(np.average((y - mean) ** 2, axis=0, weights=weights))


Transform = list[float] | None  # the origin and the width


def transformed(y: Array, transform: Transform) -> Array:
    return y if transform is None else np.arcsinh((y - transform[0]) / transform[1])


def untransformed(t: Array, transform: Transform) -> Array:
    return t if transform is None else transform[0] + transform[1] * np.sinh(t)


def choose_transform(y: Array, weights: Array) -> Transform:
    """The transform under which a column of three or more values is clearly most Gaussian."""
    levels = [0, 0.25, 0.5, 0.75, 1]
    low, lower, median, upper, high = np.quantile(y, levels, weights=weights, method="inverted_cdf")
    spread = mean_and_spread(y, weights)[1]
    best, least = None, np.log(spread) - 0.1 - 5 / weights.sum()
    for origin in low, median, high:
        gap = np.abs(y - origin)[y != origin].min()
        for width in np.maximum(gap, (upper - lower or spread) * np.array([0.03, 0.1, 0.3, 1, 3])):
            t = transformed(y, transform := [float(origin), float(width)])
            slope = np.average(np.log(width * np.cosh(t)), weights=weights)
            if (cost := np.log(mean_and_spread(t, weights)[1]) + slope) < least:
                best, least = transform, cost
    return best


def reflected(t: Array, low: float, high: float) -> Array:
    """The values, folded back at both edges until they lie between them."""
    span = high - low
    return high - np.abs((t - low) % (2 * span) - span)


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
    def describe(cells: Array, weights: Array) -> Column:
        transform = choose_transform(cells, weights)
        center, scale = map(float, mean_and_spread(transformed(cells, transform), weights))
        edges, is_whole = [float(cells.min()), float(cells.max())], not (cells % 1).any()
        scaling = {"transform": transform, "center": center, "scale": scale}
        return scaling | {"edges": edges, "whole": is_whole}

    @staticmethod
    def encode(cells: Array, column: Column) -> Array:
        t = transformed(cells[:, None], column.get("transform"))
        return ((t - column["center"]) / column["scale"]).clip(-FARTHEST, FARTHEST)

    @staticmethod
    def decode(x: Array, column: Column) -> Array:
        t = column["center"] + column["scale"] * x[:, 0].astype(float)
        if "edges" not in column:
            return t
        transform, margin = column["transform"], 0.5 * column["whole"]
        low, high = transformed(np.add(column["edges"], [-margin, margin]), transform)
        y = untransformed(reflected(t, low, high), transform)
        return (y.round() if column["whole"] else y).clip(*column["edges"])

    def expect(self, mean: Array, column: Column) -> Array:
        t = column["center"] + column["scale"] * mean[:, 0].astype(float)
        if transform := column.get("transform"):
            t = t.clip(*transformed(np.array(column["edges"]), transform))
            origin, width = transform
            t = origin + width * np.exp(column["scale"] ** 2 * self.variance[0] / 2) * np.sinh(t)
        return t.clip(*column.get("edges", (-np.inf, np.inf)))

    @staticmethod
    def log_stretch(x: Array, column: Column) -> Array:
        t, transform = column["center"] + column["scale"] * x[:, 0], column.get("transform")
        slope = transform[1] * np.cosh(t) if transform else np.ones(len(x))
        return np.log(column["scale"] * slope)

    def values(self, weights: Array, bias: Array) -> tuple[Array, Array]:
        variance, deviation = self.variance[0], self.variance[0] ** 0.5
        low = variance * (bias[0] + weights.clip(max=0).sum()) - 6 * deviation
        high = variance * (bias[0] + weights.clip(min=0).sum()) + 6 * deviation
        grid = np.arange(low, high, deviation)
        return grid[:, None], np.full(len(grid), deviation)


def spike_of(cells: Array, weights: Array) -> float | None:
    """The value, if any, that holds a tenth of a column and three times as much as any other."""
    values, places = np.unique(cells, return_inverse=True)
    counts = np.bincount(places, weights)
    second, first = np.sort(counts)[-2:]
    stands_out = first >= max(3 * second, counts.sum() / 10, 5)
    return float(values[counts.argmax()]) if stands_out else None


def paired(flags: Array, numbers: Array) -> Array:
    return np.stack([flags, numbers], axis=-1).reshape(*flags.shape[:-1], -1)


def slab_mean(x: Array) -> Array:
    """From the means of pairs, the mean of each number given that its flag is on."""
    return x[..., 1::2] / np.maximum(x[..., ::2], 1e-20)


@register
class ZeroInflatedColumns(GaussianColumns):
    """Columns in which one value is common, and the others are as in a Gaussian column."""

    name = "heaped"

    def slab_log_odds(self, u: Array) -> Array:
        return u[..., ::2] + self.variance * u[..., 1::2] ** 2 / 2

    def own_energy(self, x: Array) -> Array:
        cancelling = x[..., ::2] * np.log(2 * np.pi * self.variance) / 2
        return super().own_energy(x[..., 1::2]) + cancelling.sum(axis=-1)

    def respond(self, u: Array) -> Array:
        p = sigmoid(self.slab_log_odds(u))
        return paired(p, p * self.variance * u[..., 1::2])

    def draw(self, mean: Array, rng: np.random.Generator) -> Array:
        flags = bernoulli(mean[:, ::2], rng)
        return paired(flags, flags * super().draw(slab_mean(mean), rng))

    def log_sum(self, u: Array) -> Array:
        return softplus(self.slab_log_odds(u)).sum(axis=-1)

    def base_bias(self, mean: Array, n_rows: int) -> Array:
        return paired(log_odds(mean[::2], n_rows), np.zeros(len(mean) // 2, np.float32))

    def adapted(self, x: Array, x_tilde: Array, rate: float) -> Self:
        return super().adapted(x[:, 1::2], x_tilde[:, 1::2], rate)

    @staticmethod
    def size(column: Column) -> int:
        return 2

    @staticmethod
    def describe(cells: Array, weights: Array) -> Column:
        values, places = np.unique(cells, return_inverse=True)
        in_slab = cells != (spike := float(values[np.bincount(places, weights).argmax()]))
        return GaussianColumns.describe(cells[in_slab], weights[in_slab]) | {"spike": spike}

    @staticmethod
    def encode(cells: Array, column: Column) -> Array:
        flags = cells[:, None] != column["spike"]
        return paired(flags, flags * GaussianColumns.encode(cells, column))

    @staticmethod
    def decode(x: Array, column: Column) -> Array:
        return np.where(x[:, 0] > 0.5, GaussianColumns.decode(x[:, 1:], column), column["spike"])

    def expect(self, mean: Array, column: Column) -> Array:
        p = mean[:, 0].astype(float)
        return (1 - p) * column["spike"] + p * super().expect(slab_mean(mean), column)

    @staticmethod
    def log_stretch(x: Array, column: Column) -> Array:
        return x[:, 0] * GaussianColumns.log_stretch(x[:, 1:], column)

    def values(self, weights: Array, bias: Array) -> tuple[Array, Array]:
        grid, widths = super().values(weights[1:], bias[1:])
        return np.vstack([[0, 0], paired(np.ones_like(grid), grid)]), np.append(1, widths)
