"""What train, evaluate and report measure, and the tables in which they show it."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils import get_tags

from mnrbm.estimators.measures import layer_measures
from mnrbm.inputs.frames import as_names, target_names
from mnrbm.io.errors import BLANK, Argument, ArgumentError
from mnrbm.report.parts import Part

SPARSITY = {
    "mean_activation": "mean activation",
    "hoyer_sparsity": "Hoyer sparsity",
    "active_groups": "active groups",
    "flat_units": "flat units",
}
Table = tuple[list[str], list[list[Any]]]


def needs_labels(model: Any) -> bool:
    return get_tags(model).target_tags.required


def metrics(model: Any, part: Part) -> dict[str, Any]:
    """What a model says of itself on these rows."""
    return model.metrics(part.X, true_targets(model, part) if is_regressor(model) else part.y)


def headlines(found: dict[str, Any]) -> list[str]:
    """A few words on each of a model's figures."""
    if targets := found.get("targets"):  # several targets' errors have no unit in common
        r2 = f"R² {_shown_r2(found)}"
        return [f"mean {r2}" if targets[1:] else f"{r2} and RMSE {found['rmse']:.4g}"]
    return [
        f"{name.replace('_', ' ')}: {percent(value) if name == 'accuracy' else f'{value:.4g}'}"
        for name, value in found.items()
        if isinstance(value, float)
    ]


def percent(fraction: float, digits: int = 2) -> str:
    """With more digits where rounding would show a fraction as all, or as none."""
    while 0 < fraction < 1 and round(100 * fraction, digits) in (0, 100):
        digits += 1
    return f"{fraction:.{digits}%}"


def capitalised(line: str) -> str:
    return line[:1].upper() + line[1:]


def classify(model: Any, part: Part) -> tuple[list[str], np.ndarray]:
    """Each row's likeliest label, and its probability of each class."""
    probabilities = model.predict_proba(part.X)
    return as_names(model.classes_[probabilities.argmax(axis=1)]), probabilities


def predict_targets(model: Any, part: Part) -> np.ndarray:
    """A regressor's predictions, with one column a target."""
    return model.predict(part.X).reshape(len(part), -1)


def true_targets(model: Any, part: Part) -> np.ndarray:
    """The targets that came with these rows, in the same columns."""
    assert part.y is not None
    truth, wanted = part.y.reshape(len(part), -1), target_names(model)
    if truth.shape[1] != len(wanted):
        raise ArgumentError(
            f"The model predicts {len(wanted)} for each row, but the number of targets in these "
            f"rows is {truth.shape[1]}. Name their columns with ",
            Argument("label", BLANK),
            ".",
        )
    given = part.target_names or []
    is_named_alike = sorted(given) == sorted(set(wanted))
    return truth[:, [given.index(name) for name in wanted]] if is_named_alike else truth


def target_table(targets: list[dict[str, Any]]) -> Table:
    """The targets among a regressor's metrics, as a header and rows."""
    rows = [[row["name"], _shown_r2(row), f"{row['rmse']:.4g}"] for row in targets]
    return ["target", "R²", "RMSE"], rows


def _shown_r2(scores: dict[str, Any]) -> str:
    return "undefined" if scores["r2"] is None else f"{scores['r2']:.3f}"


def sparsity(model: Any, X: Any) -> list[dict[str, Any]]:
    """The size and the sparsity of each layer as pre-trained."""
    return [{key: row[key] for key in ("n_units", *SPARSITY)} for row in layer_measures(model, X)]


def sparsity_table(layers: list[dict[str, Any]]) -> Table:
    """What `sparsity` returns, as a header and rows."""
    return ["layer", "units", *SPARSITY.values()], [
        [index, layer["n_units"], *(f"{layer[key]:.3f}" for key in SPARSITY)]
        for index, layer in enumerate(layers)
    ]


def class_table(classes: list[dict[str, Any]]) -> Table:
    """The classes among a classifier's metrics, as a header and rows."""
    rows = [[row["label"], row["n_rows"], percent(row["accuracy"])] for row in classes]
    return ["label", "rows", "accuracy"], rows
