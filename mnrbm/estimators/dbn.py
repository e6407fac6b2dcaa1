"""A stack of RBMs, as a scikit-learn transformer."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from mnrbm.deep.wake_sleep import untied
from mnrbm.energy import Array
from mnrbm.engine.batches import LayerInput, Rows
from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.base import Model, Transformer, layer_sizes
from mnrbm.estimators.likelihood import Annealing, Likelihood, belief_bound
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.fitting.hardware import check_memory, training_backend
from mnrbm.fitting.loop import Phase, TrainingData, fitted_state, fresh_state, restore
from mnrbm.fitting.penalties import penalty_of
from mnrbm.inputs.arguments import check_number
from mnrbm.inputs.frames import as_output
from mnrbm.inputs.scaled import ScaledEncoder, warn_if_apart
from mnrbm.inputs.selection import Selection, joined, select_rows
from mnrbm.registry import register
from mnrbm.stacking import Layer
from mnrbm.units.machine import Machine


def layer_templates(sizes: Any, rbm: Any) -> list[MixedNormRBM]:
    """An unfitted RBM for each layer, from one template or from a list of them."""
    sizes = np.atleast_1d(sizes).tolist()
    for size in sizes or [sizes]:
        check_number("hidden_layer_sizes", size, 1, whole=True)
    shared = not isinstance(rbm, list | tuple)
    templates = [MixedNormRBM() if rbm is None else rbm] * len(sizes) if shared else rbm
    if len(templates) != len(sizes) or not all(isinstance(t, MixedNormRBM) for t in templates):
        raise ValueError(f"rbm must be a MixedNormRBM, or a list of {len(sizes)}: one a layer.")
    for size, template in zip(sizes, templates, strict=True):
        if np.iterable(template.groups):
            reach = 1 + max((np.max(group, initial=0) for group in template.groups), default=0)
            if size not in (reach, template._size()) or (shared and len(set(sizes)) > 1):
                raise ValueError(
                    f"The index lists in groups are for one size of layer, and do not suit layers "
                    f"of {sizes} units. Make groups a function of the size, or give a list of "
                    "RBMs, each with its own n_components and groups."
                )
    return [clone(t).set_params(n_components=n) for n, t in zip(sizes, templates, strict=True)]


class StackEstimator(Model):
    """An estimator whose `rbm` may be `None` or a list, and still takes `rbm__…` settings."""

    rbm: Any
    rbms_: list[MixedNormRBM]

    def _layers(self) -> list[Any]:
        return getattr(self, "rbms_", [])

    def _allows_missing(self) -> bool:
        first = self.rbm[0] if isinstance(self.rbm, list | tuple) and self.rbm else self.rbm
        return first is None or (isinstance(first, MixedNormRBM) and first._allows_missing())

    def _given_templates(self) -> list[Any]:
        return list(self.rbm) if isinstance(self.rbm, list | tuple) else [self.rbm]

    def _default_rbm(self) -> Any:
        """The template that `rbm=None` stands for."""
        return MixedNormRBM()

    def _reopen(self) -> None:
        super()._reopen()
        for rbm in self._layers() if self._is_pretraining() else ():
            rbm._reopen()

    def _is_pretraining(self) -> bool:
        """Whether more epochs would go to its layers, and not to a later phase."""
        return True

    def _extends(self, earlier: Any) -> bool:
        pairs = list(zip(self._given_templates(), earlier._given_templates(), strict=True))
        if not hasattr(self, "n_iter"):
            return all(isinstance(new, MixedNormRBM) and new._extends(old) for new, old in pairs)
        is_alike = all(getattr(a, "n_iter", None) == getattr(b, "n_iter", None) for a, b in pairs)
        return is_alike and (self.n_iter or 0) > (earlier.n_iter or 0)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those named `rbm__…` go to every layer, `n_components` included."""
        nested = {name[5:]: params.pop(name) for name in list(params) if name.startswith("rbm__")}
        # A stack sets each layer's size itself, so the template's alone would change nothing.
        if "n_components" in nested and hasattr(self, "hidden_layer_sizes"):
            depth = np.size(self.hidden_layer_sizes)
            params.setdefault("hidden_layer_sizes", (nested["n_components"],) * depth)
        super().set_params(**params)
        if nested:
            self.rbm = self._default_rbm() if self.rbm is None else self.rbm
            for template in self._given_templates():
                template.set_params(**nested)
        return self

    def _checked_y(self, X: Any, y: Any, as_array: Callable[[Any], Array]) -> Array:
        if y is None:
            owner = type(self).__name__
            raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
        check_consistent_length(X, y := as_array(y))
        return y

    def _select_both(self, data: TrainingData, first: Any) -> tuple[Selection, Selection]:
        """The labelled rows and all the rows, encoded. All have a say in how they are read."""
        if data.unlabelled is None:
            return (train := self._select(data.X, first, data.sample_weight, data.y)), train
        train = select_rows(data.X, data.y, data.sample_weight, first.batch_size)
        n_labelled, X = len(train.y), joined(train.X, data.unlabelled)
        if (weights := train.weights) is not None:
            weights = np.concatenate([weights, np.ones(X.shape[0] - n_labelled)])
        rows = self._training_rows(X, first, weights)
        if len(rows) > n_labelled:
            warn_if_apart(rows[:n_labelled], rows[n_labelled:])
        return train._replace(X=rows[:n_labelled]), Selection(rows, None, weights)

    def _validation_set(
        self, data: TrainingData, as_targets: Callable[[Any], Array]
    ) -> Selection | None:
        if (rows := self._validation_rows(data)) is None:
            return None
        if not (isinstance(data.validation, tuple) and len(data.validation) == 2):
            raise ValueError(f"A {type(self).__name__}'s validation_data must be a tuple (X, y).")
        return Selection(rows, self._checked_y(rows, data.validation[1], as_targets), None)

    def _layer_seed(self, index: int) -> int:
        return int(random_stream(self._progress_.seed, index).integers(2**31 - 1))


class Stack(StackEstimator):
    """An estimator that begins by training its RBMs one after another."""

    hidden_layer_sizes: Any

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        train = self._select(data.X, self._templates()[0], data.sample_weight)
        self._size_for(train)
        return self._layer_by_layer(train, self._validation_rows(data))

    def _size_for(self, train: Selection) -> None:
        """Settle its structure by the number of rows, unless training has begun."""
        if not self._layers():
            self._resolve(n_rows=len(train.X) if train.weights is None else train.weights.sum())

    def _layer_by_layer(self, train: Selection, held_out: Rows | None) -> Iterator[Phase]:
        for index, rbm in enumerate(self._prepared_layers(train.X.shape[1])):
            yield from self._layer_phases(rbm, index, train, held_out)

    def _templates(self) -> list[MixedNormRBM]:
        return layer_templates(self._settings()["hidden_layer_sizes"], self.rbm)

    def _prepared_layers(self, n_inputs: int) -> list[MixedNormRBM]:
        """An RBM for each layer, in the state that it has reached."""
        rbms = self._templates()
        check_memory([n_inputs, *(rbm.n_components for rbm in rbms)], copies=6)
        for index, rbm in enumerate(rbms):  # a mistake in the last should not wait for the first
            rbm.set_params(random_state=self._layer_seed(index), verbose=self.verbose)
            reading = self._stack_on(rbm, rbms[index - 1]) if index else self._reading()
            begun, fresh = self._layers(), reading | fresh_state(rbm.random_state)
            restore(rbm, fitted_state(begun[index]) if index < len(begun) else fresh)
            rbm._check_settings()
            penalty_of(rbm, training_backend(rbm))
        # Layers come back from a checkpoint without the user's code, which the templates have.
        self.rbms_ = rbms[: len(self._layers())]
        return rbms

    def _stack_on(self, rbm: MixedNormRBM, below: MixedNormRBM) -> dict[str, Any]:
        """Give an upper layer the hidden units of the one below. Returns how it reads them."""
        # A name speaks of the user's columns, and a shared template of the first layer.
        is_own = isinstance(self.rbm, list | tuple)
        if isinstance(rbm.visible, str | Mapping | None) or not is_own:
            rbm.visible = below.hidden
        input_range = (0.0, 1.0) if below.hidden == "binary" else None
        rbm.input_range = input_range or "auto"
        encoder = ScaledEncoder("binary", input_range)
        return {"n_features_in_": below.n_components, "encoder_": encoder}

    def _below(self, index: int) -> list[Machine]:
        """The machines through which the rows reach this layer in pre-training."""
        return [rbm._machine() for rbm in self.rbms_[:index]]

    def _layer_input(
        self, index: int, train: Selection, held_out: Rows | None, backend: Any
    ) -> tuple[LayerInput, LayerInput | None]:
        """A layer's input, and that of any validation rows. Above the first none is missing."""
        X = train.X
        if index:
            X, held_out = (self._filled(rows, self.rbms_[0]._machine()) for rows in (X, held_out))
        rows = LayerInput(X, backend, self._below(index), train.weights)
        return rows, rows.alike(held_out)

    def _layer_phases(
        self, rbm: MixedNormRBM, index: int, train: Selection, held_out: Rows | None
    ) -> Iterator[Phase]:
        """Train one layer. Its input lives only as long as this call."""
        if rbm._progress_.is_finished:
            return
        rows, validation = self._layer_input(index, train, held_out, training_backend(rbm))
        phase = rbm._pretraining(rows, validation)
        self.rbms_[index : index + 1] = [rbm]
        yield phase._replace(position=phase.position | {"layer": index})
        rbm._diagnose(rows)


@register
class DBN(Transformer, Stack):
    """A deep belief network: RBMs trained one after another, each on the output of the last.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, optional
        The units of each layer, from the input up. By default 500, 500 and 2,000 for large images,
        but fewer if there are under 5,000 rows. Other data get one layer of 100.
    rbm : MixedNormRBM, or a list with one a layer, optional
        The template that each layer clones. The stack sets its size, seed and verbosity.
        Only the first layer scales its input, or has kinds of unit by name. The others have the
        hidden units of the layer below, unless their own template in a list has an object as
        `visible`.
    random_state : int or RandomState, optional
        The seed from which each layer's derives.
    warm_start : bool
        Let `fit` carry on from the last fit, for as many epochs again.
    verbose : bool
        Show a progress bar for each layer.

    Attributes
    ----------
    rbms_ : list of MixedNormRBM
        The layers. During a fit, or after a stopped one, those that have begun.
    input_range_ : (low, high)
        The first layer's range.
    history_ : list of dict
        One entry an epoch, layer after layer.
    """

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | None = None,
        *,
        rbm: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes, self.rbm = hidden_layer_sizes, rbm
        self.random_state, self.warm_start, self.verbose = random_state, warm_start, verbose

    def transform(self, X: Any, layer: int = -1) -> Array:
        """The hidden probabilities of one layer, for each row.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data.
        layer : int
            The layer's place in `rbms_`. By default the top one.
        """
        n_layers = len(layer_sizes(self))
        check_number("layer", layer, -n_layers, below=n_layers, whole=True)
        codes = self._codes(X, depth := layer % n_layers + 1)
        names = [f"{type(self).__name__.lower()}{j}" for j in range(codes.shape[1])]
        names = self.get_feature_names_out() if depth == n_layers else names
        return as_output(self, codes, names, X)

    def hidden_layers(self) -> list[Layer]:
        """The weights (inputs × outputs) and the biases of each layer, from the input up."""
        return self._hidden_layers()

    def _likelihood(self, X: Any, annealing: Annealing) -> Likelihood:
        check_is_fitted(self)
        first, *upper = (rbm._machine() for rbm in self.rbms_)
        if not upper:
            return self.rbms_[0]._likelihood(X, annealing)
        if not all(machine.visible.is_binary for machine in upper):
            raise ValueError(
                "A DBN's bound needs binary visible units in all layers but the first."
            )
        layers = [untied(machine.theta) for machine in (first, *upper[:-1])]
        return belief_bound(self, X, layers, upper[-1], annealing)

    def _network_layers(self) -> list[Layer]:
        """The hidden layers of a network that is fine-tuned from it."""
        return self._hidden_layers()

    def _network_input(self) -> Callable[[Array], Array] | None:
        """From visible states to the input of those layers, unless they read the states alone."""
        return None


# scikit-learn wraps `transform` so as to give any output the top layer's names, which fit no other.
DBN.transform = inspect.unwrap(DBN.transform)  # type: ignore[method-assign]
