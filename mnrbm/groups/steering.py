# Exported from book/groups/steering.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 7c63394171
"""Steering sparsity."""

import math
from dataclasses import dataclass
from typing import Any

from mnrbm.energy import Array
from mnrbm.registry import register

GAIN = 0.05


def log_error(mean: float, target: float) -> float:
    """log(mean / target), but no further from 0 than 1."""
    return math.log(min(max(mean / target, 1 / math.e), math.e))


MEMORY = 1000  # rows, over which a unit's activation is averaged


def exposures(unit_means: Array, target: float) -> Array:
    """How much of the penalty applies to each unit, from 0 to 1."""
    return (2 * unit_means / target - 1).clip(0, 1)


LEAST_STRENGTH, MOST_STRENGTH = 1e-3, 1e3


@register
@dataclass
class Steered:
    """Another penalty, at the strength that brings the mean activation to `target`."""

    penalty: Any
    target: float
    unit_means: Array
    strength: float = 0.1

    def value(self, p: Array) -> Array:
        return self.strength * self.penalty.value(p)

    def gradient(self, p: Array) -> Array:
        """The gradient for this batch. Each call is also one step of the controller."""
        means = p.mean(0)
        delta = log_error(float(means.mean()), self.target)
        charge = self.strength * self.penalty.gradient(p) + max(delta, 0)
        gradient = exposures(self.unit_means, self.target) * charge + min(delta, 0)
        moved = self.strength * math.exp(GAIN * delta)
        self.strength = min(max(moved, LEAST_STRENGTH), MOST_STRENGTH)
        self.unit_means = self.unit_means + min(1, len(p) / MEMORY) * (means - self.unit_means)
        return gradient
