# Exported from book/units/outliers.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: a631e26d25
"""Outliers."""

from typing import Any

import numpy as np
from scipy.special import logsumexp

from mnrbm.energy import Array, Parameters, softplus
from mnrbm.units.categorical import TableUnits


def free_energy_of(x: Array, theta: Parameters, units: Any) -> Array:
    """F(x) for each row, with visible units of any kind."""
    return units.energy(x, theta) - softplus(x @ theta.weights + theta.hidden_bias).sum(axis=-1)


def one_column(units: TableUnits, c: int) -> tuple[slice, Any]:
    """The places of column c's units, and an object for them alone."""
    start, (_, part) = sum(units.sizes[:c]), units.parts[units.kinds[c]]
    before = units.kinds[:c].count(units.kinds[c])
    alone = part.of_columns([units.sizes[c]]).with_variance(part.variance[before : before + 1])
    return slice(start, start + units.sizes[c]), alone


def log_conditional(x: Array, z: Array, theta: Parameters, units: TableUnits, c: int) -> Array:
    """log p(column c | the rest), for each row of `x`, whose hidden inputs are `z`."""
    cells, column = one_column(units, c)
    W, b = theta.weights[cells], theta.visible_bias[cells]
    alone = Parameters(W, b, z - x[:, cells] @ W)
    values, widths = column.values(W, b)
    others = [-free_energy_of(value[None], alone, column) for value in values.astype(x.dtype)]
    return -free_energy_of(x[:, cells], alone, column) - logsumexp(others, 0, widths[:, None])


def log_conditionals(x: Array, theta: Parameters, units: TableUnits) -> Array:
    """The same for every column, as rows × columns."""
    z = x @ theta.weights + theta.hidden_bias
    return np.column_stack(
        [log_conditional(x, z, theta, units, c) for c in range(len(units.kinds))]
    )
