# Exported from book/deep/autoencoder.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: c51cb841c9
"""The deep autoencoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.extmath import randomized_svd

from mnrbm.backpropagation import PLAIN, Arithmetic, Criterion, Network, linear_units, sigmoid_units
from mnrbm.energy import Array, Parameters
from mnrbm.stacking import Layer
from mnrbm.units.gaussian import GaussianUnits
from mnrbm.units.kinds import Units
from mnrbm.units.linear import fit_linear

CODE_UNITS = GaussianUnits(np.float32(1))


def unrolled(thetas: Sequence[Parameters]) -> list[Layer]:
    """The layers of the encoder, and then those of the decoder."""
    return [(W, a) for W, _, a in thetas] + [(W.T, b) for W, b, _ in reversed(thetas)]


def autoencoder(layers: Sequence[Layer], ops: Arithmetic = PLAIN) -> Network:
    """Each half is sigmoid layers under a linear one."""
    half = [sigmoid_units] * (len(layers) // 2 - 1) + [linear_units]
    return Network(layers, 2 * half, ops)


def reconstruction(units: Units) -> Criterion:
    """The derivative of -log p(x | u) by u, for visible units of this kind.

    Adam needs no loss, so the figure that goes with it is the squared error of a row.
    """

    def criterion(u: Array, x: Array, xp: Any = np) -> tuple[Array, Array]:
        error = units.given(x).respond(u) - x
        return (error * error).sum() / len(x), error / len(x)

    return criterion


SHRINK = 0.02  # ε


def linear_autoencoder(x: Array, sizes: Sequence[int], units: Units) -> list[Layer]:
    """The layers of an autoencoder whose code is PCA's. `sizes` run from the input to the code."""
    centre, n_kept = x.mean(axis=0), min(*sizes, len(x))
    _, lengths, axes = randomized_svd(x - centre, n_kept, n_iter=10, random_state=0)
    to_code = axes.T * len(x) ** 0.5 / lengths.clip(min=1e-3 * lengths[0] + 1e-9)

    def loss(u: Array, x: Array, xp: Any) -> tuple[Array, Array]:
        own = units.given(x)
        return np.mean(own.log_sum(u) - (x * u).sum(axis=1)), (own.respond(u) - x) / len(x)

    start = np.vstack([0 * axes, units.base_bias(centre, len(x))])
    back = fit_linear([((x - centre) @ to_code, x)].copy, loss, 1e-2, start)
    copies = [(np.eye(n_kept), np.zeros(n_kept))] * (2 * len(sizes) - 4)
    maps = [(to_code, -centre @ to_code), *copies, (back[:-1], back[-1])]
    widths, layers = [*sizes, *sizes[-2::-1]], []
    for depth, (W, b) in enumerate(maps):
        if depth % (len(sizes) - 1):  # it reads a sigmoid layer
            W, b = 4 * W / SHRINK, b - 2 * W.sum(axis=0) / SHRINK
        if (depth + 1) % (len(sizes) - 1):  # it feeds one
            W, b = SHRINK * W, SHRINK * b
        spare = [(0, widths[depth] - len(W)), (0, widths[depth + 1] - len(b))]
        layers.append((np.pad(W, spare).astype(np.float32), np.pad(b, spare[1]).astype(np.float32)))
    return layers
