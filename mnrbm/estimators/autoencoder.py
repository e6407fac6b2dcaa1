"""The deep autoencoder, as a scikit-learn transformer."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mnrbm.deep.autoencoder import (
    CODE_UNITS,
    autoencoder,
    linear_autoencoder,
    reconstruction,
    unrolled,
)
from mnrbm.deep.labels import cd_gradient
from mnrbm.energy import Array, Parameters
from mnrbm.engine.ascent import Parts
from mnrbm.engine.batches import CHUNK_VALUES, LayerInput, Rows
from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.base import Transformer, layer_sizes
from mnrbm.estimators.joint import JointModel
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.finetuning import fine_tune
from mnrbm.fitting.ascent import HELD_ROWS, Ascent
from mnrbm.fitting.loop import Phase, Record, Stopping, TrainingData
from mnrbm.fitting.penalties import penalty_of
from mnrbm.fitting.pretraining import PROBE_ROWS
from mnrbm.inputs.selection import Selection
from mnrbm.io.errors import Argument, ArgumentError
from mnrbm.momentum import log_odds
from mnrbm.registry import register
from mnrbm.stacking import Layer, propagate
from mnrbm.units.kinds import Units
from mnrbm.units.machine import Machine, pass_up

ERROR = "validation_reconstruction_error"


@register
class DeepAutoencoder(Transformer, JointModel):
    """A stack under a linear code layer, unrolled and fine-tuned to rebuild its input.

    The code layer and the fine-tuning are trained by Adam, in NumPy.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, optional
        The units of two or more layers, from the input up to the code. By default 1,000, 500, 250
        and 30 for large images, with smaller lower layers if there are under 5,000 rows. Other
        data get 100, and a code a third as long as a row, but from 2 to 30.
    rbm : MixedNormRBM, or a list with one a layer, optional
        The template of the layers, as for `DBN`. Its penalty acts in pre-training. The code layer
        heeds its `n_iter`, `batch_size` and `weight_decay`, and takes the mixed norm of its values
        at a fixed `penalty_strength`. It has no probabilities, and so takes no other penalty.
    n_iter : int, optional
        Epochs of fine-tuning. By default 50, or as many as make 1,000 steps.
    batch_size : int
        The rows of a step of fine-tuning.
    learning_rate : "auto" or float
        Adam's peak step size in fine-tuning. It warms up, and then falls along a cosine.
    linear : "auto" or bool
        Keep the epoch that best rebuilds the validation rows, or PCA if that beats them all. If
        no such rows are given, 15% are held out. "auto" does unless there are 5,000 large images.
    random_state : int or RandomState, optional
        The seed of all phases.
    warm_start : bool
        Let `fit` fine-tune on from the last fit, for as many epochs again.
    verbose : bool
        Show a progress bar for each layer and phase.

    Attributes
    ----------
    rbms_ : list of MixedNormRBM
        The layers below the code, as pre-trained.
    coefs_, intercepts_ : list of array
        Each layer's weights (inputs × outputs) and biases, through the encoder and the decoder.
    code_mean_, code_covariance_ : array
        Those of the codes of up to 1,024 training rows.
    is_pca_ : bool
        Under `linear`: whether no epoch beat PCA, so that those layers compute PCA.
    history_ : list of dict
        One entry an epoch, through pre-training and fine-tuning.
    """

    _last_phase, _least_layers = "finetune", 2

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | None = None,
        *,
        rbm: Any = None,
        n_iter: int | None = None,
        batch_size: int = 100,
        learning_rate: float | str = "auto",
        linear: str | bool = "auto",
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes, self.rbm, self.n_iter = hidden_layer_sizes, rbm, n_iter
        self.batch_size, self.learning_rate, self.linear = batch_size, learning_rate, linear
        self.random_state, self.warm_start, self.verbose = random_state, warm_start, verbose

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def _unrolled(self) -> list[Layer]:
        check_is_fitted(self)
        return list(zip(self.coefs_, self.intercepts_, strict=True))

    def _hidden_layers(self) -> list[Layer]:
        return self._unrolled()[: len(self.rbms_) + 1]

    def _hidden_units(self) -> list[Units]:
        return [*super()._hidden_units(), CODE_UNITS]

    def _code(self, x: Array) -> Array:
        return pass_up(x, self._hidden_layers(), self._hidden_units())

    def _reconstruct(self, x: Array) -> Array:
        return self._visible_means(self._code(x), x)

    def _visible_means(self, h: Array, x: Array = None) -> Array:
        *hidden, (W, b) = self._unrolled()[len(self.rbms_) + 1 :]
        last = self._machine()._replace(theta=Parameters(W.T, b, hidden[-1][1]))
        return last.given(x).down(propagate(h, hidden))

    def _sample_means(
        self, n_samples: int, start: Array, rng: np.random.Generator, **chain: Any
    ) -> Array:
        for name, value in {"start": start, "n_temperatures": chain["n_temperatures"]}.items():
            if value is not None:
                fault = "A DeepAutoencoder has no chain. Leave out "
                raise ArgumentError(fault, Argument(name), ".")
        gaussian = self.code_mean_, self.code_covariance_
        return self._visible_means(rng.multivariate_normal(*gaussian, n_samples, method="eigh"))

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        self._check_settings()
        train = whole = self._select(data.X, self._templates()[0], data.sample_weight)
        self._size_for(whole)
        held_out = given = self._validation_rows(data)
        if (held := self._held_out(whole, given is not None)).any():
            train, held_out = whole.part(~held), whole.X[held]
        *lower, top = self._prepared_layers(train.X.shape[1])
        for index, rbm in enumerate(lower):
            yield from self._layer_phases(rbm, index, train, given)
        yield self._code_phase(top, self._numpy_input(len(lower), train)[0])
        phase = self._joint_phase(train, held_out, self._fine_tune)
        if held_out is None or not self._settings_["linear"]:
            yield phase
        elif not self._progress_.is_finished:
            yield from self._against_pca(phase, train, whole, held_out)

    def _against_pca(
        self, phase: Phase, train: Selection, whole: Selection, held_out: Rows
    ) -> Iterator[Phase]:
        """The phase, stopped early. Then the model takes on its best epoch, or else PCA."""
        x, layers = self._numpy_input(0, train, held_out)[1].probe(HELD_ROWS), self._unrolled()
        self._keep(self._pca(train))
        rivals_error = self._figures(x)["reconstruction_error"]
        self._keep(layers)

        def since_best(records: list[Record]) -> int:
            errors = [own[ERROR] for own in records if own["phase"] == self._last_phase]
            return len(errors) - 1 - int(np.argmin(errors)) if errors else 0

        def note_best(optimiser: Any) -> None:
            if self.history_[-1][ERROR] < rivals_error:
                self._best_ = self._unrolled()

        stopping = Stopping(since_best, patience=max(20, phase.n_epochs // 5))
        yield phase._replace(stopping=stopping, keep=note_best)
        self.is_pca_ = not hasattr(self, "_best_")
        self._beaten_ = self._unrolled() if self.is_pca_ else None
        self._keep(self._pca(whole) if self.is_pca_ else self.__dict__.pop("_best_"))
        self._note_codes(self._code(self._some_states(whole)))

    def _reopen(self) -> None:
        """Training goes on from the network, even if PCA had beaten it."""
        super()._reopen()
        if beaten := self.__dict__.pop("_beaten_", None):
            self._keep(beaten)
            self.is_pca_ = False

    def _some_states(self, rows: Selection) -> Array:
        n_rows = max(300, CHUNK_VALUES // rows.X.shape[1])
        return self._settled(self._numpy_input(0, rows)[0].probe(n_rows))

    def _pca(self, rows: Selection) -> list[Layer]:
        sizes, x = [rows.X.shape[1], *layer_sizes(self)], self._some_states(rows)
        return linear_autoencoder(x.astype(float), sizes, self._visible_units())

    def _code_phase(self, template: MixedNormRBM, rows: LayerInput) -> Phase:
        if not hasattr(self, "coefs_"):
            rng, n_codes = random_stream(template.random_state), template.n_components
            W = template.weight_scale * rng.standard_normal((rows.width, n_codes), np.float32)
            b = log_odds(rows.mean(), rows.n_seen)
            self._unroll(Parameters(W, b, np.zeros(n_codes, np.float32)), rows)
        settings, learn = self._adam_settings(template, rows), partial(self._learn_code, template)
        return self._adam_phase(len(self.rbms_), settings, rows, learn)

    def _learn_code(self, template: MixedNormRBM, ascent: Ascent) -> Parts:
        (W, a), (_, b) = self._unrolled()[len(self.rbms_) : len(self.rbms_) + 2]
        theta, norm = Parameters(*ascent.copies([W, b, a])), penalty_of(template, ascent.backend)
        machine = Machine(theta, ascent.steps.binary, CODE_UNITS)
        strength = template._strength()
        is_fixed_norm = template.penalty is None and template.target_activation is None

        def shift(z: Array) -> Array:
            return -strength * norm.gradient(z) if is_fixed_norm else 0 * z

        for _, x in ascent.batches():
            update, _ = cd_gradient(x, machine, shift, 1, ascent.steps, sample_visible=False)
            ascent.ascend([theta], [update], ascent.settings["weight_decay"])
        self._unroll(theta, ascent.rows)
        return [theta]

    def _fine_tune(self, ascent: Ascent) -> Parts:
        network, machine = autoencoder(self._unrolled(), ascent.backend), self._machine()
        n_parameters = sum(array.size for layer in network.layers for array in layer)
        adam = ascent.solver(n_parameters, ascent.settings["prior"] / ascent.rows.n_seen)
        batches = ((x, x) for _, x in ascent.batches(machine))
        network, _ = fine_tune(network, batches, reconstruction(ascent.fast(machine.visible)), adam)
        self._keep(network.layers)
        self._note_codes(self._code(self._settled(ascent.rows.probe(4 * PROBE_ROWS))))
        return network.layers

    def _unroll(self, top: Parameters, inputs: LayerInput) -> None:
        self._keep(unrolled([*(rbm.parameters() for rbm in self.rbms_), top]))
        self._note_codes(inputs.probe(4 * PROBE_ROWS) @ top.weights + top.hidden_bias)

    def _keep(self, layers: Sequence[Layer]) -> None:
        self.coefs_: list[Array] = [weights for weights, _ in layers]
        self.intercepts_: list[Array] = [bias for _, bias in layers]

    def _note_codes(self, codes: Array) -> None:
        self.code_mean_ = codes.mean(axis=0, dtype=float)
        self.code_covariance_ = np.atleast_2d(np.cov(codes.T, bias=True))
