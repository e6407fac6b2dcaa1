# Exported from book/units/outliers.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: f63e9f805e
"""Outliers."""

from typing import Any

import numpy as np
from scipy.special import logsumexp

from mnrbm.energy import Array, Parameters
from mnrbm.units.machine import Machine


def one_column(units: Any, c: int) -> tuple[slice, Any]:
    """The places of column c's units, and an object for them alone, from a table's units."""
    start, (_, part) = sum(units.sizes[:c]), units.parts[units.kinds[c]]
    before = units.kinds[:c].count(units.kinds[c])
    alone = part.of_columns([units.sizes[c]]).with_variance(part.variance[before : before + 1])
    return slice(start, start + units.sizes[c]), alone


def log_conditional(x: Array, z: Array, machine: Machine, c: int) -> Array:
    """log p(column c | the rest), for each row of `x`, whose hidden inputs are `z`."""
    cells, column = one_column(machine.visible, c)
    W, b = machine.theta.weights[cells], machine.theta.visible_bias[cells]
    alone = Machine(Parameters(W, b, z - x[:, cells] @ W), column, machine.hidden)
    off, on = machine.hidden.respond(np.outer([-30, 30], np.ones(W.shape[1])))
    values, widths = column.values(W * (on - off), b + W @ off)
    others = [-alone.free_energy(value[None]) for value in values.astype(x.dtype)]
    return -alone.free_energy(x[:, cells]) - logsumexp(others, 0, widths[:, None])


def log_conditionals(x: Array, machine: Any) -> Array:
    """The same for every column, as rows × columns."""
    z, n_columns = machine.hidden_input(x), len(machine.visible.kinds)
    return np.column_stack([log_conditional(x, z, machine, c) for c in range(n_columns)])
