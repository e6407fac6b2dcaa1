# Exported from book/units/linear.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 0895e0d24c
"""A linear model first."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from mnrbm.backpropagation import Criterion
from mnrbm.energy import Array
from mnrbm.stacking import Layer

Blocks = Callable[[], Iterable[tuple[Array, Array]]]  # gives all the rows and their targets


def fit_linear(blocks: Blocks, criterion: Criterion, strength: float, start: Array) -> Array:
    """V, with c as one more row, under a ridge penalty of that strength."""

    def objective(vector: Array) -> tuple[float, Array]:
        line = vector.reshape(start.shape)
        gradient = strength * np.vstack([line[:-1], 0 * line[-1]])
        total, n_rows = (gradient * line).sum() / 2, 0
        for x, targets in blocks():
            loss, delta = criterion(x @ line[:-1] + line[-1], targets, np)
            gradient += len(delta) * np.vstack([x.T @ delta, delta.sum(axis=0)])
            total, n_rows = total + len(delta) * loss, n_rows + len(delta)
        return total / n_rows, gradient.ravel() / n_rows

    found = minimize(
        objective, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 200}
    )
    return found.x.reshape(start.shape)


N_FOLDS = 5


def choose_strength(x: Array, targets: Array, criterion: Criterion) -> float:
    """The ridge penalty with the least cross-validated loss, on rows in a random order."""
    if x.shape[1] > len(x):
        squares, rotation = np.linalg.eigh(x @ x.T)
        x = rotation * np.sqrt(squares.clip(min=0))
    folds = [np.arange(len(x)) % N_FOLDS == k for k in range(min(N_FOLDS, len(x)))]
    lines = [np.zeros((x.shape[1] + 1, targets.shape[1])) for _ in folds]
    strongest, losses = 10 * max(float((x * x).sum()), 1), {}
    for strength in strongest / 10 ** np.arange(0, 10, 0.5):
        losses[strength] = 0.0
        for k, held in enumerate(folds):
            seen = [(x[~held], targets[~held])]
            lines[k] = line = fit_linear(seen.copy, criterion, strength, lines[k])
            losses[strength] += criterion(x[held] @ line[:-1] + line[-1], targets[held], np)[0]
        if min([*losses.values()][-2:]) > 1.001 * min(losses.values()):
            break
    return float(min(losses, key=losses.__getitem__))


def with_linear_scores(criterion: Criterion) -> Criterion:
    """The same criterion, for targets that are followed by the linear scores."""

    def shifted(scores: Array, both: Array, xp: Any) -> tuple[Array, Array]:
        n_outputs = scores.shape[1]
        return criterion(scores + both[:, n_outputs:], both[:, :n_outputs], xp)

    return shifted


def steepened(layer: Layer, x: Array, rng: np.random.Generator) -> Layer:
    """The layer with random terms added, so that each unit's input varies by 1 or more over x."""
    W, a = layer
    lacking = np.sqrt((1 - (x @ W).var(axis=0)).clip(min=0))
    noise = rng.standard_normal(W.shape, dtype=np.float32) * x.std(axis=0).astype(bool)[:, None]
    noise *= lacking / (x @ noise).std(axis=0).clip(min=1e-3)
    return W + noise, a + lacking * rng.standard_normal(len(a), np.float32) - x.mean(axis=0) @ noise
