"""Random numbers that are cheap, and that do not depend on where a fit was interrupted."""

import math
from functools import cache
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri

from mnrbm.energy import Array


def random_stream(*keys: int) -> np.random.Generator:
    """Random numbers that depend on these whole numbers, and on nothing drawn before."""
    return np.random.Generator(np.random.SFC64([len(keys), *keys]))


def random_bits(size: int, rng: np.random.Generator) -> Array:
    """Whole numbers below 2¹⁶: four from each 64-bit draw."""
    return rng.bit_generator.random_raw((size + 3) // 4).view(np.uint16)[:size]


@cache
def _normal_quantiles() -> Array:
    """2¹⁶ equally likely values of a standard Gaussian. The outermost are at ±4.3."""
    return ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)


def fill_uniform(out: Array, rng: np.random.Generator) -> None:
    """Fill a contiguous array with multiples of 2⁻¹⁶ in [0, 1)."""
    flat = out.ravel("K")
    flat[:] = random_bits(out.size, rng)
    flat *= 2.0**-16


class FastCoins:
    """Stands in for a generator, so that `bernoulli` tosses the coins of the fast engine.

    That engine takes ⌊p + u⌋, and fills u in the order of its memory: "C" by row, "F" by column.
    """

    def __init__(self, rng: np.random.Generator, order: Literal["C", "F"]) -> None:
        self.rng, self.order = rng, order

    def random(self, shape: tuple[int, ...]) -> Array:
        u = np.empty(shape, order=self.order)
        fill_uniform(u, self.rng)
        return 1 - u - 2.0**-25  # float32 rounds a sum that is this close up to 1

    def standard_normal(self, shape: tuple[int, ...], dtype: Any = float) -> Array:
        """Looked up in a table, which is several times as fast as the generator's own."""
        bits = random_bits(math.prod(shape), self.rng).reshape(shape)
        return _normal_quantiles().take(bits, mode="wrap").astype(dtype, copy=False)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.rng, name)  # any other distribution is the generator's own
