"""Rows that count the words of documents."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from sklearn.preprocessing import normalize

from mnrbm.energy import Array
from mnrbm.engine.batches import Rows
from mnrbm.inputs.encoder import Encoder
from mnrbm.registry import register
from mnrbm.units.counts import CountUnits


@register
@dataclass
class CountEncoder(Encoder):
    """Counts are their own states. `length` is the mean length of a training document."""

    length: int
    kind, has_sparse_features = "counts", True

    @classmethod
    def of(cls, X: Any, weights: Array) -> "CountEncoder":
        lengths = np.ravel(X.sum(axis=1))
        return cls(max(1, round(float(np.average(lengths, weights=weights)))))

    def units(self) -> CountUnits:
        return CountUnits(self.length)

    def encode(self, X: Any) -> Rows:
        if (least := X.min()) < 0:
            raise ValueError(f"Negative values in data that is read as counts, such as {least:g}.")
        return Rows(X)

    def linear_features(self, x: Any, is_for_classes: bool) -> Any:
        """A word says less about a document's class each time that it is repeated."""
        return normalize(np.log1p(x)) if is_for_classes else x

    def to_fill(self, X: Any) -> NoReturn:
        raise ValueError("Counts cannot be filled in: the model needs each document's length.")
