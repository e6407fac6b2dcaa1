"""Element-wise work as loops for Numba to compile: each reads and writes its arrays once.

Arrays are float32 and stored by row. A bfloat16 array arrives as its bits, in uint16.
"""

import hashlib
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import prange
from numba.core import event
from numpy import float32, int32, uint16, uint32, uint64

from mnrbm.energy import Array

OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "nogil": True}
inline = numba.njit(forceinline=True, **OPTIONS)

ZERO, ONE = float32(0), float32(1)
LIMIT = float32(30)  # as LOGIT_LIMIT; the cache would not see a change outside the engine
COIN = float32(2.0**-16)
TINY = float32(1e-30)
BLOCK = 32  # so many factors between 1 and 2 can be multiplied with no fear of overflow


class _Notice(event.Listener):
    """Tells someone at a terminal, once, why nothing is happening."""

    is_given = False

    def on_start(self, _: Any) -> None:
        if not self.is_given and sys.stderr and sys.stderr.isatty():
            print("Compiling fast loops for this machine. That is done once.", file=sys.stderr)
        self.is_given = True

    def on_end(self, _: Any) -> None:
        pass


NOTICE = _Notice()


@cache
def _sources() -> str:
    """A digest of the whole engine. Numba's cache watches a loop's file, but not its helpers'."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


@cache
def compiled(loop: Any, parallel: bool, signature: Any = None) -> Callable[..., Any]:
    """A loop, for one thread or for several. It is compiled once, and kept on disk."""
    twin = FunctionType(loop.__code__, loop.__globals__)
    twin.__qualname__ = f"{loop.__name__}{'_parallel' * parallel}_{_sources()}"  # names its files
    jit = partial(numba.njit, signature, parallel=parallel, **OPTIONS)
    ready = None

    def run(*arguments: Any) -> Any:
        nonlocal ready
        try:
            if ready:
                return ready(*arguments)
            with event.install_listener("numba:compile", NOTICE):
                return (ready := jit(cache=True)(twin))(*arguments)
        except Exception:  # the cache failed, before the loop began: a full disk, a damaged file
            return (ready := jit()(twin))(*arguments)

    return run


@inline
def exp(z: Any) -> Any:
    """e^z = 2^k · e^r with a small r, for |z| ≤ 30. Unlike the C library's, it vectorises."""
    k = np.floor(z * float32(1.442695041) + float32(0.5))
    r = z - k * float32(0.693359375) + k * float32(2.12194440e-4)  # log 2, in two parts
    tail = float32(1 / 6) + r * (float32(1 / 24) + r * (float32(1 / 120) + r * float32(1 / 720)))
    series = ONE + r * (ONE + r * (float32(0.5) + r * tail))
    return series * int32((int32(k) + 127) << 23).view(float32)


@inline
def logistic(z: Any) -> Any:
    z = LIMIT if z > LIMIT else z  # written so that NaN stays NaN
    return ONE / (ONE + exp(LIMIT if z < -LIMIT else -z))


@inline
def widened(bits: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    return uint32(uint32(bits) << 16).view(float32)


@inline
def narrowed(value: Any) -> Any:
    """The nearest bfloat16, or in a tie the even one."""
    bits = float32(value).view(uint32)
    return uint16(uint32(bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)


def sigmoid_with_row_bias(z: Array, bias: Array) -> None:
    for row in prange(len(z)):
        line, own = z[row], bias[row]
        for i in range(len(line)):
            line[i] = logistic(line[i] + own)


def sigmoid_with_column_bias(z: Array, bias: Array) -> None:
    for row in prange(len(z)):
        line = z[row]
        for i in range(len(line)):
            line[i] = logistic(line[i] + bias[i])


def sfc64(state: Array, out: Array) -> None:
    """The next numbers of NumPy's generator of that name. Its state moves on."""
    a, b, c, count = state
    for i in range(len(out)):
        out[i] = drawn = a + b + count
        a, b, count = b ^ (b >> uint64(11)), c + (c << uint64(3)), count + uint64(1)
        c = ((c << uint64(24)) | (c >> uint64(40))) + drawn
    state[0], state[1], state[2], state[3] = a, b, c, count


def draw(p: Array, bits: Array, out: Array) -> None:
    for i in prange(len(p)):
        out[i] = np.floor(p[i] + float32(bits[i]) * COIN)


def dropout_mask(bits: Array, kept: Any, out: Array) -> None:
    for i in prange(len(out)):
        out[i] = np.floor(kept + float32(bits[i]) * COIN) / kept


def inverse_norms(p: Array, starts: Array, members: Array, weights: Array, out: Array) -> None:
    """Each group's weight over its norm. `p` is units × rows, and `out` groups × rows."""
    for group in prange(len(out)):
        total = out[group]
        for i in range(len(total)):
            total[i] = ZERO
        for place in range(starts[group], starts[group + 1]):
            unit = p[members[place]]
            for i in range(len(total)):
                total[i] += unit[i] * unit[i]
        for i in range(len(total)):
            total[i] = weights[group] / (np.sqrt(total[i]) + TINY)


def penalise(
    p: Array, inverses: Array, starts: Array, holders: Array, gain: Array, shift: Array, out: Array
) -> None:
    """p + p (1 - p) (gain · p · Σ inverses + shift), into the first columns of `out`."""
    for j in prange(len(p)):
        unit, total, own_gain, own_shift = p[j], out[j], gain[j], shift[j]
        for i in range(len(unit)):
            total[i] = ZERO
        for place in range(starts[j], starts[j + 1]):
            inverse = inverses[holders[place]]
            for i in range(len(unit)):
                total[i] += inverse[i]
        for i in range(len(unit)):
            term = total[i] * unit[i] * own_gain + own_shift
            total[i] = unit[i] + unit[i] * (ONE - unit[i]) * term


def put_last(p: Array, factor: Any, out: Array) -> None:
    for j in prange(len(p)):
        unit, line = p[j], out[j, out.shape[1] - p.shape[1] :]
        for i in range(len(unit)):
            line[i] = factor * unit[i]


def move(W: Array, velocity: Array, carry: Any, decay: Any) -> None:
    for i in prange(len(W)):
        velocity[i] = carry * velocity[i] - decay * W[i]
        W[i] += velocity[i]


def move_and_round(
    W: Array, velocity: Array, update: Array, rate: Any, momentum: Any, decay: Any, rounded: Array
) -> None:
    for i in prange(len(W)):
        step = momentum * velocity[i] + rate * widened(update[i]) - decay * W[i]
        moved = W[i] + step
        velocity[i], W[i] = step, moved
        rounded[i] = narrowed(moved)


def adam(
    vector: Array,
    gradient: Array,
    m: Array,
    v: Array,
    new_1: Any,
    new_2: Any,
    least: Any,
    rate: Any,
) -> None:
    """`new_1` and `new_2` are the fractions of this gradient in the two moments."""
    for i in prange(len(vector)):
        g = ZERO if abs(gradient[i]) < float32(1e-15) else gradient[i]  # as in `Passes.adam`
        first, second = m[i] + new_1 * (g - m[i]), v[i] + new_2 * (g * g - v[i])
        m[i] = ZERO if abs(first) < TINY else first  # or it would fade into subnormal numbers
        v[i] = ZERO if second < TINY else second
        vector[i] -= rate * first / (np.sqrt(second) + least)


def through_sigmoid(delta: Array, h: Array) -> None:
    for i in prange(len(delta)):
        slope = delta[i] * h[i] * (ONE - h[i])
        delta[i] = ZERO if abs(slope) < float32(1e-22) else slope


def anneal(z: Array, bias: Array, before: Any, beta: Any, gains: Array, ratios: Array) -> None:
    """For each block of units, softplus(βz) - softplus(before · z) sums to gains + log(ratios).

    `z` is units × chains, and becomes σ(βz).
    """
    for block in prange(len(gains)):
        gain, ratio = gains[block], ratios[block]
        for i in range(len(gain)):
            gain[i], ratio[i] = ZERO, ONE
        for j in range(block * BLOCK, min(len(z), (block + 1) * BLOCK)):
            unit, own = z[j], bias[j]
            for i in range(len(unit)):
                total = unit[i] + own
                new, old = (
                    exp(-min(beta * abs(total), LIMIT)),
                    exp(-min(before * abs(total), LIMIT)),
                )
                gain[i] += (beta - before) * max(total, ZERO)
                ratio[i] *= (ONE + new) / (ONE + old)
                unit[i] = (ONE if total > 0 else new) / (ONE + new)
