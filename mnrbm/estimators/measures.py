"""How sparse the layers of a fitted model are, and how good its predictions."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
from sklearn.metrics import r2_score, root_mean_squared_error

from mnrbm.estimators.generation import layers_of
from mnrbm.inputs.frames import as_names
from mnrbm.sparsity import active_groups, flat_units, hoyer_sparsity, mean_activation

HISTOGRAM_BINS = 20


def regression_scores(truth: Any, predicted: Any) -> dict[str, Any]:
    """R² and the root mean squared error, each averaged over the targets. One row has no R²."""
    r2 = float(r2_score(truth, predicted)) if len(truth) > 1 else None
    return {"r2": r2, "rmse": float(root_mean_squared_error(truth, predicted))}


def layer_codes(model: Any, X: Any, index: int) -> np.ndarray:
    """The rows as the hidden layer of that index has them."""
    return model._codes(X, index + 1)


def layer_activations(model: Any, X: Any) -> list[np.ndarray]:
    """Each layer's activation probabilities, on evenly spaced rows."""
    return model._activations_on(X) if layers_of(model) else []


def layer_measures(model: Any, X: Any) -> list[dict[str, Any]]:
    """Each layer's sparsity and activation histogram, on evenly spaced rows."""
    return [
        {
            "n_units": p.shape[1],
            "mean_activation": mean_activation(p),
            "hoyer_sparsity": hoyer_sparsity(p),
            "active_groups": active_groups(p, rbm.groups_),
            "flat_units": flat_units(p),
            "histogram": np.histogram(p, HISTOGRAM_BINS, (0, 1))[0].tolist(),
        }
        for rbm, p in zip(layers_of(model), layer_activations(model, X), strict=True)
    ]


def class_metrics(predicted: Any, y: Any, classes: Any) -> dict[str, Any]:
    """The fraction of predicted labels that are right, in all and for each true label."""
    truth, known = as_names(np.asarray(y)), as_names(classes)
    counts = Counter(truth)
    right = Counter(
        a for a, b in zip(truth, as_names(np.asarray(predicted)), strict=True) if a == b
    )
    if unknown := sorted(counts.keys() - set(known)):
        warnings.warn(
            "Rows whose label the model was not trained on count as mistakes: "
            f"{sum(counts[name] for name in unknown):,}, such as {unknown[0]!r}.",
            stacklevel=2,
        )
    return {
        "accuracy": right.total() / len(truth),
        "n_mistakes": len(truth) - right.total(),
        "classes": [
            {"label": name, "n_rows": counts[name], "accuracy": right[name] / counts[name]}
            for name in known + unknown
            if name in counts
        ],
    }
