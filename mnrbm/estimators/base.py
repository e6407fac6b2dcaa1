"""What every model shares: one `fit`, its encoder, its settings, and what it answers."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_array, check_is_fitted

from mnrbm.energy import Array
from mnrbm.engine.batches import Range, Rows, affordable, is_very_sparse
from mnrbm.estimators.generation import sample_layers
from mnrbm.estimators.likelihood import WITH_LIKELIHOOD
from mnrbm.fitting.defaults import STRUCTURE, arguments_of, recipe_of, resolve
from mnrbm.fitting.loop import (
    Attributes,
    Callback,
    Phase,
    Progress,
    Record,
    TrainingData,
    fitted_state,
    fresh_state,
    restore,
    train,
)
from mnrbm.inputs.encoder import Encoder
from mnrbm.inputs.frames import in_order, input_names
from mnrbm.inputs.look import choose_encoder, recipe_asked_by
from mnrbm.inputs.missing import filled, settled
from mnrbm.inputs.selection import Selection, select_rows
from mnrbm.registry import MIGRATIONS
from mnrbm.stacking import Layer
from mnrbm.units.kinds import Column, Units
from mnrbm.units.machine import Machine, pass_up

MEASURED_ROWS = 2000  # the most rows on which sparsity is measured
OF_READING = "encoder_", "n_features_in_", "feature_names_in_"


class Model(BaseEstimator):
    """A model supplies `_phases` and `_layers`. Its other answers have defaults.

    All that it has learnt is in attributes that end in `_`. They are what is saved.
    """

    random_state: Any
    verbose: bool
    warm_start: bool
    n_features_in_: int
    encoder_: Encoder
    history_: list[Record]
    _progress_: Progress
    _settings_: dict[str, Any]
    _sample_steps = 1000  # of a chain, unless `sample` is told otherwise

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        validation_data: Any = None,
        callback: Callback | None = None,
    ) -> Self:
        """Train from a fresh start, or under `warm_start` carry on.

        A fit that fails before its first epoch ends leaves the estimator as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array of shape (n_rows,), or (n_rows, n_outputs) for a regressor
            A classifier's labels, or a regressor's targets. Otherwise ignored.
        sample_weight : array of shape (n_rows,), optional
            How often an epoch is expected to see each row. A row of weight 0 is left out.
        X_val, y_val : array, optional
            Rows that are measured after each epoch, for `history_`, and never trained on.
        validation_data : array, or tuple (X, y), optional
            The same, as one argument.
        callback : function, optional
            Called as `callback(model)` after each epoch. Returning `True` stops the fit.
        """
        return self._fit(TrainingData(X, y, sample_weight, validation_data), X_val, y_val, callback)

    def metrics(self, X: Any, y: Any = None) -> dict[str, Any]:
        """The figures that the commands and the report show of some rows, by name.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data.
        y : array, optional
            Their labels or targets, for a model that predicts those.
        """

        def errors(x: Array) -> Array:
            squares = (x - self._reconstruct(self._settled(x))) ** 2
            return np.column_stack([np.nansum(squares, axis=1), np.isfinite(squares).sum(axis=1)])

        total, count = self._rows(X).in_float64(errors, max(layer_sizes(self))).sum(axis=0)
        return {"reconstruction_error": float(total / max(count, 1))}

    def resolved_params(self) -> dict[str, Any]:
        """The constructor's arguments, with the values that the fit used in the place of "auto".

        Before a fit, it shows the recipe for pixels, and leaves open what depends on the rows.
        """
        used = self._settings() | getattr(self, "_settings_", {})
        return {name: used[name] for name in arguments_of(self)}

    @property
    def data_kind_(self) -> str:
        return self.encoder_.kind

    @property
    def input_range_(self) -> Range:
        return self.encoder_.input_range

    @property
    def columns_(self) -> list[Column]:
        return self.encoder_.columns

    # What the package asks of a model. "Extend it" documents the first four.

    def _phases(self, data: TrainingData) -> Iterator[Phase]:
        """Its phases in turn. Each is asked for only when the one before has ended."""
        raise NotImplementedError

    def _layers(self) -> list[Any]:
        """Its fitted RBMs, from the input up. Before a fit there are none."""
        raise NotImplementedError

    def _sample_means(
        self, n_samples: int, start: Array, rng: np.random.Generator, **chain: Any
    ) -> Array:
        """For `sample`: the first layer's means, from chains that begin at any states `start`."""
        machines = [rbm._machine() for rbm in self._layers()]
        kept = getattr(top := self._layers()[-1], "chains_", None)
        return sample_layers(machines, top, n_samples, start, rng, kept=kept, **chain)

    def _likelihood(self, X: Any, annealing: Any) -> Any:
        """What `log_likelihood` returns."""
        raise TypeError(f"A {type(self).__name__} has no likelihood. {WITH_LIKELIHOOD}")

    def _machine(self) -> Machine:
        """The RBM that fills in missing cells. Its visible units begin with those of the input."""
        return self._layers()[0]._machine()

    def _check_settings(self) -> None:
        """Refuse a setting that is wrong whatever the data."""

    def _allows_missing(self) -> bool:
        """Whether the settings let NaN stand for a missing cell."""
        return False

    def _reopen(self) -> None:
        """Make a finished fit an unfinished one, so that its phases can run more epochs."""
        self._progress_.is_finished = False
        self._unresolve()

    def _extends(self, earlier: Any) -> bool:
        """Whether the epochs that it asks for, if they differ, follow on from an earlier fit's."""
        return False

    def _conclude(self, data: TrainingData) -> None:
        """What is left to do when a fit has ended or been stopped."""

    def _digestible(self, X: Any) -> Any:
        """An array that differs whenever the training data do, for a checkpoint to compare."""
        return X

    # Up through its layers, and down again.

    def _hidden_layers(self) -> list[Layer]:
        """The weights and the biases through which it passes rows up."""
        check_is_fitted(self)
        return [(rbm.components_.T, rbm.intercept_hidden_) for rbm in self._layers()]

    def _hidden_units(self) -> list[Units]:
        return [rbm._own_hidden_units() for rbm in self._layers()]

    def _visible_units(self) -> Units:
        return self._layers()[0]._visible_units()

    def _codes(self, X: Any, depth: int | None = None) -> Array:
        """A user's rows, passed up through so many layers: by default all."""
        layers, units = self._hidden_layers()[:depth], self._hidden_units()
        rows, width = self._rows(X), max(len(bias) for _, bias in layers)
        if as_sparse := rows.stays_sparse and is_very_sparse(rows.source):
            # SciPy would otherwise copy the weights for each chunk.
            layers = [(np.ascontiguousarray(weights), bias) for weights, bias in layers]
        return rows.each(lambda x: pass_up(self._settled(x), layers, units), width, as_sparse)

    def _activations(self, x: Array) -> list[Array]:
        """For some visible states, the mean of each RBM's hidden layer."""
        layers, units = self._hidden_layers()[: len(self._layers())], self._hidden_units()
        return [x := pass_up(x, [layer], [own]) for layer, own in zip(layers, units, strict=False)]

    def _activations_on(self, X: Any) -> list[Array]:
        """The same, for a sample of a user's rows."""
        step = math.ceil(X.shape[0] / affordable(MEASURED_ROWS, X.shape[1]))
        return self._activations(self._apply(lambda x: x, X[::step], 1))

    def _visible_means(self, h: Array, x: Array = None) -> Array:
        """From the top layer down to the first layer's means, which stand for any states `x`."""
        first, *upper = (rbm._machine() for rbm in self._layers())
        for machine in reversed(upper):
            h = machine.down(h)
        return first.given(x).down(h)

    def _reconstruct(self, x: Array) -> Array:
        return self._visible_means(self._activations(x)[-1], x)

    # Rows, through the encoder.

    def _select(
        self, X: Any, first: Any, sample_weight: Any, y: Any = None, is_part: bool = False
    ) -> Selection:
        """The rows that these weights select, encoded. No other row has a say in anything."""
        chosen = select_rows(X, y, sample_weight, first.batch_size)
        return chosen._replace(X=self._training_rows(chosen.X, first, chosen.weights, is_part))

    def _training_rows(self, X: Any, first: Any, weights: Array, is_part: bool = False) -> Rows:
        """The first to arrive choose the encoder, under the settings of the RBM `first`."""
        if hasattr(self, "encoder_"):
            return self._rows(X)
        self.encoder_, rows = choose_encoder(X, weights, first, self, is_part)
        self.__dict__.update(fresh_state(self._draw_seed()))
        return rows

    def _checked(self, X: Any) -> Any:
        """A user's rows, with their columns in the model's order and their cells as they are."""
        if not hasattr(self, "encoder_"):
            check_is_fitted(self)
        # scikit-learn checks the names that came from a frame, but not those from a file.
        if not hasattr(self, "feature_names_in_") and (names := input_names(self)):
            X = in_order(X, names, "X")
        return self.encoder_.check(X, self)

    def _rows(self, X: Any) -> Rows:
        X = self._checked(X)
        return self.encoder_.encode(X)

    def _validation_rows(self, data: TrainingData) -> Any:
        return None if data.X_val is None else self._rows(data.X_val)

    def _apply(self, function: Callable[[Array], Array], X: Any, width: int) -> Array:
        """Apply a function, whose arrays are at most `width` wide, to the states of some rows."""
        return self._rows(X).each(lambda x: function(self._settled(x)), width)

    def _settled(self, x: Array) -> Array:
        return settled(x, self._machine) if self.encoder_.takes_missing else x

    def _filled(self, rows: Rows | None, machine: Machine | None = None) -> Any:
        if rows is None or not self.encoder_.takes_missing:
            return rows
        return filled(rows, machine or self._machine())

    def _decoded(self, x: Array, form: str, like: Any = None) -> Any:
        return self.encoder_.decode(x, self._visible_units(), form, self, like)

    def _reading(self) -> Attributes:
        """The state from which another model reads rows as this one does."""
        return {name: value for name, value in vars(self).items() if name in OF_READING}

    # Settings, through the table of defaults.

    def _settings(self, **facts: Any) -> dict[str, Any]:
        """Its arguments, and its recipe's values as far as the fit and these facts tell them."""
        has_looked, visible = hasattr(self, "encoder_"), getattr(self, "visible", None)
        recipe = recipe_of(self, self.encoder_.recipe if has_looked else recipe_asked_by(visible))
        return arguments_of(self) | resolve(self, recipe, getattr(self, "_settings_", {}) | facts)

    def _resolve(self, **facts: Any) -> dict[str, Any]:
        """The same, and the model keeps what the recipe has had a say in."""
        settings = self._settings(**facts)
        recipe = recipe_of(self, self.encoder_.recipe)
        self._settings_ = {name: settings[name] for name in recipe if name in settings}
        return settings

    def _unresolve(self) -> None:
        self._settings_ = {k: v for k, v in self._settings_.items() if k in STRUCTURE}

    def _fit(self, data: TrainingData, X_val: Any, y_val: Any, callback: Callback | None) -> Self:
        if X_val is not None and data.validation is not None:
            raise ValueError("Give either X_val or validation_data.")
        data = data if X_val is None else data._replace(validation=(X_val, y_val))
        is_warm = self.warm_start and self._layers()
        train(self, self._warm_state() if is_warm else {}, data, callback)
        return self

    def _warm_state(self) -> Attributes:
        """A copy of the fit, reopened, whose epochs count afresh from here."""
        restore(warm := copy.copy(self), copy.deepcopy(fitted_state(self)))
        warm._reopen()
        for model in warm, *warm._layers():
            model._progress_.warm_from = len(model.history_)
        return fitted_state(warm)

    def _draw_seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self))  # without scikit-learn's version, of which a change would warn

    def __setstate__(self, state: dict[str, Any]) -> None:
        for migrate in MIGRATIONS:
            state = migrate(type(self), state)
        self.__dict__.update(state)

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self._layers())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self._allows_missing()
        if tags.transformer_tags:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model):
    """A model whose top layer is a code, from which it can rebuild a row."""

    __metadata_request__inverse_transform = {"H": UNUSED}

    def transform(self, X: Any) -> Array:
        """The code of each row: the mean of the top layer. For binary units it is p(h_j = 1 | x).

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data.
        """
        return self._codes(X)

    def inverse_transform(self, H: Any) -> Array:
        """The expected row given each code, on the input's own scale.

        Parameters
        ----------
        H : array with a column for each unit of the top layer
            Its states or its means, such as `transform` returns.
        """
        check_is_fitted(self)
        names = self.get_feature_names_out()
        h = check_array(in_order(H, names, "H"), dtype=[np.float64, np.float32])
        if h.shape[1] != len(names):
            raise ValueError(
                f"H has {h.shape[1]} columns, but the model has {len(names)} hidden "
                "units. Pass what transform returns."
            )
        return self._decoded(self._visible_means(h), "expected", H)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error of a pass up and down. Higher is better.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            Rows on the scale of the training data. The error is that of their visible units.
        y : None
            Ignored.
        """
        return -self.metrics(X)["reconstruction_error"]

    @property
    def _n_features_out(self) -> int:
        return layer_sizes(self)[-1]


def layer_sizes(model: Model) -> list[int]:
    """The units of each hidden layer of a fitted model."""
    return [len(bias) for _, bias in model._hidden_layers()]


def check_settings(model: Model) -> None:
    """Refuse a setting that is wrong whatever the data, before any are read."""
    model._check_settings()
