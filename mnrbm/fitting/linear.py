"""The linear model beside a network, fitted to checked rows a block at a time."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mnrbm.backpropagation import Criterion
from mnrbm.energy import Array
from mnrbm.engine.batches import Rows, chunks
from mnrbm.engine.randomness import random_stream
from mnrbm.engine.resampling import spaced_rows
from mnrbm.fitting.finetuning import Standard
from mnrbm.inputs.encoder import Encoder
from mnrbm.inputs.selection import Selection
from mnrbm.stacking import Layer
from mnrbm.units.conditioning import standard_of
from mnrbm.units.linear import choose_strength, fit_linear

CHOOSING_ROWS, HELD_VALUES = 2000, 2**24  # that choose a ridge penalty, and that are held at once


class LinearModel(NamedTuple):
    """How it reads states. If its features are `sparse`, their zeros stay zeros."""

    features: Callable[[Any], Any]
    is_sparse: bool
    has_one_scale: bool

    @classmethod
    def of(cls, encoder: Encoder, is_for_classes: bool) -> "LinearModel":
        is_sparse = is_for_classes and encoder.has_sparse_features
        return cls(
            lambda x: encoder.linear_features(x, is_for_classes), is_sparse, encoder.has_one_scale
        )

    def scores(self, X: Rows, layer: Layer) -> Array:
        return X.in_float64(lambda x: self.features(x) @ layer[0] + layer[1], 1)

    def fitted(self, criterion: Criterion, *sets: Selection) -> list[Layer]:
        """A layer for each set of rows and targets, all with the penalty that the first chooses."""
        X, targets, _ = sets[0]
        n_rows = min(CHOOSING_ROWS, max(100, HELD_VALUES // X.shape[1]))
        index = random_stream(0).permutation(len(X))[:n_rows]
        x, width = self.features(X[index].states(float)), X.shape[1]
        mean, scale = x.mean(axis=0), x.std(axis=0).clip(min=1e-12)
        scale[:width] = 1 if self.has_one_scale else standard_of(x[:, :width])[1]
        standard = Standard(0 * mean if self.is_sparse else mean, scale)
        strength = choose_strength(standard.scaled(x), targets[index], criterion)
        weights, layers = np.zeros((len(mean) + 1, targets.shape[1])), []
        for rows in sets:
            weights = fit_linear(self._blocks(rows, standard), criterion, strength, weights)
            layers += standard.left([(weights[:-1], weights[-1])])
        return layers

    def _blocks(self, rows: Selection, standard: Standard) -> Callable[[], Any]:
        X, targets, weights = rows
        order = np.arange(len(targets)) if weights is None else spaced_rows(weights)
        if self.is_sparse:
            x = self.features(X[order].sparse_states(float))
            return [(x @ sparse.diags_array(1 / standard.scale), targets[order])].copy

        def blocks() -> Iterator[tuple[Array, Array]]:
            for index in (order[chunk] for chunk in chunks(len(order), X.shape[1])):
                yield standard.scaled(self.features(X[index].states(float))), targets[index]

        return list(blocks()).copy if len(order) * X.shape[1] <= HELD_VALUES else blocks
