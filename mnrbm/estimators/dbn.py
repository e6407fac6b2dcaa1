"""A stack of RBMs, as a scikit-learn transformer."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from mnrbm.deep.wake_sleep import untied
from mnrbm.energy import Array
from mnrbm.engine.batches import LayerInput
from mnrbm.engine.randomness import random_stream
from mnrbm.estimators.base import Epoch, Model
from mnrbm.estimators.checks import check_number
from mnrbm.estimators.diagnostics import warn_of_trouble
from mnrbm.estimators.frames import as_output
from mnrbm.estimators.hardware import check_memory
from mnrbm.estimators.likelihood import belief_bound
from mnrbm.estimators.look import some_rows, warn_if_apart
from mnrbm.estimators.rbm import MixedNormRBM, checked_codes
from mnrbm.estimators.selection import Selection, joined, select_rows
from mnrbm.registry import register
from mnrbm.stacking import Layer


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
            if size not in (reach, template.n_components) or (shared and len(set(sizes)) > 1):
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

    def layers(self) -> list[Any]:
        return getattr(self, "rbms_", [])

    def takes_missing(self) -> bool:
        first = self.rbm[0] if isinstance(self.rbm, list | tuple) and self.rbm else self.rbm
        return first is None or (isinstance(first, MixedNormRBM) and first.takes_missing())

    def templates(self) -> list[Any]:
        return list(self.rbm) if isinstance(self.rbm, list | tuple) else [self.rbm]

    def extends(self, earlier: Any) -> bool:
        pairs = zip(self.templates(), earlier.templates(), strict=True)
        return all(isinstance(new, MixedNormRBM) and new.extends(old) for new, old in pairs)

    def _tunes_longer_than(self: Any, earlier: Any) -> bool:
        """Whether it asks for the same pre-training, and then for more epochs."""
        before, now = ([getattr(t, "n_iter", None) for t in m.templates()] for m in (earlier, self))
        return now == before and (self.n_iter or 0) > (earlier.n_iter or 0)

    def default_rbm(self) -> MixedNormRBM:
        """The template that `rbm=None` stands for."""
        return MixedNormRBM()

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those named `rbm__…` go to every layer, `n_components` included."""
        nested = {name[5:]: params.pop(name) for name in list(params) if name.startswith("rbm__")}
        # A stack sets each layer's size itself, so the template's alone would change nothing.
        if "n_components" in nested and hasattr(self, "hidden_layer_sizes"):
            depth = np.size(self.hidden_layer_sizes)
            params.setdefault("hidden_layer_sizes", (nested["n_components"],) * depth)
        super().set_params(**params)
        if nested:
            self.rbm = self.default_rbm() if self.rbm is None else self.rbm
            for template in self.templates():
                template.set_params(**nested)
        return self

    def _checked_y(self, X: Any, y: Any, as_array: Callable[[Any], Array]) -> Array:
        if y is None:
            owner = type(self).__name__
            raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
        check_consistent_length(X, y := as_array(y))
        return y

    def _select_both(
        self, X: Any, y: Array, weights: Any, unlabelled: Any, first: Any
    ) -> tuple[Selection, Selection]:
        """The labelled rows and all the rows, checked. All have a say in how they are read."""
        if unlabelled is None:
            return (train := self._select(X, first, weights, y)), train
        train = select_rows(X, y, weights, first.resolved_params()["batch_size"])
        n_labelled, X = len(train.y), joined(train.X, unlabelled)
        if (weights := train.weights) is not None:
            weights = np.concatenate([weights, np.ones(X.shape[0] - n_labelled)])
        X = self._training_rows(X, first, weights, is_part=False)
        if X.shape[0] > n_labelled:
            warn_if_apart(*(some_rows(part) for part in (X[:n_labelled], X[n_labelled:])))
        return train._replace(X=X[:n_labelled]), Selection(X, None, weights)

    def _validation_set(
        self, validation_data: Any, as_targets: Callable[[Any], Array]
    ) -> Selection | None:
        if (X := self._validation_rows(validation_data)) is None:
            return None
        if not (isinstance(validation_data, tuple) and len(validation_data) == 2):
            raise ValueError(f"A {type(self).__name__}'s validation_data must be a tuple (X, y).")
        return Selection(X, self._checked_y(X, validation_data[1], as_targets), None)


class Stack(StackEstimator):
    """An estimator that begins by training its RBMs one after another."""

    hidden_layer_sizes: Any

    def _templates(self) -> list[MixedNormRBM]:
        return layer_templates(self.hidden_layer_sizes, self.rbm)

    def _below(self, index: int) -> list[Layer]:
        """The layers through which the rows reach this one in pre-training."""
        return [(rbm.components_.T, rbm.intercept_hidden_) for rbm in self.rbms_[:index]]

    def epochs_on(self, X: Any, held_out: Any, weights: Array = None) -> Iterator[Epoch]:
        """The epochs that are left, layer after layer, on rows that have been checked."""
        for index, rbm in enumerate(self._prepared_layers(X.shape[1])):
            yield from self._train_layer(rbm, index, X, held_out, weights)

    def _prepared_layers(self, n_inputs: int) -> list[MixedNormRBM]:
        """An RBM for each layer, in the state that it has reached."""
        rbms = self._templates()
        check_memory([n_inputs, *(rbm.n_components for rbm in rbms)], copies=6)
        for index, rbm in enumerate(rbms):  # a mistake in the last should not wait for the first
            self._make_layer(rbm, index, rbms[index - 1].n_components if index else None)
        # Layers come back from a checkpoint without the user's code, which the templates have.
        self.rbms_ = rbms[: len(self.layers())]
        return rbms

    def _epochs(
        self, X: Any, y: Any, validation_data: Any, sample_weight: Any = None
    ) -> Iterator[Epoch]:
        first = self._templates()[0]
        chosen = self._select(X, first, sample_weight)
        return self.epochs_on(chosen.X, self._validation_rows(validation_data), chosen.weights)

    def _make_layer(self, rbm: MixedNormRBM, index: int, n_below: int | None) -> None:
        """Give a fresh clone its seed and its input, or the state that its layer has reached."""
        seed = int(random_stream(self.seed_, index).integers(2**31 - 1))
        rbm.set_params(random_state=seed, verbose=self.verbose)
        expected = self.input_state()
        if n_below is not None:
            # A name speaks of the user's columns, and a shared template of the first layer.
            if isinstance(rbm.visible, str | Mapping | None) or not isinstance(
                self.rbm, list | tuple
            ):
                rbm.visible = "binary"
            rbm.input_range = 0.0, 1.0
            expected = {"n_features_in_": n_below, "input_range_": rbm.input_range}
        begun, fresh = self.layers(), expected | {"seed_": seed, "history_": []}
        rbm.set_state(begun[index].get_state() if index < len(begun) else fresh)
        rbm.step_settings(rbm.training_backend())

    def _train_layer(
        self,
        rbm: MixedNormRBM,
        index: int,
        X: Any,
        held_out: Any,
        weights: Array,
    ) -> Iterator[Epoch]:
        """Train one layer. Its input lives only as long as this call."""
        if rbm.has_finished():
            return
        X, held_out = (self.filled(rows) if index else rows for rows in (X, held_out))
        rows = LayerInput(X, self.input_range_, rbm.training_backend(), self._below(index), weights)
        epochs = rbm.epochs_on(rows, rows.alike(held_out))
        self.rbms_[index : index + 1] = [rbm]
        for record, total in epochs:
            rbm.history_.append(record | {"layer": index})
            yield Epoch(rbm.history_[-1], total)
        if rbm.n_iter_:
            warn_of_trouble(rbm, rows)


@register
class DBN(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Stack):
    """A deep belief network: RBMs trained one after another, each on the output of the last.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
        The units of each layer, from the input up.
    rbm : MixedNormRBM, or a list with one a layer, optional
        The template that each layer clones. The stack sets its size, seed and verbosity.
        Only the first layer scales its input, or has kinds of unit by name. The others have binary
        units, unless their own template in a list has an object as `visible`.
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
        hidden_layer_sizes: Sequence[int] = (500, 500, 2000),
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
        layers = self.hidden_layers()
        check_number("layer", layer, -len(layers), below=len(layers), whole=True)
        layers = layers[: layer % len(layers) + 1]
        codes = self.encode(X, layers)
        names = [f"{type(self).__name__.lower()}{j}" for j in range(codes.shape[1])]
        is_top = len(layers) == len(self.rbms_)
        return as_output(self, codes, self.get_feature_names_out() if is_top else names, X)

    def inverse_transform(self, H: Any) -> Array:
        """Pass the top layer down through the others, to the input's own scale.

        Parameters
        ----------
        H : array of shape (n_rows, hidden_layer_sizes[-1])
            The top layer's states or probabilities, such as `transform` returns.
        """
        return self.in_own_terms(self.visible_means(checked_codes(self, H)), H, "expected")

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error of a pass to the top layer and back. Higher is better.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data. The error is that of their visible units.
        y : None
            Ignored.
        """
        return -self.metrics(X)["reconstruction_error"]

    def likelihood(self, X: Any, method: str, rng: np.random.Generator, **annealing: int) -> Any:
        check_is_fitted(self)
        first, *upper = self.rbms_
        if not upper:
            return first.likelihood(X, method, rng, **annealing)
        if not all(rbm.is_binary() for rbm in upper):
            raise ValueError(
                "A DBN's bound needs binary visible units in all layers but the first."
            )
        layers = [untied(rbm.parameters()) for rbm in self.rbms_[:-1]]
        return belief_bound(first, X, layers, upper[-1], method, rng, **annealing)

    def network_layers(self) -> list[Layer]:
        """The hidden layers of a network that is fine-tuned from it."""
        return self.hidden_layers()

    def network_input(self) -> Callable[[Array], Array] | None:
        """From visible states to the input of those layers, unless they read the states alone."""
        return None

    @property
    def _n_features_out(self) -> int:
        return len(self.rbms_[-1].components_)


# scikit-learn wraps `transform` so as to give any output the top layer's names, which fit no other.
DBN.transform = inspect.unwrap(DBN.transform)  # type: ignore[method-assign]
