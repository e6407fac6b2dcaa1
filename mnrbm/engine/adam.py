"""The book's Adam, with its masks and its steps made on a backend."""

from dataclasses import dataclass, field

from mnrbm.backpropagation import Criterion, Network
from mnrbm.deep.regularisation import Adam
from mnrbm.energy import Array
from mnrbm.engine.backends import Backend


@dataclass
class FusedAdam(Adam):
    backend: Backend = field(kw_only=True)

    def __call__(
        self, vector: Array, network: Network, x: Array, targets: Array, criterion: Criterion
    ) -> Array:
        # Each product would otherwise round the weights anew.
        layers = [(self.backend.rounded(weights), bias) for weights, bias in network.layers]
        return super().__call__(vector, network._replace(layers=layers), x, targets, criterion)

    def mask(self, shape: tuple[int, int], rate: float) -> Array:
        self.backend.dropout_mask(mask := self.backend.empty(*shape), rate, self.rng)
        return mask

    def update(self, vector: Array, gradient: Array, count: int, rate: float) -> None:
        self.backend.adam(vector, gradient, self.moments, count, rate)
