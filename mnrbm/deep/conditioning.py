# Exported from book/deep/defaults.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: bda72afd43
"""Defaults beyond digits."""

import numpy as np
from scipy.special import expit

from mnrbm.energy import Array
from mnrbm.stacking import Layer


def liveliness(x: Array) -> float:
    """The root of the columns' mean variance: how much a typical one changes from row to row."""
    return float(np.sqrt(x.var(axis=0).mean()))


FAINT, FRESH_BIAS = 0.1, -2.0


def fresh_layer(x: Array, n_units: int, spread: float, rng: np.random.Generator) -> Layer:
    """A random layer whose sums, over the rows `x`, have mean `FRESH_BIAS` and this spread."""
    weights = rng.standard_normal((x.shape[1], n_units), dtype=np.float32)
    weights *= spread / (liveliness(x @ weights) or 1)
    return weights, FRESH_BIAS - x.mean(axis=0) @ weights


def revive(
    x: Array, layers: list[Layer], spread: float, rng: np.random.Generator
) -> tuple[list[Layer], int]:
    """The layers, with fresh ones from the first faint one upwards, and how many were kept."""
    revived: list[Layer] = []
    n_kept = 0
    for weights, bias in layers:
        if n_kept == len(revived) and liveliness(expit(x @ weights + bias)) >= FAINT:
            n_kept += 1
        else:
            weights, bias = fresh_layer(x, len(bias), spread, rng)
        revived.append((weights, bias))
        x = expit(x @ weights + bias)
    return revived, n_kept


def standard_of(x: Array) -> tuple[Array, Array]:
    """Each column's mean, and the scale to divide it by."""
    return x.mean(axis=0), x.std(axis=0).clip(min=liveliness(x) / 2 or 1)


def for_standard_input(layer: Layer, mean: Array, scale: Array) -> Layer:
    """The layer that answers (x - mean) / scale as this one answers x."""
    weights, bias = layer
    return scale[:, None] * weights, bias + mean @ weights


def for_plain_input(layer: Layer, mean: Array, scale: Array) -> Layer:
    """Undo `for_standard_input`."""
    return for_standard_input(layer, -mean / scale, 1 / scale)


IMAGE_LOAD = 28 * 28 / 4


def share_of_rate(mean: Array) -> float:
    """The share of the paper's learning rate that suits visible units with these means."""
    return IMAGE_LOAD / max(IMAGE_LOAD, float(np.sum(mean * (1 - mean))))
