"""Charts of activations, groups, learning and confusion."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import confusion_matrix
from sklearn.utils.multiclass import unique_labels

from mnrbm.estimators.measures import as_states
from mnrbm.generating.judging import on_principal_axes
from mnrbm.plots.style import as_text, axes


def activations(
    p: Any, *, label: str | None = None, bins: int = 40, ax: Axes | None = None
) -> Axes:
    """Draw the density of the activation probabilities `p`, on a logarithmic scale.

    Parameters
    ----------
    p : array
        Hidden probabilities, such as `transform` returns.
    label : str, optional
        A name for the legend.
    bins : int
        The number of bins between 0 and 1.
    ax : Axes, optional
        Where to draw. By default on a new figure. It is returned.
    """
    ax = axes(ax)
    ax.stairs(
        *np.histogram(p, bins, (0, 1), density=True), label=label, linewidth=1.6, baseline=None
    )
    ax.set(xlabel="activation probability", ylabel="density", yscale="log")
    if label:
        ax.legend()
    return ax


def samples_against(made: Any, real: Any, *, ax: Axes | None = None) -> Axes:
    """Draw made rows over real ones, on the first two principal axes of the real ones.

    Parameters
    ----------
    made, real : array, data frame or sparse matrix
        The rows. Up to 1,000 of each are drawn.
    ax : Axes, optional
        Where to draw. By default on a new figure. It is returned.
    """
    made, real = as_states(real, made, real)
    ax, (ours, theirs) = axes(ax), on_principal_axes(made, real, 2)
    for points, color, label in (theirs, "0.7", "real"), (ours, "C0", "made"):
        ax.scatter(points[:1000, 0], points[:1000, -1], s=7, c=color, linewidths=0, label=label)
    ax.set(xlabel="first principal axis", ylabel="second principal axis")
    ax.legend()
    return ax


def group_layout(groups: Sequence[Sequence[int]], *, ax: Axes | None = None) -> Axes:
    """Draw which hidden units each group holds.

    Parameters
    ----------
    groups : list of lists of int
        The units of each group, such as a model's `groups_`.
    ax : Axes, optional
        Where to draw. By default on a new figure. It is returned.
    """
    ax = axes(ax)
    for m, group in enumerate(groups):
        ax.barh(m, 0.85, 0.8, left=np.asarray(group) - 0.425, color=f"C{m % 2}")
    ax.set(xlabel="hidden unit", ylabel="group", ylim=(len(groups) - 0.5, -0.5))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True))
    return ax


def learning_curve(
    model: Any,
    key: str = "reconstruction_error",
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one figure of a fit by epoch, a line for each layer.

    Parameters
    ----------
    model : fitted estimator, list of dict or data frame
        The model, or its `history_`.
    key : str
        Which figure of the history, such as "validation_accuracy".
    label : str, optional
        A name for the legend.
    ax : Axes, optional
        Where to draw. By default on a new figure. It is returned.
    """
    history, ax = getattr(model, "history_", model), axes(ax)
    if hasattr(history, "iloc"):  # a frame fills each phase's gaps with NaN
        history = [row.dropna().to_dict() for _, row in history.convert_dtypes().iterrows()]
    lines: dict[Any, list[float]] = {}
    for record in history:
        if key in record:
            lines.setdefault(record.get("layer"), []).append(record[key])
    if not lines:
        known = sorted(
            {name for record in history for name in record} - {"phase", "layer", "epoch"}
        )
        raise ValueError(f"The history has no {key!r}. It has: {', '.join(known) or 'nothing'}.")
    for layer, values in lines.items():
        own = "all layers" if layer is None else f"layer {layer}"
        name = ", ".join(filter(None, [label, own if len(lines) > 1 else None]))
        ax.plot(range(1, len(values) + 1), values, marker=".", label=name or None)
    ax.set(xlabel="epoch", ylabel=key.replace("_", " "))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    if label or len(lines) > 1:
        ax.legend()
    return ax


def confusion(y_true: Any, y_predicted: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how often each true label got each predicted one.

    Parameters
    ----------
    y_true, y_predicted : array of shape (n_rows,)
        The true and the predicted labels. Above 30 classes, names and counts are left out.
    ax : Axes, optional
        Where to draw. By default on a new figure. It is returned.
    """
    labels, ax = unique_labels(y_true, y_predicted), axes(ax)
    counts = confusion_matrix(y_true, y_predicted, labels=labels)
    shade = np.log1p(counts)  # or the diagonal would drown the mistakes
    ax.imshow(shade, cmap="Blues")
    ax.set(xlabel="predicted label", ylabel="true label")
    if len(labels) <= 30:
        names = [as_text(label) for label in labels]
        ax.set_xticks(range(len(names)), names, rotation=90 * (max(map(len, names)) > 2))
        ax.set_yticks(range(len(names)), names)
        for i, j in zip(*counts.nonzero(), strict=True):
            colour = "white" if shade[i, j] > 0.6 * shade.max() else "black"
            ax.text(j, i, counts[i, j], ha="center", va="center", size="x-small", color=colour)
    return ax
