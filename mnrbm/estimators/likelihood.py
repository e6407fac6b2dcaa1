"""The partition function of a fitted RBM, and the likelihood of rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from mnrbm.deep.belief_net import directed_terms
from mnrbm.deep.wake_sleep import Directed
from mnrbm.energy import Array
from mnrbm.engine import chains
from mnrbm.engine.batches import chunks, dense
from mnrbm.fitting.hardware import chain_backend
from mnrbm.fitting.scores import by_column, counts_words, thresholded
from mnrbm.generating.bounds import log_partitions_by_annealing, machine_of_missing
from mnrbm.generating.likelihood import (
    Estimate,
    ais_log_weights,
    exact_log_partition,
    mean_of_weights,
    n_listed,
)
from mnrbm.inputs.arguments import check_choice, check_number
from mnrbm.inputs.counts import CountEncoder
from mnrbm.inputs.missing import with_unseen
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.units.counts import log_partitions
from mnrbm.units.kinds import BERNOULLI
from mnrbm.units.machine import Machine
from mnrbm.units.missing import draw_missing

EXACT_BY_DEFAULT, EXACT_AT_MOST = 20, 30  # units in the smaller binary layer
WITH_LIKELIHOOD = "log_likelihood takes a MixedNormRBM, a DBN, a DBM or a GenerativeClassifier."
HOLE_CHAINS, MISSING_STEPS = 16, 50  # for a row's missing cells, which the others pin down


class Likelihood(NamedTuple):
    """A mean log-likelihood, its standard error, and an estimate that errs on the low side."""

    value: float
    stderr: float
    lower: float


def log_partition(
    rbm: Any,
    method: str = "auto",
    *,
    n_chains: int = 100,
    n_steps: int = 10_000,
    random_state: Any = None,
) -> Estimate:
    """log Z of a fitted RBM, in nats. A row's log-likelihood is -F(x) - log Z.

    Parameters
    ----------
    rbm : MixedNormRBM
        A fitted machine with the library's own units. For Gaussian columns Z is an integral over
        their own units of measurement.
    method : {"auto", "exact", "ais"}
        Enumeration, or annealed importance sampling, which tends to fall short of log Z and so
        to flatter the model. "auto" enumerates if a binary layer has at most 20 units.
    n_chains, n_steps : int
        How many annealing runs, and how many steps each.
    random_state : int, optional
        The seed of the chains.

    Returns
    -------
    Estimate
        With `.value` and `.stderr`.
    """
    if not hasattr(rbm, "free_energy"):
        raise TypeError("log_partition takes one MixedNormRBM, such as a DBN's rbms_[0].")
    annealing = Annealing(method, n_chains, n_steps, np.random.default_rng(random_state), rbm)
    value, stderr = annealing.log_partition(rbm._machine())
    return Estimate(value + rbm.encoder_.log_scale(), stderr)


def log_likelihood(
    rbm: Any,
    X: Any,
    method: str = "auto",
    *,
    n_chains: int = 100,
    n_steps: int = 10_000,
    random_state: Any = None,
) -> Likelihood:
    """The mean log-likelihood of some rows, in nats a row, from both sides.

    Parameters
    ----------
    rbm : MixedNormRBM, DBN, DBM or GenerativeClassifier
        A fitted model with the library's own units. For one with several hidden layers, the
        figures are those of a variational lower bound, and no cell may be missing.
    X : array or data frame of shape (n_rows, n_features)
        For binary units they are thresholded at the middle of their range. For numeric columns
        the result is a density, in their own units. Missing cells are summed over. For counts it
        is the probability of a document's counts given its length.
    method : {"auto", "exact", "ais"}
        As for `log_partition`.
    n_chains, n_steps : int
        How many annealing runs in each direction, and how many steps each.
    random_state : int, optional
        The seed of the chains.

    Returns
    -------
    Likelihood
        `.value` is exact, or else by AIS and so optimistic. `.stderr` covers both the choice of
        rows and AIS. `.lower` is the same as `.value` if that is exact, and otherwise by reverse
        AIS from `n_chains` of the rows, which is pessimistic.
    """
    if not hasattr(rbm, "_likelihood"):
        raise TypeError(WITH_LIKELIHOOD)
    rng, top = np.random.default_rng(random_state), rbm._layers()[-1:]
    return rbm._likelihood(X, Annealing(method, n_chains, n_steps, rng, *top))


class Annealing(NamedTuple):
    """How log Z is to be found. The chains run on the hardware of the estimator `rbm`."""

    method: str
    n_chains: int
    n_steps: int
    rng: np.random.Generator
    rbm: Any = None

    def lists(self, machine: Machine) -> bool:
        """Whether it asks to list the states of this machine. It refuses bad arguments."""
        check_choice("method", self.method, ("auto", "exact", "ais"))
        check_number("n_chains", self.n_chains, 2, whole=True)
        check_number("n_steps", self.n_steps, 1, whole=True)
        n_units = min(n_listed(machine), n_listed(machine.turned()))
        if self.method == "exact" and n_units > EXACT_AT_MOST:
            fault = f"2^{n_units} states are too many" if n_units < np.inf else "No layer is binary"
            raise ArgumentError(f"{fault} to list. Use ", Argument("method", "ais"), ".")
        return self.method == "exact" or (self.method == "auto" and n_units <= EXACT_BY_DEFAULT)

    def log_partition(self, machine: Machine) -> Estimate:
        if self.lists(simplest := _simplest(machine)):
            return Estimate(exact_log_partition(simplest), 0.0)
        start = np.zeros((self.n_chains, len(machine.base_bias)), np.float32)
        return mean_of_weights(self.from_states(start, False, machine))

    def from_states(self, x: Array, downwards: bool, machine: Machine) -> Array:
        """The estimate of log Z that a chain from each row of `x` gives."""
        task, simplest = (x, downwards, self.n_steps), _simplest(machine)
        if backend := chain_backend(self.rbm, machine):
            anneal = partial(chains.anneal, backend=backend)
            return log_partitions_by_annealing(*task, machine, self.rng, anneal)
        if simplest.visible is simplest.hidden is BERNOULLI and not downwards:
            return ais_log_weights(machine.theta, machine.base_bias, len(x), self.n_steps, self.rng)
        return log_partitions_by_annealing(*task, simplest, self.rng)

    def from_both_sides(self, scores: Array, total: Estimate, machine: Machine, x: Array) -> Any:
        """The mean score less log Z, and less its estimate by reverse AIS from the states `x`."""
        highest, mean = total.value, scores.mean()
        if total.stderr:
            rows = x[np.resize(self.rng.permutation(len(x)), self.n_chains)]
            start = draw_missing(rows, by_column(machine), self.rng).astype(np.float32)
            highest = self.from_states(start, True, machine).mean()
        stderr = np.hypot(scores.std() / max(1, len(x) - 1) ** 0.5, total.stderr)
        return Likelihood(*map(float, (mean - total.value, stderr, mean - highest)))


def _simplest(machine: Machine) -> Machine:
    """The machine by column, or with plain binary units if that is all that its columns are."""
    table = by_column(machine)
    return table._replace(visible=BERNOULLI) if set(table.visible.kinds) == {"binary"} else table


def likelihood_of(rbm: Any, X: Any, annealing: Annealing) -> Likelihood:
    """An RBM's answer to `log_likelihood`."""
    if counts_words(machine := rbm._machine()):
        return _of_documents(rbm, X, annealing)
    x, recoding = _scored_states(rbm, X)
    total = annealing.log_partition(machine)
    scores = _log_weights(x, by_column(machine), not total.stderr, annealing.rng) - recoding
    return annealing.from_both_sides(scores, total, machine, x)


def _of_documents(rbm: Any, X: Any, annealing: Annealing) -> Likelihood:
    """The likelihood of documents, given their lengths.

    AIS runs one chain each way for `n_chains` of them, from the shortest to the longest. In between
    log Z is interpolated, since it is nearly linear in the length.
    """
    machine, X, (_, n_chains, n_steps, rng, _) = rbm._machine(), rbm._checked(X), annealing
    scores = -CountEncoder.as_written(X).each(machine.free_energy, len(machine.theta.hidden_bias))
    lengths = np.rint(np.ravel(X.sum(axis=1)))
    if annealing.lists(machine):
        known = np.unique(lengths)
        estimates = [log_partitions(machine.theta, known)] * 2
    else:
        spaced = np.argsort(lengths)[np.linspace(0, len(lengths) - 1, n_chains).astype(int)]
        known, first = np.unique(lengths[spaced], return_index=True)
        x = np.rint(dense(X[spaced[first]])).astype(np.float32)
        task = n_steps, machine.given(x), rng
        estimates = [log_partitions_by_annealing(x, down, *task) for down in (False, True)]
    upper, lower = (scores - np.interp(lengths, known, log_z) for log_z in estimates)
    stderr = upper.std() / max(1, len(upper) - 1) ** 0.5
    return Likelihood(*map(float, (upper.mean(), stderr, lower.mean())))


def _scored_states(model: Any, X: Any) -> tuple[Array, Array]:
    """The states of some rows, and how much less likely each row is than its states."""
    X, encoder, first = model._checked(X), model.encoder_, model._layers()[0]._machine()
    by_column(first)  # which refuses units that have no likelihood
    x = thresholded(encoder.encode(X).states(float), first)
    return x, encoder.surprises(X).sum(axis=1) + encoder.log_stretches(x).sum(axis=1)


def _log_weights(x: Array, table: Machine, is_listed: bool, rng: np.random.Generator) -> Array:
    """-F of each row, summed over its missing cells."""
    scores = -table.free_energy(np.nan_to_num(x))
    patterns, places = np.unique(np.isnan(x), axis=0, return_inverse=True)
    for place in np.flatnonzero(patterns.any(axis=1)):
        rows = places.ravel() == place
        smaller, constants = machine_of_missing(x[rows], table)
        (_, b, a), smaller = smaller.theta, _simplest(smaller) if is_listed else smaller
        if is_listed:
            sums = [exact_log_partition(_with_hidden_bias(smaller, row)) for row in a]
        else:
            each = _with_hidden_bias(smaller, np.repeat(a, HOLE_CHAINS, axis=0))
            start = np.zeros((HOLE_CHAINS * len(a), len(b)))
            found = log_partitions_by_annealing(start, False, MISSING_STEPS, each, rng)
            sums = logsumexp(found.reshape(len(a), -1), axis=1) - np.log(HOLE_CHAINS)
        scores[rows] = constants + sums
    return scores


def _with_hidden_bias(machine: Machine, bias: Array) -> Machine:
    return machine._replace(theta=machine.theta._replace(hidden_bias=bias))


def bound_of(
    model: Any,
    X: Any,
    terms: Callable[[Array], tuple[Array, Array]],
    machine: Machine,
    annealing: Annealing,
) -> Likelihood:
    """A deep model's answer to `log_likelihood`, where `machine` is the RBM that has its Z.

    From visible states, `terms` gives each row's bound plus log Z, and states of that machine.
    """
    x, recoding = _scored_states(model, X)
    if np.isnan(x).any():
        raise ValueError("A deep model's bound needs whole rows. Leave out those that lack a cell.")
    total = annealing.log_partition(machine)
    parts = [terms(x[chunk]) for chunk in chunks(len(x), max(machine.theta.weights.shape))]
    scores, states = map(np.concatenate, zip(*parts, strict=True))
    return annealing.from_both_sides(scores - recoding, total, machine, states)


def belief_bound(
    model: Any, X: Any, layers: Sequence[Directed], top: Machine, annealing: Annealing
) -> Likelihood:
    """The bound of directed layers under an RBM, whose visible units may end in a label."""
    table, first = by_column(top), by_column(model._layers()[0]._machine())
    lower = [first.visible, *[BERNOULLI] * len(layers)][: len(layers)]
    halves = [layer.recognition for layer in layers], [layer.generative for layer in layers]

    def terms(x: Array) -> tuple[Array, Array]:
        total, h = directed_terms(x, *halves, lower, annealing.rng)
        n_labels = len(top.base_bias) - h.shape[1]
        labels: Any = np.eye(n_labels) if n_labels else [[]]
        energies = [table.free_energy(np.hstack([h, np.tile(y, (len(h), 1))])) for y in labels]
        return total + logsumexp(np.negative(energies), axis=0), with_unseen(h, top)

    return bound_of(model, X, terms, top, annealing)
