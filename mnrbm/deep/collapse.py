# Exported from book/deep/collapse.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: d998606fcb
"""A hundred labels."""

from collections.abc import Sequence

import numpy as np

from mnrbm.energy import Array

SLACK = 0.02


def drift(shares: Array, expected: Array) -> float:
    """The share of the rows that is given to classes beyond their expected shares."""
    return float(np.maximum(shares - expected, 0).sum())


def epochs_since_steady(drifts: Sequence[float]) -> int:
    """How many epochs have followed the last whose drift was about the least."""
    steady = [epoch for epoch, value in enumerate(drifts, 1) if value <= min(drifts) + SLACK]
    return len(drifts) - max(steady, default=0)


def balanced(answers: Array, shares: Array, n_rounds: int = 3) -> Array:
    """A batch's answers, sharpened, and rescaled so that the classes have about these shares."""
    targets = answers**2
    targets = targets / targets.sum(1)[:, None]
    for _ in range(n_rounds):
        targets = targets * (shares / targets.mean(0).clip(min=1e-30))
        targets = targets / targets.sum(1)[:, None]
    return targets
