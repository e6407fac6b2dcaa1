"""The controller of `target_activation`, on the backend's own arrays, so that no number leaves."""

import math
from dataclasses import dataclass
from typing import Any

from mnrbm.energy import Array
from mnrbm.groups.steering import GAIN, LEAST_STRENGTH, MEMORY, MOST_STRENGTH, Steered, exposures


@dataclass
class FastSteered(Steered):
    """`Steered`, whose `strength` is an array of one number."""

    xp: Any = None

    def terms(self, p: Array) -> tuple[Array, Array]:
        """The gain and the shift that each unit's gradient gets. Each call is also one step."""
        means, exposed = p.mean(0), exposures(self.unit_means, self.target)
        delta = self.xp.log((means.mean() / self.target).clip(1 / math.e, math.e))
        terms = exposed * self.strength, exposed * delta.clip(min=0) + delta.clip(max=0)
        moved = self.strength * self.xp.exp(GAIN * delta)
        self.strength = moved.clip(LEAST_STRENGTH, MOST_STRENGTH)
        self.unit_means = self.unit_means + min(1, len(p) / MEMORY) * (means - self.unit_means)
        return terms

    def gradient(self, p: Array) -> Array:
        gain, shift = self.terms(p)
        gradient = self.penalty.gradient(p)
        gradient *= gain
        gradient += shift
        return gradient
