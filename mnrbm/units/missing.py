# Exported from book/units/missing.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: df5869966e
"""Missing cells."""

from typing import Any

import numpy as np

from mnrbm.energy import Array, Parameters, hidden_probabilities
from mnrbm.markov_chains import BINARY


def settle(x: Array, theta: Parameters, units: Any = BINARY, n_steps: int = 40) -> Array:
    """The rows, with each NaN at its mean-field estimate."""
    unknown, x = np.isnan(x), np.nan_to_num(x)
    rows = unknown.any(axis=1)
    for _ in range(n_steps if rows.any() else 0):
        mean = units.mean(hidden_probabilities(x[rows], theta), theta)
        x[rows] = np.where(unknown[rows], mean, x[rows])
    return x
