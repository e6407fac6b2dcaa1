"""Algorithm 1 as four products, in place. The book's appendix on the fused step derives it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mnrbm.energy import Array, Parameters
from mnrbm.engine.backends import Backend
from mnrbm.engine.gibbs import Chains, respond
from mnrbm.engine.steering import FastSteered
from mnrbm.mixed_norm import RULES
from mnrbm.training import Settings, State
from mnrbm.units.kinds import BERNOULLI, Units


class Workspace:
    """The arrays that a step writes into, allocated once for each size of batch."""

    def __init__(
        self,
        n_rows: int,
        n_chains: int,
        theta: Parameters,
        backend: Backend,
        hidden_units: Units = BERNOULLI,
    ) -> None:
        self.hidden_units = hidden_units
        n_visible, n_hidden = theta.weights.shape
        self.weights = backend.rounded(theta.weights)  # as the products read them
        self.visible = backend.empty(n_rows + n_chains, n_visible)  # x over x̃
        self.x, self.x_tilde = self.visible[:n_rows], self.visible[n_rows:]
        self.visible_means = backend.empty(n_chains, n_visible)
        # Hidden arrays are stored unit by unit, so a group's sum adds whole runs of memory.
        self.hidden = backend.empty(n_hidden, n_rows + n_chains).T  # penalised p over -p̃
        self.p = backend.empty(n_hidden, n_rows).T
        self.p_tilde = backend.empty(n_hidden, n_chains).T
        self.h = backend.empty(n_hidden, n_chains).T
        ones, signs = [1.0] * (n_rows + n_chains), [1.0] * n_rows + [-n_rows / n_chains] * n_chains
        self.ones, self.signs = backend.asarray([ones]), backend.asarray([signs])


def penalty_shift(p: Array, settings: Settings, slope: Array = None) -> Array:
    """What the penalty adds to p, as a new array. Units that are not binary give their `slope`."""
    sign, power = RULES[settings.penalty_rule]
    shift = settings.penalty.gradient(p) if power == 2 else settings.penalty.inverse_norms(p)
    for factor in (p, 1 - p) if slope is None else [slope]:
        shift *= factor
    shift *= sign * settings.penalty_strength
    return shift


def batch_shift(state: State, work: Workspace, settings: Settings, backend: Backend) -> Array:
    """The same, for the batch in the workspace."""
    if work.hidden_units is BERNOULLI:
        return penalty_shift(work.p, settings)
    z = backend.to_numpy(backend.matmul(work.x, work.weights) + state.theta.hidden_bias)
    return penalty_shift(work.p, settings, backend.asarray(work.hidden_units.slope(z)))


def positive_phase(state: State, work: Workspace, settings: Settings, backend: Backend) -> None:
    """Write p, with the shift of a joint step, into the upper half of the hidden stack."""
    p, penalty = work.p, settings.penalty
    if not settings.penalty_strength or settings.penalty_step != "joint":
        work.hidden[: len(p)] = p
    elif settings.penalty_rule != "gradient" or work.hidden_units is not BERNOULLI:
        backend.xp.add(p, batch_shift(state, work, settings, backend), out=work.hidden[: len(p)])
    elif isinstance(penalty, FastSteered):
        gain, shift = penalty.terms(p)
        backend.penalise(p, penalty.penalty, -gain, -shift, work.hidden)
    else:
        backend.penalise(p, penalty, -settings.penalty_strength, 0, work.hidden)


def phases(
    state: State, work: Workspace, units: Units, rng: Any, backend: Backend
) -> tuple[Chains, Chains]:
    """The batch and the ends of its chains, each with the arrays that its steps write into."""
    layers = (work.weights, state.theta.hidden_bias), (work.weights.T, state.theta.visible_bias)
    shared = *layers, rng, backend, units, work.hidden_units, state.offset
    h = work.h if state.chains is None else state.chains
    return (
        Chains(work.x, None, work.h, work.p, *shared),
        Chains(work.x_tilde, work.visible_means, h, work.p_tilde, *shared),
    )


def weighted(x: Array, state: State) -> Array:
    """Visible states times their step sizes, which so pass into any update that they make."""
    return x if state.step_sizes is None else x * state.step_sizes


def cd_step(state: State, work: Workspace, settings: Settings, backend: Backend) -> None:
    """Eq. 9–11, or Eq. 16–17 if the step is joint, with momentum and weight decay."""
    n_rows, (W, b, a), (v_W, v_b, v_a) = len(work.x), state.theta, state.velocity
    positive_phase(state, work, settings, backend)
    backend.put_below(work.p_tilde, -n_rows / len(work.h), work.hidden)

    rate, momentum = settings.learning_rate / n_rows, settings.momentum
    visible, bias_rate = weighted(work.visible, state), rate * settings.learns_hidden_bias
    backend.product(work.signs, visible, v_b[None], scale=rate, keep=momentum)
    backend.product(work.ones, work.hidden, v_a[None], scale=bias_rate, keep=momentum)
    decay = settings.learning_rate * settings.weight_decay
    backend.accelerate(W, v_W, work.weights, (visible.T, work.hidden), rate, momentum, decay)
    b += v_b
    a += v_a


def penalty_only_step(state: State, work: Workspace, settings: Settings, backend: Backend) -> None:
    """Step 2 of Algorithm 1: the penalty alone, at the parameters that CD has just left."""
    assert state.penalty_velocity is not None
    n_rows, (W, _, a), (v_W, _, v_a) = len(work.x), state.theta, state.penalty_velocity
    respond(work.x, (work.weights, a), work.hidden_units, backend, work.p)
    shift = batch_shift(state, work, settings, backend)
    rate, momentum = settings.learning_rate / n_rows, settings.momentum
    visible, bias_rate = weighted(work.x, state), rate * settings.learns_hidden_bias
    backend.product(work.ones[:, :n_rows], shift, v_a[None], scale=bias_rate, keep=momentum)
    backend.accelerate(W, v_W, work.weights, (visible.T, shift), rate, momentum, 0)
    a += v_a


def learn(state: State, work: Workspace, settings: Settings, backend: Backend) -> None:
    """Move the parameters, once the workspace holds both phases."""
    cd_step(state, work, settings, backend)
    if settings.penalty_strength and settings.penalty_step == "alternating":
        penalty_only_step(state, work, settings, backend)
    if state.units:  # centring leaves the columns that learn a variance as they were
        x, x_tilde = map(backend.to_numpy, (work.x, work.x_tilde))
        state.units = state.units.adapted(x, x_tilde, settings.learning_rate)


def step(
    x: Array,
    state: State,
    work: Workspace,
    settings: Settings,
    rng: np.random.Generator,
    backend: Backend,
) -> None:
    """Learn from one batch, in place, with the chains that the settings describe."""
    work.x[:] = x
    units = state.units.given(backend.to_numpy(x)) if state.units else BERNOULLI
    batch, chains = phases(state, work, units, rng, backend)
    batch.up(draws=not settings.persistent)
    for n_left in reversed(range(settings.n_gibbs_steps)):
        chains.down(draws=settings.sample_visible)
        chains.up(draws=settings.persistent or n_left > 0)
    learn(state, work, settings, backend)


def step_from_ends(
    x: Array,
    x_tilde: Array,
    state: State,
    workspace: Callable[[int, int], Workspace],
    settings: Settings,
    backend: Backend,
) -> None:
    """Learn from one batch, in place, given the ends of chains that a sampler has run."""
    work = workspace(len(x), len(x_tilde))
    work.x[:], work.x_tilde[:] = x, x_tilde
    for phase in phases(state, work, BERNOULLI, None, backend):
        phase.up(draws=False)
    learn(state, work, settings, backend)
