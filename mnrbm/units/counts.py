# Exported from book/units/counts.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: f481aab13e
"""Word counts."""

from typing import Self

import numpy as np
from scipy.special import gammaln, log_softmax, logsumexp

from mnrbm.energy import Array, Parameters
from mnrbm.registry import register
from mnrbm.units.kinds import Units
from mnrbm.units.machine import Machine, state_blocks


@register
class CountUnits(Units):
    """The word counts of documents of these `lengths`: one for each row, or one for all."""

    def __init__(self, lengths: Array) -> None:
        self.lengths = lengths

    def given(self, x: Array) -> Self:
        return type(self)(np.rint(x.sum(axis=1)))

    def own_energy(self, x: Array) -> Array:
        return gammaln(x + 1).sum(axis=-1) - gammaln(x.sum(axis=-1) + 1)

    def log_sum(self, u: Array) -> Array:
        return self.lengths * logsumexp(u, axis=1)

    def respond(self, u: Array) -> Array:
        mean = np.exp(u - u.max(axis=1, keepdims=True))  # which cannot overflow
        mean *= (np.resize(self.lengths, len(u)) / mean.sum(axis=1)).astype(u.dtype)[:, None]
        return mean

    def draw(self, mean: Array, rng: np.random.Generator) -> Array:
        counts = np.zeros_like(mean)
        for row, ends in zip(counts, np.cumsum(mean, axis=1, dtype=float), strict=True):
            words = np.searchsorted(ends, rng.uniform(0, ends[-1], round(ends[-1])))
            np.add.at(row, words, np.float32(1))
        return counts

    def base_bias(self, mean: Array, n_rows: int) -> Array:
        smoothed = mean + 1 / n_rows
        return np.log(smoothed / smoothed.sum()).astype(np.float32)


def log_partitions(theta: Parameters, lengths: Array) -> Array:
    """log Z for documents of each of these lengths, by listing the states of the hidden layer."""
    W, b, a = (part.astype(float) for part in theta)
    total = np.full(len(lengths), -np.inf)
    for h in state_blocks(len(a)):
        terms = h @ a + np.outer(lengths, logsumexp(h @ W.T + b, axis=1))
        total = np.logaddexp(total, logsumexp(terms, axis=1))
    return total


def word_step_sizes(mean_square: Array) -> Array:
    """The factor on each word's learning rate, from the mean of its squared count."""
    return (1 / np.sqrt(mean_square + 0.001)).astype(np.float32)


def halves(x: Array) -> tuple[Array, Array]:
    """Deal each document's words into two halves by coin tosses, which its own words seed."""
    first = np.zeros_like(x)
    for half, row in zip(first, x, strict=True):
        words = np.flatnonzero(row)
        half[words] = np.random.default_rng(words).binomial(np.rint(row[words]).astype(int), 0.5)
    return first, x - first


def completion_scores(x: Array, machine: Machine) -> Array:
    """For each document, the log-probability of each half's words given the other half."""
    (first, second), (W, b, _) = halves(x), machine.theta
    return sum(
        (unseen * log_softmax(machine.up(seen) @ W.T + b, axis=1)).sum(axis=1)
        for seen, unseen in [(first, second), (second, first)]
    )


def perplexity(scores: Array, lengths: Array) -> float:
    """From documents' log-probabilities and their lengths."""
    return float(np.exp(-scores.sum() / max(lengths.sum(), 1)))
