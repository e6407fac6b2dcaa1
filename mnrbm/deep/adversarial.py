# Exported from book/deep/adversarial.md. Edit it, then run `make export`.
# Digest, by which an edit of this file is noticed: fa2c6e6102
"""Learning from unlabelled rows."""

from collections.abc import Callable, Iterator

from mnrbm.backpropagation import Network, Slope
from mnrbm.deep.harder_rows import answer_and_slopes, move_along
from mnrbm.energy import Array


def answer_change(r: Array, q: Array, slopes: list[Slope], network: Network) -> Array:
    """Q K r, for each row's own Q, K and r."""
    for slope, (weights, _) in zip(slopes, network.layers, strict=True):
        r = slope(network.ops.matmul(r, weights))
    for _ in range(2):
        r = r - (q * r).sum(1)[:, None]
    return q * r


Uniform = Callable[[tuple[int, int]], Array]  # such as a generator's `random`


def adversarial_batch(
    x: Array, network: Network, length: float, uniform: Uniform
) -> tuple[Array, Array]:
    """Each row moved by `length` in about its worst direction, and the answer that it had."""
    q, slopes = answer_and_slopes(x, network)
    change = answer_change(0.5 - uniform(x.shape), q, slopes, network)
    return x + move_along(change, slopes, network, length), q


def with_unlabelled_rows(
    x: Array,
    targets: Array,
    network: Network,
    others: Iterator[Array],
    length: float,
    uniform: Uniform,
    revise: Callable[[Array], Array] = lambda answers: answers,
) -> tuple[Array, Array]:
    """The labelled batch, and beneath it the next batch of `others`, moved."""
    (moved, answers), xp = adversarial_batch(next(others), network, length, uniform), network.ops.xp
    return xp.concatenate([x, moved]), xp.concatenate([targets, revise(answers)])
