"""Warn of a fit that went wrong: flat units, a missed target, a collapse."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mnrbm.backpropagation import Network, log_probabilities
from mnrbm.deep.few_labels import drift
from mnrbm.energy import Array
from mnrbm.engine.batches import LayerInput
from mnrbm.engine.gibbs import layer_output
from mnrbm.engine.randomness import random_stream
from mnrbm.fitting.finetuning import scores_of
from mnrbm.fitting.pretraining import PROBE_ROWS
from mnrbm.groups.steering import LEAST_STRENGTH
from mnrbm.inputs.arguments import of_rbm
from mnrbm.io.errors import Argument, ArgumentWarning
from mnrbm.sparsity import flat_units
from mnrbm.units.kinds import Units

FAINT_INPUT = 1.0  # the sum of its columns' variances; MNIST's is about 50
SATURATED = 0.01  # this near to 0 or 1
TOLERANCE, MOST_FLAT = 0.015, 0.1  # of a layer with a target
MOST_DEAD = 0.3  # of any other
COLLAPSED = 0.5  # of its expected proportion: a class that is given less has collapsed
SAMPLE_ROWS = 10_000  # on which class proportions are measured

Message = tuple[str | Argument, ...]


def warn_of_trouble(rbm: Any, hidden: Units, rows: LayerInput) -> None:
    """Warn if a layer has missed its target, or if too many of its units hardly respond."""
    backend, target = rows.backend, rbm.target_activation
    W, _, a = map(backend.asarray, rbm.parameters())
    x = backend.xp.nan_to_num(rows.probe(4 * PROBE_ROWS))
    x, p = map(backend.to_numpy, (x, layer_output(x, (W, a), backend, hidden)))
    message = _missed_target(p, target, rbm.penalty_strength_) if target else _dead_units(x, p)
    if message and rows.n_rows > 1:
        warnings.warn(ArgumentWarning(*message), stacklevel=3)


def _missed_target(p: Array, target: float, strength: float) -> Message:
    mean, flat = float(p.mean()), flat_units(p)
    asked = f"A layer of {p.shape[1]} units was steered to ", of_rbm("target_activation", target)
    if abs(mean - target) > TOLERANCE:
        fault = f", but ended at {mean:.3f}. "
        if mean < target and strength < 10 * LEAST_STRENGTH:
            return *asked, fault, "It is sparser than that with no penalty at all."
        return *asked, fault, "Try a higher ", of_rbm("n_iter"), " or another target."
    fault = f", but {flat:.0%} of them hardly respond to the input. "
    return (*asked, fault, "Try a higher target, or fewer units.") if flat >= MOST_FLAT else ()


def _dead_units(x: Array, p: Array) -> Message:
    share, is_faint = flat_units(p), x.var(axis=0).sum() < FAINT_INPUT
    # A layer can spare its quiet units while it has more live ones than inputs, and on faint
    # input even useful units are quiet.
    is_short = share > MOST_DEAD and (1 - share) * p.shape[1] < x.shape[1] and not is_faint
    if not is_short and flat_units(p, threshold=1e-3) <= 0.5:
        return ()
    symptom = f"{share:.0%} of the {p.shape[1]} units of a layer are flat: they hardly respond"
    cause: Message = ("Try ",)
    if is_faint:
        cause = ("That input itself varies little. Try fewer layers, or ",)
    elif np.median(np.minimum(p, 1 - p)) < SATURATED:
        cause = ("They are saturated: always off, or always on. Try ",)
    mends = (
        *("a lower ", of_rbm("penalty_strength"), " or ", of_rbm("learning_rate")),
        *(", a higher ", of_rbm("n_iter"), ", ", of_rbm("center", True)),
        *(", or a ", of_rbm("target_activation"), "."),
    )
    return f"{symptom} to the input. ", *cause, *mends


class ClassProportions(NamedTuple):
    """One fixed sample of all the rows, and the expected class proportions."""

    sample: LayerInput
    expected: Array

    @classmethod
    def of(cls, pool: LayerInput, expected: Array) -> "ClassProportions":
        sample: Any = pool.alike(pool.X[pool.shuffled(random_stream(0))[:SAMPLE_ROWS]])
        return cls(sample, expected)

    def shares(self, network: Network) -> Array:
        """The mean probability of each class."""
        return np.exp(log_probabilities(scores_of(network, self.sample).astype(float))).mean(axis=0)

    def ratios(self, shares: Array) -> Array:
        """Each class's proportion over its expected one, which is none for a class of weight 0."""
        return np.divide(shares, self.expected, np.ones_like(shares), where=self.expected > 0)

    def record(self, network: Network) -> dict[str, float]:
        """The figures for `history_`."""
        shares = self.shares(network)
        least = float(self.ratios(shares).min())
        return {"drift": drift(shares, self.expected), "least_share": least}

    def warn_if_collapsed(
        self, network: Network, classes: Array, mends: Sequence[str | Argument]
    ) -> None:
        """Warn if a class has lost most of its rows."""
        shares = self.shares(network)
        loser = int(self.ratios(shares).argmin())
        if shares[loser] < COLLAPSED * self.expected[loser]:
            warnings.warn(
                ArgumentWarning(
                    f"The class {classes.tolist()[loser]!r} has {self.expected[loser]:.1%} of the "
                    f"labels, but is given only {shares[loser]:.1%} of all the rows. Unless it "
                    "really is that rare among them, the fit has collapsed. Try ",
                    *mends,
                    ".",
                ),
                stacklevel=2,
            )
