"""An RBM's random start, its epoch, and what is measured after it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logit

from mnrbm.energy import Array
from mnrbm.engine.backends import Backend
from mnrbm.engine.batches import LayerInput
from mnrbm.engine.epoch import fast_epoch, plain_epoch
from mnrbm.engine.gibbs import layer_output
from mnrbm.engine.randomness import random_stream
from mnrbm.engine.sparse import for_gibbs_steps
from mnrbm.engine.threads import one_numpy_thread
from mnrbm.fitting.loop import Record
from mnrbm.fitting.parts import CheckedSampler
from mnrbm.fitting.scores import sampled_scores
from mnrbm.generating.jumps import JumpingChains
from mnrbm.inputs.arguments import of_rbm
from mnrbm.io.errors import ArgumentError
from mnrbm.momentum import at_rest
from mnrbm.training import Settings, State, initial_state
from mnrbm.units.kinds import BERNOULLI, Units
from mnrbm.units.machine import Machine

PROBE_ROWS = 256  # an epoch is measured on this many training rows, so that it costs little
WEIGHT_LIMIT = 1e3  # a healthy weight stays below about 10
# The fraction of the learning rate that is left, by the fraction of the epochs that are done.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1,
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}


def random_start(
    settings: dict[str, Any], units: Units, hidden: Units, mean: Array, base_bias: Array, seed: int
) -> State:
    """Small random weights, with each visible unit at its base rate, for input of this mean."""
    n_hidden, scale = settings["n_components"], float(settings["start_scale"])
    target = settings["target_activation"]
    offset = units.offset(mean).astype(np.float32) if settings["center"] else None
    bias = np.zeros_like(base_bias) if settings["visible_bias_init"] == "zero" else base_bias.copy()
    start = initial_state(bias, n_hidden, scale, offset, random_stream(seed))
    if target:
        start.theta.hidden_bias[:] += logit(target)
    if settings["learns_variances"]:  # allow for the mean that the hidden units will have
        activation = target or hidden.respond(np.zeros((1, n_hidden))).mean()
        start.theta.visible_bias[:] -= float(activation) * start.theta.weights.sum(axis=1)
        # With a larger variance, random weights this strong would drive the chains apart.
        variance = np.full(len(units.variance), 2 / max(2, n_hidden * scale**2), np.float32)
        start.units = units.with_variance(variance)
    return start


def chains_at_the_data(machine: Machine, rows: LayerInput, n_chains: int, seed: int) -> Any:
    """The optimiser's state for a fit that had ended. From all units off, chains would mislead."""
    x = np.nan_to_num(rows.backend.to_numpy(rows.probe(n_chains)))
    p = machine.up(x[np.arange(n_chains) % len(x)])
    return at_rest(machine.theta), None, machine.hidden.draw(p, random_stream(seed))


def step_settings(settings: dict[str, Any], penalty: Any, hidden: Units) -> Settings:
    """What one step needs of an RBM's resolved settings."""
    shared = {name: settings[name] for name in Settings.__dataclass_fields__.keys() & settings}
    if settings["jumps"]:
        shared["sampler"] = JumpingChains(settings["batch_size"], settings["n_gibbs_steps"])
    elif settings["sampler"] is not None:
        shared["sampler"] = CheckedSampler(settings["sampler"], hidden)
    return Settings(**shared | {"penalty": penalty})


def epoch_backend(machine: Machine, rows: LayerInput, settings: Settings, engine: str) -> Any:
    """A context for an epoch, and for its measures too: a BLAS that they woke would spin on.

    The number of epochs has no say, or a fit that is extended would differ from a longer one.
    """
    work = rows.n_seen * machine.theta.weights.size * (3 + 2 * settings.n_gibbs_steps) / 5
    return for_gibbs_steps(rows.backend, 0 if engine == "plain" else work)


def train_epoch(
    state: State,
    rows: LayerInput,
    settings: Settings,
    hidden: Units,
    seed: int,
    engine: str,
    backend: Backend,
) -> State:
    """The state after one more pass over the rows. The given state is left as it was.

    The random numbers depend on the seed and the epoch's number alone, so a fit that is stopped
    and resumed ends where an unbroken one does.
    """
    rng = random_stream(seed, state.epoch)
    batches = (x for _, x in rows.batches(rows.shuffled(rng), settings.batch_size))
    with np.errstate(all="ignore"):  # a diverging run is reported once, below
        if engine == "plain":
            new = plain_epoch(batches, state, settings, rng, backend)
        else:
            new = fast_epoch(batches, state, settings, rng, backend, hidden)
    if not -WEIGHT_LIMIT < new.theta.weights.min() <= new.theta.weights.max() < WEIGHT_LIMIT:
        raise ArgumentError(
            f"Training diverged in epoch {new.epoch}, at a learning rate of "
            f"{settings.learning_rate:g}. Lower ",
            *(of_rbm("learning_rate"), ", or else ", of_rbm("penalty_strength"), "."),
        )
    return new


def epoch_record(
    machine: Machine, rows: LayerInput, validation: LayerInput | None, backend: Backend
) -> Record:
    """An epoch's figures for `history_`."""
    names = "reconstruction_error", "mean_activation"
    record = dict(zip(names, _measure(rows.probe(PROBE_ROWS), machine, backend), strict=True))
    if validation is None:
        return record
    parts = (validation[chunk] for chunk in validation.chunks())
    sums = np.sum([len(x) * np.array(_measure(x, machine, backend)) for x in parts], axis=0)
    held_out = dict(zip(names, (sums / validation.n_rows).tolist(), strict=True))
    held_out |= sampled_scores(rows.backend.to_numpy(validation.probe(4 * PROBE_ROWS)), machine)
    return record | {f"validation_{name}": figure for name, figure in held_out.items()}


def _measure(x: Array, machine: Machine, backend: Backend) -> tuple[float, float]:
    """The mean squared error of a pass up and down, and the mean activation."""
    W, b, a = map(backend.asarray, machine.theta)
    p = layer_output(backend.xp.nan_to_num(x), (W, a), backend, machine.hidden)
    if machine.visible is BERNOULLI:  # on the backend, which leaves NumPy's own BLAS asleep
        rebuilt = layer_output(p, (W.T, b), backend)
    else:
        with one_numpy_thread():
            rebuilt = backend.asarray(machine.given(backend.to_numpy(x)).down(backend.to_numpy(p)))
    error = rebuilt - x
    return float(backend.xp.nanmean(error * error)), float(p.mean())
