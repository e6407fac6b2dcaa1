"""The training or the test part of a loaded data set."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Part:
    """Rows, with their labels and the names of their image files if they have any."""

    X: Any
    y: np.ndarray | None
    files: list[str] | None = None
    target_names: list[str] | None = None  # of the columns of `y`, if a table's header gives them
    numbers: list[int] | None = None  # of the rows from 1, if empty ones lie between them
    weights: np.ndarray | None = None
    named_as: str = "file"  # what `files` are the names of

    def __len__(self) -> int:
        return self.X.shape[0]

    def take(self, mask: np.ndarray) -> Self:
        y, weights = (None if own is None else own[mask] for own in (self.y, self.weights))
        return replace(self, X=self.X[mask], y=y, weights=weights, files=None, numbers=None)

    @property
    def naming(self) -> tuple[str, list[Any]]:
        """A heading, and each row's name under it: its file, or its number from 1."""
        if self.files:
            return self.named_as, self.files
        return "row", self.numbers or list(range(1, len(self) + 1))
