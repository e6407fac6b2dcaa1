# Exported from book/deep/autoencoder.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: 9a7752a2fa
"""The deep autoencoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mnrbm.backpropagation import PLAIN, Arithmetic, Criterion, Network, linear_units, sigmoid_units
from mnrbm.energy import Array, Parameters
from mnrbm.stacking import Layer
from mnrbm.units.gaussian import GaussianUnits
from mnrbm.units.kinds import Units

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
