"""A user's own penalty, sampler and units: written for NumPy, and checked as they work."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mnrbm.contrastive_divergence import slopes
from mnrbm.energy import Array, Parameters
from mnrbm.engine.backends import Backend
from mnrbm.inputs.arguments import check_methods
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.markov_chains import BinaryUnits
from mnrbm.units.kinds import BERNOULLI, Units


class OwnUnits(Units):
    """Gives units that have only `mean`, `draw` and `energy` the defaults of all other methods."""

    def __init__(self, units: Any) -> None:
        check_methods("visible", units, "mean(h, theta)", "draw(mean, rng)", "energy(x, theta)")
        self.units, self.is_binary = units, isinstance(units, BinaryUnits)
        vars(self).update(mean=units.mean, draw=units.draw, energy=units.energy)

    def respond(self, u: Array) -> Array:
        """Their mean for this input, which reaches them through weights of 1."""
        zeros = np.zeros(u.shape[1], np.float32)
        ones = Parameters(np.eye(len(zeros), dtype=np.float32), zeros, zeros)
        return self.mean(u, ones).astype(u.dtype)

    def base_bias(self, mean: Array, n_rows: int) -> Array:
        return (BERNOULLI if self.is_binary else Units()).base_bias(mean, n_rows)


def own_units(setting: Any) -> Units | None:
    """The units that `visible` or `hidden` gives as an object. A name or a dict gives none."""
    if setting is None or isinstance(setting, str | Mapping):
        return None
    return setting if isinstance(setting, Units) else OwnUnits(setting)


def check_gradient(penalty: Any, p: Array = None, *, tol: float = 1e-5) -> float:
    """Compare `penalty.gradient(p)` with central differences of `penalty.value(p)`.

    Parameters
    ----------
    penalty : object
        Anything with the methods `value(p)` and `gradient(p)`.
    p : array of shape (n_rows, n_units), optional
        The probabilities to test at. By default three random rows of `penalty.n_units`
        units, or of 20 if the penalty has no such attribute.
    tol : float
        The largest error allowed, relative to the gradient's largest entry.

    Returns
    -------
    float
        The relative error. If it is above `tol`, a ValueError names the worst entry instead.
    """
    if p is None:
        p = np.random.default_rng(0).uniform(0.05, 0.95, (3, getattr(penalty, "n_units", 20)))
    p = np.array(p, dtype=float, ndmin=2)
    claimed = np.asarray(penalty.gradient(p.copy()))
    if claimed.shape != p.shape:
        raise ValueError(f"gradient(p) has shape {claimed.shape}, but p has shape {p.shape}.")
    measured = slopes(lambda varied: np.sum(penalty.value(varied)), p)
    errors = np.abs(claimed - measured) / max(np.abs(measured).max(), 1e-6)
    row, unit = np.unravel_index(errors.argmax(), p.shape)
    if not errors[row, unit] <= tol:
        raise ValueError(
            f"gradient(p) gives {claimed[row, unit]:.4g} at row {row}, unit {unit}, but the slope "
            f"of value(p) there is {measured[row, unit]:.4g}."
        )
    return float(errors[row, unit])


class HostPenalty:
    """Lets a penalty that is written for NumPy serve any backend, and checks what it returns."""

    def __init__(self, penalty: Any, backend: Backend) -> None:
        check_methods("penalty", penalty, "value(p)", "gradient(p)")
        self.penalty, self.backend = penalty, backend

    def gradient(self, p: Array) -> Array:
        # Copies both ways: training overwrites these arrays, and the penalty may keep them.
        gradient = np.array(self.penalty.gradient(np.array(self.backend.to_numpy(p))), order="F")
        if gradient.shape != tuple(p.shape) or not np.isfinite(gradient).all():
            raise ArgumentError(
                Argument("penalty"),
                f".gradient(p) must return finite numbers in p's shape, {tuple(p.shape)}. "
                "Try it with mnrbm.check_gradient.",
            )
        return self.backend.asarray(gradient)


class CheckedSampler:
    """Checks what a sampler returns, which the fused step would otherwise broadcast in silence."""

    def __init__(self, sampler: Any, hidden: Units) -> None:
        check_methods("sampler", sampler, "run(x, chains, theta, units, rng)")
        self.sampler, self.more = sampler, {} if hidden is BERNOULLI else {"hidden": hidden}

    def run(
        self, x: Array, chains: Any, theta: Parameters, units: Any, rng: np.random.Generator
    ) -> tuple[Array, Any]:
        units = units.units if isinstance(units, OwnUnits) else units
        result = self.sampler.run(x.copy(), chains, theta, units, rng, **self.more)
        shape = np.shape(result[0]) if isinstance(result, tuple) and len(result) == 2 else ()
        if shape[1:] != x.shape[1:] or not shape[0]:
            raise ArgumentError(
                Argument("sampler"),
                f".run must return a pair: the chains' ends, as rows of {x.shape[1]} values, and "
                "its own state.",
            )
        return np.asarray(result[0], dtype=x.dtype), result[1]
