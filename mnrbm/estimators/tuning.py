"""What fine-tuning learns from, and in which terms."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mnrbm.backpropagation import Criterion, Network, sweep_up
from mnrbm.deep.adam import Prepare
from mnrbm.deep.conditioning import for_plain_input, for_standard_input, revive, standard_of
from mnrbm.energy import Array
from mnrbm.engine.backends import Backend
from mnrbm.engine.batches import LayerInput
from mnrbm.estimators.input_range import IMAGE_WIDTH
from mnrbm.estimators.recipes import BRIGHT
from mnrbm.stacking import Layer

Record = dict[str, Any]  # an entry of `history_`
Batches = Iterator[tuple[Array, Array]]

SAMPLE_ROWS = 1024
WIDEST_IMAGE = 32 * 32
LEAST_CONTRAST = 0.2  # MNIST has 0.78 at 28 × 28, and 0.24 at 8 × 8


def sample_of(rows: LayerInput) -> Array:
    return rows.backend.to_numpy(rows.probe(SAMPLE_ROWS))


def is_like_digits(rows: LayerInput) -> bool:
    """Whether the rows could be small, dark images with strong ink, as the paper's are.

    Contrast is the input's variance, as a share of that of binary units with the same means.
    """
    if rows.input_range is None or not IMAGE_WIDTH <= rows.width <= WIDEST_IMAGE:
        return False
    x = sample_of(rows)
    mean = x.mean(axis=0)
    return bool(mean.mean() <= BRIGHT and x.var(axis=0).sum() >= LEAST_CONTRAST * mean @ (1 - mean))


class Standard(NamedTuple):
    """What is subtracted from each column of the input, and what it is then divided by."""

    mean: Array
    scale: Array

    @classmethod
    def of(cls, rows: LayerInput) -> "Standard":
        return cls(*standard_of(sample_of(rows)))

    def on(self, backend: Backend) -> "Standard":
        return Standard(*map(backend.asarray, self))

    def scaled(self, x: Array) -> Array:
        return (x - self.mean) / self.scale

    def entered(self, layers: Sequence[Layer]) -> list[Layer]:
        """The layers that answer standardised input as these answer the plain input."""
        return [for_standard_input(layers[0], *self), *layers[1:]]

    def left(self, layers: Sequence[Layer]) -> list[Layer]:
        """Undo `entered`."""
        return [for_plain_input(layers[0], *self), *layers[1:]]

    def revived(
        self, layers: Sequence[Layer], rows: LayerInput, spread: float, rng: np.random.Generator
    ) -> tuple[list[Layer], int]:
        """`revive`, with a fresh first layer that gives the standardised columns an equal say."""
        new, n_kept = revive(self.scaled(sample_of(rows)), self.entered(layers), spread, rng)
        return self.left(new), n_kept


class Lesson(NamedTuple):
    """What a network is to learn, and how its epochs are judged."""

    rows: LayerInput
    batches: Callable[[np.random.Generator], Batches]  # an epoch of those rows, with their targets
    criterion: Criterion
    measure: Callable[[Network], Record]  # after each epoch
    epochs_since_kept: Callable[[list[Record]], int]  # 0 while the latest is the one to keep
    standard: Standard | None = None
    prepare: Callable[[Backend, np.random.Generator], Prepare] | None = None  # an epoch of Adam


def scores_of(network: Network, rows: LayerInput) -> Array:
    """The last layer's output for all rows, as a NumPy array."""
    parts = (sweep_up(rows[chunk], network)[0][-1] for chunk in rows.chunks())
    return np.concatenate([rows.backend.to_numpy(part) for part in parts])
