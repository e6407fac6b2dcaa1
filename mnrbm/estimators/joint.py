"""What the deep models share: some layers that Adam pre-trains, and a phase for all layers."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from mnrbm.energy import Array
from mnrbm.engine.ascent import Parts
from mnrbm.engine.backends import NumpyBackend
from mnrbm.engine.batches import LayerInput, Rows, count_batches
from mnrbm.estimators.dbn import Stack
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.fitting.ascent import Ascent, ascent_phase
from mnrbm.fitting.defaults import for_adam
from mnrbm.fitting.loop import Phase, Record
from mnrbm.inputs.arguments import check_choice, check_number, of_rbm
from mnrbm.inputs.selection import Selection, held_at_random
from mnrbm.io.errors import Argument, ArgumentError

Learn = Callable[[Ascent], Parts]  # one epoch


class JointModel(Stack):
    """A stack whose layers are then trained together, in NumPy, as the phase `_last_phase`."""

    _last_phase: ClassVar[str]
    _least_layers: ClassVar[int]
    n_iter: int | None
    batch_size: int

    def _is_pretraining(self) -> bool:
        return False

    def _settings(self, **facts: Any) -> dict[str, Any]:
        return super()._settings(n_features=getattr(self, "n_features_in_", None), **facts)

    def _check_settings(self) -> None:
        number, name = partial(check_number, owner=type(self).__name__), type(self).__name__
        number("n_iter", self.n_iter, 0, whole=True, unless=None)
        number("learning_rate", self._settings()["learning_rate"], 0)
        for count in {"batch_size", "n_gibbs_steps", "n_mean_field_steps"} & vars(self).keys():
            number(count, getattr(self, count), 1, whole=True)
        check_choice("linear", getattr(self, "linear", False), ("auto", False, True), owner=name)
        if len(templates := self._templates()) < self._least_layers:
            fault = f" needs at least {self._least_layers} layers in a {name}."
            raise ArgumentError(Argument("hidden_layer_sizes"), fault)
        if any(rbm.hidden != "binary" for rbm in templates):
            raise ArgumentError(f"A {name} needs ", of_rbm("hidden", "binary"), ".")

    def _held_out(self, train: Selection, has_own: bool) -> Array:
        """A mask of the rows that judge it against its linear rival, unless the user has some."""
        share = self._settings()["validation_fraction"] * (self._settings()["linear"] > has_own)
        return held_at_random(len(train.X), train.y, share, self._progress_.seed)

    def _numpy_input(self, index: int, train: Selection, held_out: Rows | None = None) -> Any:
        return self._layer_input(index, train, held_out, NumpyBackend())

    def _adam_settings(self, rbm: MixedNormRBM, rows: LayerInput) -> dict[str, Any]:
        """Those of a layer that Adam pre-trains, as its template has them. The layer keeps them."""
        rbm._settings_ |= for_adam(rbm, self._resolve(), count_batches(rows.n_seen, rbm.batch_size))
        return rbm.resolved_params()

    def _start_layer(self, rbm: MixedNormRBM, index: int, rows: LayerInput) -> None:
        rbm._prepare(rows)
        rbm._progress_.is_finished = True  # as an RBM, it has no epochs of its own to run
        self.rbms_[index : index + 1] = [rbm]

    def _adam_phase(self, index: int, *task: Any) -> Phase:
        return ascent_phase(self, {"phase": "pretrain", "layer": index}, *task)

    def _joint_phase(self, train: Selection, held_out: Rows | None, learn: Learn) -> Phase:
        rows, validation = self._numpy_input(0, train, held_out)
        settings = self._resolve(n_batches=count_batches(rows.n_seen, self.batch_size))
        position = {"phase": self._last_phase}
        return ascent_phase(self, position, settings, rows, learn, validation, self._figures)

    def _figures(self, x: Array) -> Record:
        """For `history_`: how well the whole model rebuilds some states, and how sparse it is."""
        whole = self._settled(x)
        units = np.hstack(self._activations(whole))
        error = np.nanmean(np.square(self._reconstruct(whole) - x))
        return {"reconstruction_error": float(error), "mean_activation": float(units.mean())}
