"""Rows that count the words of documents."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mnrbm.energy import Array
from mnrbm.engine.batches import Rows
from mnrbm.inputs.encoder import Encoder
from mnrbm.registry import register
from mnrbm.units.counts import CountUnits


@register
@dataclass
class CountEncoder(Encoder):
    """Counts are their own states. `length` is the mean length of a training document.

    Under `is_rescaled`, each document is first brought to that length. A stack needs that: to its
    upper layers a short text would look like a faint one, and its length would count as evidence.
    """

    length: int
    is_rescaled: bool = False
    kind, has_sparse_features = "counts", True

    @classmethod
    def of(cls, X: Any, weights: Array, is_rescaled: bool) -> "CountEncoder":
        lengths = np.ravel(X.sum(axis=1))
        return cls(max(1, round(float(np.average(lengths, weights=weights)))), is_rescaled)

    def units(self) -> CountUnits:
        return CountUnits(self.length)

    def encode(self, X: Any) -> Rows:
        rows = self.as_written(X)
        if not self.is_rescaled:
            return rows
        return Rows(self._rescaled(X)) if sparse.issparse(X) else Rows(X, expand=self._rescaled)

    @staticmethod
    def as_written(X: Any) -> Rows:
        if (least := X.min()) < 0:
            raise ValueError(f"Negative values in data that is read as counts, such as {least:g}.")
        return Rows(X)

    def _rescaled(self, X: Any) -> Any:
        return normalize(X, "l1") * self.length

    def linear_features(self, x: Any, is_for_classes: bool) -> Any:
        """A word says less about a document's class each time that it is repeated."""
        return normalize(np.log1p(x)) if is_for_classes else x

    def to_fill(self, X: Any) -> NoReturn:
        raise ValueError("Counts cannot be filled in: the model needs each document's length.")
