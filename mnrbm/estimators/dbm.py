"""The deep Boltzmann machine, as a scikit-learn transformer."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mnrbm.deep.joint_training import doubled, joined, joint_gradient, run_chains, shifted_biases
from mnrbm.deep.labels import cd_gradient
from mnrbm.deep.mean_field import DeepMachine, as_rbm, mean_field, mean_field_terms
from mnrbm.energy import Array, Parameters
from mnrbm.engine.ascent import Parts
from mnrbm.engine.batches import LayerInput, Rows
from mnrbm.estimators.dbn import DBN
from mnrbm.estimators.generation import sample_layers, with_chains
from mnrbm.estimators.joint import JointModel
from mnrbm.estimators.likelihood import Annealing, Likelihood, bound_of
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.fitting.ascent import Ascent
from mnrbm.fitting.loop import Phase, Record, TrainingData
from mnrbm.fitting.pretraining import PROBE_ROWS
from mnrbm.fitting.scores import widened
from mnrbm.generating.jumps import jump
from mnrbm.inputs.selection import Selection
from mnrbm.inputs.table import binary_units
from mnrbm.markov_chains import bernoulli
from mnrbm.momentum import log_odds
from mnrbm.registry import register
from mnrbm.stacking import Layer, propagate
from mnrbm.units.machine import Machine

INFERENCE_STEPS = 15  # of mean field, once the machine is trained


def jumped(chains: list[Array], batch: list[Array], machine: DeepMachine, rng: Any) -> list[Array]:
    """Offer each chain a jump. The even layers jump as the visible units of an RBM."""
    theta, chains = as_rbm(machine), list(chains)
    even = jump(np.hstack(chains[::2]), np.hstack(batch[::2]), theta, rng)
    odd = bernoulli(Machine(theta).up(even), rng)
    for first, states in enumerate([even, odd]):
        ends = np.cumsum([own.shape[1] for own in chains[first::2]])[:-1]
        chains[first::2] = map(np.ascontiguousarray, np.hsplit(states, ends))
    return chains


@register
class DBM(JointModel, DBN):
    """A deep Boltzmann machine: undirected layers, pre-trained in turn and then trained jointly.

    `transform` gives a layer's mean-field probabilities. All training is by Adam, in NumPy.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, optional
        The units of two or more layers, from the input up. By default 500 and 1,000 for large
        images, but fewer if there are under 5,000 rows. Other data get 100 and 50.
    rbm : MixedNormRBM, or a list with one a layer, optional
        The template of the layers, as for `DBN`. It gives each layer's penalty, which acts in both
        phases, and the `n_iter`, `batch_size` and `n_gibbs_steps` of its pre-training. The first
        also gives the visible units and the `weight_decay`. Its other settings of learning, such
        as its rate, are not used.
    n_iter : int, optional
        Epochs of joint training. By default 50, but enough for 1,000 steps and no more than
        3,000 need. Longer training raises the likelihood, and silences much of the top layer.
    batch_size : int
        The rows of a joint step, and the number of persistent chains.
    learning_rate : "auto" or float
        Adam's peak step size in joint training. It warms up, and then falls along a cosine.
    n_gibbs_steps : int
        The steps that the chains take for each batch.
    n_mean_field_steps : int
        The steps of mean field for each batch. `transform` takes 15.
    random_state : int or RandomState, optional
        The seed of all phases.
    warm_start : bool
        Let `fit` train on jointly from the last fit, for as many epochs again.
    verbose : bool
        Show a progress bar for each layer and phase.

    Attributes
    ----------
    rbms_ : list of MixedNormRBM
        The weights between each pair of layers. A hidden layer's bias is the sum of its biases in
        the two RBMs that hold it, so none of them is a model by itself.
    offsets_ : list of array
        The mean state of each layer's units, the visible layer first.
    chains_ : array
        The states of the odd layers in the last epochs' chains. `sample` starts there.
    history_ : list of dict
        One entry an epoch, through pre-training and joint training.
    """

    offsets_: list[Array]
    _last_phase, _least_layers = "joint", 2

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | None = None,
        *,
        rbm: Any = None,
        n_iter: int | None = None,
        batch_size: int = 100,
        learning_rate: float | str = "auto",
        n_gibbs_steps: int = 2,
        n_mean_field_steps: int = 3,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes, self.rbm, self.n_iter = hidden_layer_sizes, rbm, n_iter
        self.batch_size, self.learning_rate = batch_size, learning_rate
        self.n_gibbs_steps, self.n_mean_field_steps = n_gibbs_steps, n_mean_field_steps
        self.random_state, self.warm_start, self.verbose = random_state, warm_start, verbose

    def _deep_machine(self) -> DeepMachine:
        check_is_fitted(self)
        return joined([rbm.parameters() for rbm in self.rbms_], self._visible_units())

    def _activations(self, x: Array) -> list[Array]:
        return mean_field(x, self._deep_machine(), self.offsets_[1:], INFERENCE_STEPS)[1:]

    def _codes(self, X: Any, depth: int | None = None) -> Array:
        width = sum(map(len, self.offsets_))
        return self._apply(lambda x: self._activations(x)[:depth][-1], X, width)

    def _hidden_layers(self) -> list[Layer]:
        """One pass up, in which each layer takes the one above to be at its mean state."""
        W, b, _ = self._deep_machine()
        above = [weights @ offset for weights, offset in zip(W[1:], self.offsets_[2:], strict=True)]
        return [(W[depth], b[depth + 1] + more) for depth, more in enumerate([*above, 0])]

    def _visible_means(self, h: Array, x: Array = None) -> Array:
        """One pass down, in which each layer takes the one below to be at its mean state."""
        W, b, _ = self._deep_machine()
        for depth in range(len(self.rbms_) - 1, 0, -1):
            h = propagate(h, [(W[depth].T, b[depth] + self.offsets_[depth - 1] @ W[depth - 1])])
        return self.rbms_[0]._visible_means(h, x)

    def _reconstruct(self, x: Array) -> Array:
        return self.rbms_[0]._visible_means(self._activations(x)[0], x)

    def _network_layers(self) -> list[Layer]:
        W, b, _ = self._deep_machine()
        first = np.vstack([W[0], *(weights.T for weights in W[1:2])]), b[1]
        return [first, *self._hidden_layers()[1:]]

    def _network_input(self) -> Callable[[Array], Array]:
        return lambda x: np.hstack([x, *self._activations(x)[1:2]]).astype(x.dtype, copy=False)

    def _machine(self) -> Machine:
        if not self.offsets_[2:]:  # only its first layer has begun
            return super()._machine()
        base = log_odds(np.concatenate(self.offsets_[2::2]), PROBE_ROWS)
        theta = as_rbm(self._deep_machine())
        return widened(super()._machine(), theta, binary_units(len(base)), base)

    def _sample_means(
        self, n_samples: int, start: Array, rng: np.random.Generator, **chain: Any
    ) -> Array:
        if start is not None:
            start = np.hstack([start, *self._activations(start)[1::2]])
        machines, kept = [self._machine()], getattr(self, "chains_", None)
        means = sample_layers(machines, self.rbms_[0], n_samples, start, rng, kept=kept, **chain)
        return means[:, : len(self.offsets_[0])]

    def _likelihood(self, X: Any, annealing: Annealing) -> Likelihood:
        machine = self._deep_machine()

        def terms(x: Array) -> tuple[Array, Array]:
            means = [x, *self._activations(x)]
            states = np.hstack([x, *(bernoulli(mu, annealing.rng) for mu in means[2::2])])
            return mean_field_terms(means, machine), states

        return bound_of(self, X, terms, self._machine(), annealing._replace(rbm=self.rbms_[0]))

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        self._check_settings()
        train = self._select(data.X, self._templates()[0], data.sample_weight)
        self._size_for(train)
        held_out = self._validation_rows(data)
        yield from self._layer_by_layer(train, held_out)
        yield self._joint_phase(train, held_out, self._learn_jointly)

    def _below(self, index: int) -> list[Machine]:
        return [Machine(Parameters(*(2 * p for p in own.theta))) for own in super()._below(index)]

    def _layer_phases(
        self, rbm: MixedNormRBM, index: int, train: Selection, held_out: Rows | None
    ) -> Iterator[Phase]:
        rows, validation = self._numpy_input(index, train, held_out)
        factors = 2 if index + 1 < len(self._templates()) else 1, 2 if index else 1
        if not rbm._layers():
            self._start_layer(rbm, index, rows)
            W, b, a = rbm.parameters()
            rbm._keep(Parameters(W / max(factors), b / factors[1], a / max(factors)))
            self.offsets_ = self.offsets_ if index else [rows.mean().astype(np.float32)]
            self._note_offset(index, factors, rows)

        def figures(x: Array) -> Record:
            p = doubled(rbm._machine(), factors).up(np.nan_to_num(x))
            error = np.nanmean((doubled(rbm._machine().given(x), factors).down(p) - x) ** 2)
            return {"reconstruction_error": float(error), "mean_activation": float(p.mean())}

        settings, learn = self._adam_settings(rbm, rows), partial(self._learn_layer, index, factors)
        if index + 1 == len(self.rbms_):  # a layer with another above it has ended
            yield self._adam_phase(index, settings, rows, learn, validation, figures)

    def _note_offset(self, index: int, factors: tuple[int, int], rows: LayerInput) -> None:
        machine = doubled(self.rbms_[index]._machine(), factors)
        p = machine.up(np.nan_to_num(rows.probe(4 * PROBE_ROWS)))
        self.offsets_ = [*self.offsets_[: index + 1], p.mean(axis=0)]

    def _learn_layer(self, index: int, factors: tuple[int, int], ascent: Ascent) -> Parts:
        rbm, steps, settings = self.rbms_[index], ascent.steps, ascent.settings
        theta, shift = Parameters(*ascent.copies(rbm.parameters())), ascent.shift(rbm)
        units = ascent.fast(rbm._visible_units())
        for _, x in ascent.batches(rbm._machine()):
            x = steps.draw(x) if units.is_binary else x
            machine = doubled(Machine(theta, units.given(x), steps.binary), factors)
            update, x_tilde = cd_gradient(x, machine, shift, settings["n_gibbs_steps"], steps)
            ascent.ascend([theta], [update], settings["weight_decay"])
            units = ascent.adapted(units, x, x_tilde)
        rbm._keep(theta, units)
        self._note_offset(index, factors, ascent.rows)
        return [theta]

    def _learn_jointly(self, ascent: Ascent) -> Parts:
        steps, offsets = ascent.steps, self.offsets_
        W, b, units = self._deep_machine()
        parts = W, centred = ascent.copies(W), ascent.copies(shifted_biases(W, b, offsets, +1))
        units, shifts, seen = ascent.fast(units), [*map(ascent.shift, self.rbms_)], []
        decay = self.rbms_[0]._settings_["weight_decay"]
        for _, x in ascent.batches(self._machine()):
            x = steps.draw(x) if units.is_binary else x
            machine = DeepMachine(W, shifted_biases(W, centred, offsets, -1), units.given(x))
            means = mean_field(x, machine, offsets[1:], self.n_mean_field_steps, steps.ops)
            chains = ascent.chains or [x, *map(steps.draw, means[1:])]
            if ascent.settings["offers_jumps"] and units.is_binary:
                chains = jumped(chains, means, machine, steps.rng)
            ascent.chains, ends = run_chains(chains, machine, self.n_gibbs_steps, steps)
            shifted = [x, *(mu + shift(mu) for mu, shift in zip(means[1:], shifts, strict=True))]
            ascent.ascend(parts, joint_gradient(shifted, ends, offsets, steps.ops), decay)
            units = ascent.adapted(units, x, ends[0])
            seen.append([mu.mean(axis=0) for mu in means])
        b = shifted_biases(W, centred, offsets, -1)
        for depth, rbm in enumerate(self.rbms_):
            theta = Parameters(W[depth], 0 * b[depth] if depth else b[0], b[depth + 1])
            rbm._keep(theta, None if depth else units)
        self.chains_ = with_chains(self, np.hstack(ascent.chains[1::2]).astype(np.uint8))
        self.offsets_ = [np.mean(own, axis=0) for own in zip(*seen, strict=True)]
        return parts
