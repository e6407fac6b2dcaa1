"""The plain data and the pictures behind each section of the report."""

import math
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mnrbm import plots
from mnrbm.estimators.measures import class_metrics, layer_activations
from mnrbm.estimators.rbm import MixedNormRBM
from mnrbm.inputs.frames import as_names, target_names
from mnrbm.io.photos import read_photo, with_channels
from mnrbm.report import measures
from mnrbm.report.parts import Part
from mnrbm.report.pictures import chart_uri, tile_uri

MAX_GROUPS, MAX_UNITS, MAX_FEATURES, MAX_CLASSES, MAX_MISTAKES = 8, 20, 30, 40, 24
MAX_TARGETS, MAX_POINTS = 6, 2000
THUMBNAIL = 128  # the longer side of a photograph, in pixels
LABEL_WIDTH = 14  # on a narrow page, a longer label wraps
CURVES = {
    "reconstruction_error": "The error of a pass up and down, as each layer is trained.",
    "mean_activation": "The mean activation, as each layer is trained.",
    "loss": "Fine-tuning: the cross-entropy on the training rows.",
    "validation_accuracy": "Fine-tuning: the accuracy on the validation rows.",
    "validation_r2": "Fine-tuning: R² on the validation rows.",
}
SQUARED_LOSS = "Fine-tuning: half the squared error of the training rows' standardised targets."
Shape = tuple[int, int]
Section = dict[str, Any]


def classification(model: Any, part: Part, shape: Shape | None) -> Section:
    """The metrics, the confusions, and the wrong answers that the model was surest of."""
    assert part.y is not None
    predicted, probabilities = measures.classify(model, part)
    truth, sure = as_names(part.y), probabilities.max(axis=1)
    worst = [i for i in np.argsort(-sure, kind="stable") if truth[i] != predicted[i]]
    heading, names = part.naming

    def mistake(i: int) -> dict[str, Any]:
        found = {"name": names[i], "true": truth[i], "predicted": predicted[i], "sure": sure[i]}
        if shape:
            pixels = model.encoder_.as_images(np.asarray(part.X[i : i + 1], float))
            found["picture"] = tile_uri(pixels.reshape(shape), "gray")
        elif part.X.ndim == 1:
            grey = with_channels(read_photo(part.X, i, THUMBNAIL), 1)
            found["picture"] = tile_uri(grey[..., 0], "gray")
        return found

    return {
        "metrics": class_metrics(predicted, part.y, model.classes_),
        "confusion": confusion(truth, predicted, as_names(model.classes_)),
        "named_by": heading,
        "mistakes": [mistake(i) for i in worst[:MAX_MISTAKES]],
    }


def regression(model: Any, part: Part, scores: dict[str, Any]) -> Section:
    """The scores, and for the first few targets a chart of the predictions against the truth."""
    shown = slice(None, None, math.ceil(len(part) / MAX_POINTS))
    truth = measures.true_targets(model, part)[shown]
    predicted = measures.predict_targets(model, part)[shown]

    def draw(column: int, ax: Axes) -> None:
        x, y = truth[:, column], predicted[:, column]
        ends = min(x.min(), y.min()), max(x.max(), y.max())
        ax.plot(ends, ends, color="grey", linewidth=0.8)
        ax.scatter(x, y, s=8, alpha=0.6, linewidths=0)
        ax.set(xlabel="true value", ylabel="prediction")

    names = target_names(model)[:MAX_TARGETS]
    return {
        "table": measures.target_table(scores["targets"]),
        "n_points": len(truth),
        "charts": [(name, chart_uri(partial(draw, i))) for i, name in enumerate(names)],
    }


def confusion(truth: list[str], predicted: list[str], known: list[str]) -> Section:
    """How often each true label got each known one; of too many, only the commonest mistakes."""
    counts, totals = Counter(zip(truth, predicted, strict=True)), Counter(truth)
    labels = known + sorted(totals.keys() - set(known))
    if len(labels) > MAX_CLASSES:
        pairs = [(*pair, n) for pair, n in counts.most_common() if pair[0] != pair[1]]
        return {"commonest": pairs[:MAX_CLASSES]}

    def cell(true: str, given: str) -> dict[str, Any]:
        # A logarithm, or the diagonal would drown the mistakes.
        depth = math.log1p(counts[true, given]) / math.log1p(max(totals.values()))
        return {"label": given, "n_rows": counts[true, given], "depth": depth}

    rows = [
        {
            "label": true,
            "n_rows": totals[true],
            "n_right": counts[true, true],
            "cells": [cell(true, given) for given in known],
        }
        for true in labels
        if true in totals
    ]
    peaks = [max(counts[true, given] for true in totals) for given in known]
    # The least widths, in digits: a count has a rule beside it, and the last column holds "100%".
    label_width = min(max(map(len, ["true", *totals])), LABEL_WIDTH)
    width = label_width + sum(max(len(str(peak)), 2) + 0.2 for peak in peaks) + 5
    return {"columns": known, "rows": rows, "label_width": label_width, "width": round(width, 1)}


def _shown_groups(rbm: MixedNormRBM) -> tuple[list[list[int]], Section]:
    groups = [list(group[:MAX_UNITS]) for group in rbm.groups_[:MAX_GROUPS]]
    extent = {"is_whole": groups == rbm.groups_, "n_groups": len(rbm.groups_)}
    return groups, extent | {"max_units": MAX_UNITS}


def filters(rbm: MixedNormRBM, pictures: np.ndarray) -> Section:
    """For each group, a picture of each unit's weights."""

    def picture(unit: int) -> str:
        row = pictures[unit]
        return tile_uri(0.5 + 0.5 * row / (np.abs(row).max() or 1), "RdBu_r")

    groups, extent = _shown_groups(rbm)
    return extent | {"groups": [[(unit, picture(unit)) for unit in group] for group in groups]}


def weights(rbm: MixedNormRBM, features: Any) -> Section:
    """The filters of rows that are not images: for each group, its units against the features."""
    groups, extent = _shown_groups(rbm)
    strength = np.linalg.norm(rbm.components_, axis=0)
    shown = np.sort(np.argsort(-strength)[:MAX_FEATURES])
    features = features or [f"feature {i}" for i in range(rbm.n_features_in_)]
    features = rbm.encoder_.unit_names(features)
    names = [features[i] for i in shown]
    peak = float(np.abs(rbm.components_[np.ix_(np.concatenate(groups), shown)]).max()) or 1

    def strips(group: list[int]) -> Section:
        """A strip of colours for each feature, so that its name can stand beside it as text."""
        block = 0.5 + 0.5 * rbm.components_[group][:, shown].T / peak
        pictures = [tile_uri(row[None], "RdBu_r") for row in block]
        return {"units": group, "features": list(zip(names, pictures, strict=True))}

    return extent | {
        "groups": [strips(group) for group in groups],
        "n_features": len(shown),
        "n_weighted": len(features),
        "peak": peak,
        "scale": tile_uri(np.linspace(0, 1, 63)[None], "RdBu_r"),
    }


def activations(model: Any, part: Part) -> Section:
    """Each layer's histogram, and the table of their sparsity."""

    def draw(p: np.ndarray, ax: Axes) -> None:
        plots.activations(p, ax=ax)

    layers = layer_activations(model, part.X)
    return {
        "n_rows": len(layers[0]),
        "charts": [chart_uri(partial(draw, p)) for p in layers],
        "sparsity": measures.sparsity_table(measures.sparsity(model, part.X)),
    }


def curves(history: list[dict[str, Any]], is_regressor: bool = False) -> Section:
    """A captioned chart of each figure that the history holds."""

    def draw(key: str, ax: Axes) -> None:
        plots.learning_curve(history, key, ax=ax)

    captions = CURVES | ({"loss": SQUARED_LOSS} if is_regressor else {})
    keys = [key for key in CURVES if any(key in record for record in history)]
    return {
        "charts": [(captions[key], chart_uri(partial(draw, key))) for key in keys],
        "n_top_epochs": sum(record["phase"] == "top" for record in history),
    }
