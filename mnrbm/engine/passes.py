"""The element-wise work between the products, in the array operations of NumPy or PyTorch."""

from typing import Any

import numpy as np

from mnrbm.backpropagation import LOGIT_LIMIT, Arithmetic
from mnrbm.deep.regularisation import adam_update
from mnrbm.energy import Array
from mnrbm.stacking import Layer

# Products of tiny slopes would be subnormal, and slow. Adding this and taking it away rounds
# anything below 1e-22 to zero.
FLUSH = 2.0**-50


class Passes(Arithmetic):
    """What every backend inherits. It supplies the calls that are declared first."""

    asarray: Any
    rounded: Any
    product: Any
    rounded_product: Any
    add_scaled: Any
    sigmoid: Any
    uniform: Any

    def matmul(self, a: Array, b: Array, out: Array = None) -> Array:
        """a b, in the backend's precision."""
        out = self.empty(len(a), b.shape[1]) if out is None else out
        self.product(a, self.rounded(b), out)
        return out

    def copy_of(self, array: Array) -> Array:
        """A NumPy array's copy on the backend, laid out as `empty` lays it out."""
        copy = self.empty(*array.shape)
        copy[:] = self.asarray(array)
        return copy

    def factor(self, array: Array) -> Array:
        """The array, or a copy, in the form that suits the right side of many products."""
        return self.rounded(array)

    def logistic(self, z: Array, bias: Array) -> Array:
        self.sigmoid(z, bias)
        return z

    def random(self, shape: tuple[int, int], rng: np.random.Generator) -> Array:
        self.uniform(out := self.empty(*shape), rng)
        return out

    def draw(self, p: Array, out: Array, rng: np.random.Generator) -> None:
        """Binary states with probabilities `p`: ⌊p + u⌋ is 1 just when u ≥ 1 - p."""
        self.uniform(out, rng)
        out += p
        self.xp.floor(out, out=out)

    def respond(
        self,
        a: Array,
        layer: Layer,
        out: Array,
        states: Array = None,
        rng: Any = None,
        scale: float = 1,
    ) -> None:
        """out ← σ(scale · a W + bias). Any `states`, of the same layout, are drawn from that."""
        self.product(a, layer[0], out, scale)
        self.sigmoid(out, layer[1])
        if states is not None:
            self.draw(out, states, rng)

    def dropout_mask(self, out: Array, rate: float, rng: np.random.Generator) -> None:
        """0 with probability `rate`, and otherwise 1 / (1 - rate)."""
        Passes.draw(self, 1 - rate, out, rng)
        out *= 1 / (1 - rate)

    def penalise(self, p: Array, penalty: Any, gain: Any, shift: Any, out: Array) -> None:
        """The first rows of out ← p + p (1 - p) (gain · the penalty's gradient + shift)."""
        term = penalty.gradient(p)
        if not (is_fixed := np.isscalar(gain) and not shift):
            term *= gain
            term += shift
        term *= p
        term *= 1 - p
        if is_fixed:
            term *= gain
        self.xp.add(p, term, out=out[: len(p)])

    def put_below(self, p: Array, factor: float, out: Array) -> None:
        """The last rows of out ← factor · p."""
        self.xp.multiply(p, factor, out=out[-len(p) :])

    def accelerate(
        self, W: Array, V: Array, rounded: Array, factors: Any, rate: float, mu: float, decay: float
    ) -> None:
        """V ← mu V + rate · the factors' product - decay · W. Then W ← W + V, and `rounded` too."""
        left, right = factors
        self.product(left if rounded is W else left.to(rounded.dtype), right, V, rate, mu)
        if decay:
            self.add_scaled(V, -decay, W)
        self.add_scaled(W, 1, V)
        if rounded is not W:
            rounded[:] = W

    def adam(self, vector: Array, gradient: Array, moments: Array, count: int, rate: float) -> None:
        gradient *= abs(gradient) >= 1e-15  # or weights that only decay would become subnormal
        adam_update(vector, gradient, moments, count, rate)

    def through_sigmoid(self, delta: Array, h: Array) -> Array:
        delta *= h
        delta *= 1 - h
        delta += FLUSH
        delta -= FLUSH
        return delta

    def anneal(self, z: Array, bias: Array, before: float, beta: float) -> Array:
        """With t = z + bias, z ← σ(β t). Gives each row's Σ softplus(β t) - softplus(before · t).

        softplus(u) is max(u, 0) + log(1 + e^-|u|), so the difference needs one logarithm.
        """
        xp = self.xp
        z += bias
        gain, size = (beta - before) * z.clip(min=0).sum(1), abs(z)
        new, old = (
            1 + xp.exp((-height * size).clip(min=-LOGIT_LIMIT)) for height in (beta, before)
        )
        new /= old
        z *= beta
        self.sigmoid(z, 0)
        return gain + xp.log(new, out=new).sum(1)
