"""The fitted attributes of format 1, as today's encoder, progress and settings."""

from typing import Any

import numpy as np

from mnrbm.estimators.autoencoder import DeepAutoencoder
from mnrbm.estimators.dbn import DBN
from mnrbm.estimators.network import NetworkEstimator
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.fitting.defaults import recipe_of, resolve
from mnrbm.fitting.loop import Attributes, Progress
from mnrbm.inputs.counts import CountEncoder
from mnrbm.inputs.encoder import Encoder
from mnrbm.inputs.evidence import IMAGE_WIDTH
from mnrbm.inputs.photos import PhotoEncoder
from mnrbm.inputs.scaled import ScaledEncoder
from mnrbm.inputs.table import TableEncoder

REPLACED = {
    *("data_kind_", "input_range_", "takes_missing_", "columns_", "length_", "n_channels_"),
    *("seed_", "earlier_epochs_", "motion_", "is_settled_", "standardized_"),
}
NOW_PRIVATE = "offset_", "step_sizes_", "steering_", "n_gibbs_calls_"  # of an RBM
COLUMN_KEYS = {"bend": "transform", "heap": "spike"}


def with_todays_attributes(kind: type, state: Attributes) -> Attributes:
    """A model's arguments and attributes. Those of the models inside it are up to date already."""
    if "seed_" not in state:  # it is unfitted, or of today
        return state
    layers = state.get("rbms_") or getattr(state.get("dbn_"), "rbms_", [])
    for upper in layers[1:] if "n_channels_" not in state else ():
        upper.encoder_.kind = "binary"
    private = NOW_PRIVATE if issubclass(kind, MixedNormRBM) else ()
    kept = {f"_{k}" if k in private else k: v for k, v in state.items() if k not in REPLACED}
    encoder, settings = _encoder(state, layers), _settings(kind, state)
    return kept | {
        "encoder_": encoder,
        "_progress_": _progress(kind, state),
        "_settings_": settings,
    }


def _encoder(state: Attributes, layers: list[Any]) -> Encoder:
    if "n_channels_" in state:
        return PhotoEncoder(state["n_channels_"])
    if "columns_" in state:
        renamed = [{COLUMN_KEYS.get(k, k): v for k, v in own.items()} for own in state["columns_"]]
        return TableEncoder(renamed)
    if state.get("data_kind_") == "counts":
        return CountEncoder(state.get("length_") or layers[0].length_)
    # The first two releases did not look at the data, so their kind is judged by their width.
    kind = state.get("data_kind_", "pixels" if state["n_features_in_"] >= IMAGE_WIDTH else "binary")
    return ScaledEncoder(kind, state["input_range_"], "takes_missing_" in state)


def _progress(kind: type, state: Attributes) -> Progress:
    optimiser = state.get("motion_") or None
    has_ended = "motion_" in state and state["motion_"] is None
    if optimiser and issubclass(kind, DeepAutoencoder) and "layer" not in state["history_"][-1]:
        # The moments were an array for each weight matrix and bias, and of minus the gradient.
        moments, *rest = optimiser
        optimiser = [np.hstack(moments) * np.array([[-1], [1]], np.float32)], *rest
    is_finished = has_ended or "is_settled_" in state
    return Progress(state["seed_"], state.get("earlier_epochs_", 0), optimiser, is_finished)


def _settings(kind: Any, state: Attributes) -> dict[str, Any]:
    """What the fit had decided. The rest is resolved if it carries on."""
    if issubclass(kind, MixedNormRBM):
        return {"center": state.get("offset_") is not None}
    if issubclass(kind, DBN) and state["hidden_layer_sizes"] is not None:
        return {"hidden_layer_sizes": state["hidden_layer_sizes"]}
    if not issubclass(kind, NetworkEstimator):
        return {}
    decided = {"standardize": "standardized_" in state, "steepens": False}
    if "data_kind_" in state:
        return decided
    vars(model := object.__new__(kind)).update(state)
    return resolve(model, recipe_of(model, "pixels"), {}) | decided  # all data had that recipe
