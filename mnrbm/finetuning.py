# Exported from book/network/classifier.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: d44b80bb79
"""The classifier."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mnrbm.backpropagation import Criterion, Network, loss_and_gradient, pack, sweep_up
from mnrbm.conjugate_gradient import FIRST_GAIN, minimise
from mnrbm.energy import Array

Solver = Callable[[Array, Network, Array, Array, Criterion], Array]


@dataclass
class ConjugateGradient:
    """Some line searches on each batch. It returns the loss from before them."""

    n_searches: int = 3
    tol: float = 0.0
    first_gain: float = FIRST_GAIN

    def __call__(
        self, vector: Array, network: Network, x: Array, targets: Array, criterion: Criterion
    ) -> Array:
        def objective(trial: Array) -> tuple[Array, Array]:
            return loss_and_gradient(x, targets, network.at(trial), criterion)

        best, first_loss = minimise(
            objective, vector, self.n_searches, network.ops, self.tol, first_gain=self.first_gain
        )
        vector[:] = best.vector
        return first_loss


def fine_tune(
    network: Network,
    batches: Iterable[tuple[Array, Array]],
    criterion: Criterion,
    solver: Solver,
    n_frozen: int = 0,
) -> tuple[Network, float]:
    """An epoch on all but the first `n_frozen` layers: the new network, and the mean loss."""
    layers, activations, ops = network
    frozen = Network(layers[:n_frozen], activations[:n_frozen], ops)
    vector = pack(layers[n_frozen:], ops.xp)
    free = Network(layers[n_frozen:], activations[n_frozen:], ops).at(vector)
    losses = []
    for x, targets in batches:
        outputs, _ = sweep_up(x, frozen)
        losses.append(solver(vector, free, outputs[-1], targets, criterion))
    return network._replace(layers=[*frozen.layers, *free.layers]), float(sum(losses)) / len(losses)
