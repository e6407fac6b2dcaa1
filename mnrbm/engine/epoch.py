"""An epoch on either engine: a function from one NumPy state to the next."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from mnrbm.energy import Array, Parameters
from mnrbm.engine.backends import Backend
from mnrbm.engine.randomness import FastCoins
from mnrbm.engine.step import Workspace, step, step_from_ends
from mnrbm.engine.threads import one_numpy_thread
from mnrbm.markov_chains import BinaryUnits
from mnrbm.momentum import at_rest
from mnrbm.training import Settings, State, run_epoch, sampler_of
from mnrbm.units.categorical import TableUnits
from mnrbm.units.counts import CountUnits
from mnrbm.units.kinds import BERNOULLI, Units
from mnrbm.units.machine import Machine
from mnrbm.units.missing import draw_missing


def runs_chains(settings: Settings, state: State, hidden: Units = BERNOULLI) -> bool:
    """Whether the fast engine runs the chains itself, and does not call a sampler for them.

    The paper's samplers serve a user's own visible units, but only under binary hidden ones.
    """
    are_ours = state.units is None or isinstance(state.units, TableUnits | CountUnits)
    return settings.sampler is None and (are_ours or hidden is not BERNOULLI)


def recentre(theta: Parameters, offset: Array, sign: int) -> Parameters:
    """The same RBM, with the hidden biases for centred input (+1) or back for plain input (-1)."""
    if offset is None:
        return theta
    shift = np.einsum("i,ij->j", offset, theta.weights)  # not `@`, which wakes NumPy's BLAS
    return theta._replace(hidden_bias=theta.hidden_bias + sign * shift)


def convert(state: State, move: Callable[[Array], Array]) -> State:
    """A state with `move` applied to each array."""
    moved: dict[str, Any] = {}
    for name, value in vars(state).items():
        if isinstance(value, Parameters):
            moved[name] = Parameters(*map(move, value))
        elif hasattr(value, "shape"):
            moved[name] = move(value)
    return replace(state, **moved)


def working_copy(state: State, settings: Settings, backend: Backend) -> State:
    """A copy on the backend, centred, with the parts that these settings need."""
    state = replace(state, theta=recentre(state.theta, state.offset, +1))
    if settings.penalty_step == "alternating" and state.penalty_velocity is None:
        state.penalty_velocity = at_rest(state.theta)
    if not settings.persistent:
        state.chains = None
    elif state.chains is None:
        state.chains = np.zeros((settings.batch_size, len(state.theta.hidden_bias)))

    def by_column(array: Array) -> Array:
        copy = backend.copy_of(array.T)
        return copy.T if copy.ndim == 2 else copy

    return convert(state, by_column)


def fast_epoch(
    batches: Iterable[Array],
    state: State,
    settings: Settings,
    rng: np.random.Generator,
    backend: Backend,
    hidden: Units = BERNOULLI,
) -> State:
    """What `run_epoch` gives, by fused steps on batches that are on the backend."""
    is_fused = runs_chains(settings, state, hidden)
    live = working_copy(state if is_fused else replace(state, chains=None), settings, backend)
    # Only the latest is kept, since an earlier one's rounded weights would be out of date.
    workspace = lru_cache(1)(
        partial(Workspace, theta=live.theta, backend=backend, hidden_units=hidden)
    )
    # A sampler's state may be anything, so it stays on the host, as the sampler left it.
    sampler, chains = sampler_of(settings), copy.deepcopy(state.chains)
    coins: Any = FastCoins(rng, "F") if is_fused else rng

    def on_host() -> Parameters:
        """A copy: the step overwrites these arrays, and a sampler may keep or change them."""
        theta = Parameters(*(np.array(backend.to_numpy(part)) for part in live.theta))
        return recentre(theta, None if live.offset is None else backend.to_numpy(live.offset), -1)

    with one_numpy_thread():
        for x in batches:
            units = live.units or settings.units
            if live.units and backend.xp.isnan(x).any():
                machine = Machine(on_host(), units, hidden)
                x = backend.asarray(draw_missing(backend.to_numpy(x), machine, coins))
            if is_fused:
                n_chains = len(live.chains) if settings.persistent else len(x)
                step(x, live, workspace(len(x), n_chains), settings, rng, backend)
            else:
                rows = np.array(backend.to_numpy(x))
                units = live.units.given(rows) if live.units else units
                x_tilde, chains = sampler.run(rows, chains, on_host(), units, rng)
                step_from_ends(x, backend.asarray(x_tilde), live, workspace, settings, backend)
    new = convert(live, backend.to_numpy)
    return replace(
        new,
        theta=recentre(new.theta, new.offset, -1),
        chains=new.chains if is_fused else chains,
        epoch=state.epoch + 1,
    )


class _UnitsWithFastCoins(BinaryUnits):
    def draw(self, mean: Array, rng: Any) -> Array:
        by_row: Any = FastCoins(rng.rng, "C")  # the fast engine stores visible arrays by row
        return super().draw(mean, by_row)


def plain_epoch(
    batches: Iterable[Array], state: State, settings: Settings, rng: Any, backend: Backend
) -> State:
    """The book's `run_epoch`, in float64, with the random numbers that `fast_epoch` would use."""
    if runs_chains(settings, state):
        settings, rng = replace(settings, units=_UnitsWithFastCoins()), FastCoins(rng, "F")
    exact = convert(replace(state, chains=None), lambda array: array.astype(float))
    exact.chains = copy.deepcopy(state.chains)
    new = run_epoch((x.astype(float) for x in batches), exact, settings, rng)
    stored = convert(
        replace(new, chains=None), lambda array: np.array(array, backend.dtype, order="F")
    )
    return replace(stored, chains=new.chains)
