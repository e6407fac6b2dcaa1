# Exported from book/generating/jumps.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: fb39053114
"""Jumping between modes."""

import numpy as np

from mnrbm.contrastive_divergence import PersistentChains
from mnrbm.energy import Array, Parameters, free_energy, hidden_probabilities, sigmoid, softplus
from mnrbm.markov_chains import BinaryUnits, bernoulli
from mnrbm.registry import register


def log_proposal(x: Array, inputs: Array) -> Array:
    """log q for each row of `x`, given the visible `inputs` that each row of the batch leads to."""
    terms = x @ inputs.T - softplus(inputs).sum(axis=1)
    top = terms.max(axis=1)  # taken out, so that the exponentials cannot all vanish
    return top + np.log(np.exp(terms - top[:, None]).mean(axis=1))


def jump(x: Array, batch: Array, theta: Parameters, rng: np.random.Generator) -> Array:
    """Offer each chain in `x` a state near a row of the `batch`. Returns where they then are."""
    inputs = hidden_probabilities(batch, theta) @ theta.weights.T + theta.visible_bias
    offered = bernoulli(sigmoid(inputs[rng.integers(len(batch), size=len(x))]), rng)
    here, there = (-free_energy(rows, theta) - log_proposal(rows, inputs) for rows in (x, offered))
    accepted = rng.random(len(x)) < np.exp(np.minimum(there - here, 0))
    return np.where(accepted[:, None], offered, x)


@register
class JumpingChains(PersistentChains):
    """Persistent chains of binary units, which are offered one jump for each batch."""

    def run(
        self,
        x: Array,
        chains: Array,
        theta: Parameters,
        units: BinaryUnits,
        rng: np.random.Generator,
    ) -> tuple[Array, Array]:
        """The ends of the chains, and their hidden states for the next batch."""
        if chains is None:
            chains = np.zeros((self.n_chains, len(theta.hidden_bias)), dtype=x.dtype)
        x_tilde = jump(super().run(x, chains, theta, units, rng)[0], x, theta, rng)
        return x_tilde, bernoulli(hidden_probabilities(x_tilde, theta), rng)
