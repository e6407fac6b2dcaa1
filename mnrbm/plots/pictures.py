"""Rows drawn as images: data, filters and mistakes."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from mnrbm.engine.batches import dense
from mnrbm.estimators.generation import layers_of
from mnrbm.groups.patches import BLOCK
from mnrbm.groups.shapes import torus_shape
from mnrbm.io.photos import read_photo, with_channels
from mnrbm.overlap import ring_groups
from mnrbm.plots.style import as_text, axes
from mnrbm.plots.tables import draw_table

Shape = tuple[int, int]


def _shape(n_features: int, image_shape: Shape | None) -> Shape:
    side = math.isqrt(n_features)
    height, width = image_shape or (side, side)
    if height * width != n_features:
        raise ValueError(
            f"Rows of {n_features} values are not {height} × {width} images. Give image_shape."
        )
    return height, width


def _mosaic(
    ax: Axes, grid: Sequence[np.ndarray], shape: Shape, gap: int, colours: str, limits: Any
) -> None:
    """Draw a line of tiles for each array of rows. Tile (i, j) is centred on x = j, y = i."""
    (height, width), n_columns = shape, max(map(len, grid))
    canvas = np.full((len(grid), height + gap, n_columns, width + 2), np.nan)
    for i, line in enumerate(grid):
        canvas[i, 1 : height + 1, : len(line), 1:-1] = line.reshape(-1, *shape).transpose(1, 0, 2)
    ax.imshow(
        canvas.reshape(len(grid) * (height + gap), -1),
        cmap=mpl.colormaps[colours].with_extremes(bad="white"),
        vmin=limits[0],
        vmax=limits[1],
        extent=(-0.5, n_columns - 0.5, len(grid) - 0.5, -0.5),
        aspect=(height + gap) / (width + 2),
    )
    ax.set(xticks=[], yticks=[], frame_on=False)
    ax.tick_params(length=0)


def images(
    X: Any,
    image_shape: Shape | None = None,
    *,
    n_columns: int = 10,
    captions: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each row of `X` as an image.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_rows, n_pixels)
        The images. The least value of all is black, and the greatest white.
    image_shape : (int, int), optional
        Height and width. Needed unless the images are square.
    n_columns : int
        The images in a line.
    captions : list, optional
        A text under each image.
    ax : Axes, optional
        Where to draw. By default on a new figure. It is returned.
    """
    X, ax = np.atleast_2d(dense(X)), axes(ax)
    shape = _shape(X.shape[1], image_shape)
    grid = [X[start : start + n_columns] for start in range(0, len(X), n_columns)]
    gap = 2 if captions is None else 2 + shape[0] // 2
    _mosaic(ax, grid, shape, gap, "gray", (np.nanmin(X), np.nanmax(X)))
    for index, caption in enumerate(() if captions is None else captions):
        line, column = divmod(index, n_columns)
        ax.text(column, line + 0.33, as_text(caption), ha="center", va="center", size="small")
    return ax


def grey_filters(model: Any) -> np.ndarray | None:
    """The filters of a model of patches, as grey pictures. Any other has none."""
    return model.filters_.mean(axis=3) if hasattr(model, "whitenings_") else None


def filters(
    model: Any,
    image_shape: Shape | None = None,
    *,
    groups: Sequence[Sequence[int]] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the first layer's filters, one group a line: red excites a unit and blue inhibits it.

    A table's weights are drawn as named columns against units. A sequence is a table whose columns
    share their levels, and each of its filters is a band of levels against positions.

    Parameters
    ----------
    model : fitted estimator, or array with one filter a row
        Whose filters to draw. Each is scaled by its own largest weight.
    image_shape : (int, int), optional
        Height and width. Needed for images that are not square.
    groups : list of lists of int, optional
        The units of each line. By default the first 20 units of the model's first 6 groups; for
        a table the 20 units with the strongest weights, and for a sequence the 4 strongest.
    ax : Axes, optional
        Where to draw. By default on a new figure. It is returned.
    """
    rbm = next(iter(layers_of(model)), model)
    weights, ax = np.asarray(getattr(rbm, "components_", rbm)), axes(ax)
    if (pictures := grey_filters(model)) is not None:
        weights = pictures.reshape(len(weights), -1)
    peaks = np.abs(weights).max(axis=1, keepdims=True)
    scaled = weights / np.where(peaks > 0, peaks, 1)
    is_square = math.isqrt(weights.shape[1]) ** 2 == weights.shape[1]
    columns = getattr(rbm, "columns_", [])
    if image_shape is None and (columns or (hasattr(rbm, "visible_names_") and not is_square)):
        units = None if groups is None else np.concatenate(groups)
        return draw_table(ax, rbm, columns, scaled, units)
    if groups is None:
        layout = getattr(rbm, "groups_", None) or ring_groups(len(weights), 20)
        groups = [group[:20] for group in layout[:6]]
    grid = [scaled[list(group)] for group in groups]
    _mosaic(ax, grid, _shape(weights.shape[1], image_shape), 2, "RdBu_r", (-1, 1))
    ax.set(xlabel="unit within its group", ylabel="group", yticks=range(len(groups)))
    return ax


def torus(model: Any, image_shape: Shape | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the first layer's filters as a map, each in its place on the grid of `torus_groups`.

    Parameters
    ----------
    model : fitted estimator, or array with one filter a row
        Whose filters to draw. Each is scaled by its own largest weight.
    image_shape : (int, int), optional
        Height and width. Needed unless the images are square.
    ax : Axes, optional
        Where to draw. By default on a new figure. It is returned.
    """
    rbm: Any = next(iter(layers_of(model)), model)
    n_rows, n_columns = torus_shape(len(getattr(rbm, "components_", rbm)))
    grid = np.arange(n_rows * n_columns).reshape(n_rows, n_columns)
    ax = filters(model, image_shape, groups=grid.tolist(), ax=ax)
    ax.set(xlabel="column of the torus", xticks=range(0, n_columns, math.ceil(n_columns / 15)))
    ax.set(ylabel="row of the torus", yticks=range(0, n_rows, math.ceil(n_rows / 15)))
    return ax


def feature_map(
    model: Any, image: Any, group: int, *, layer: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw a photograph in grey, and over it in orange where one group is active.

    Parameters
    ----------
    model : fitted PatchFeatures or PatchClassifier
        Whose group to draw.
    image : array, or path
        The photograph.
    group : int
        The group's place in its layer's `groups_`.
    layer : int
        The layer's place in `rbms_`.
    ax : Axes, optional
        Where to draw. By default on a new figure. It is returned.
    """
    strength, ax = model.feature_maps(image)[layer][..., group], axes(ax)
    grey = with_channels(read_photo([image], 0, model.max_size), 1)[..., 0]
    (height, width), margin = grey.shape, (model.reach(layer + 1) - model.stride * BLOCK**layer) / 2
    glow = np.ones((*strength.shape, 1)) * mpl.colors.to_rgba("darkorange")
    glow[..., 3] = strength / (strength.max() or 1)
    ax.imshow(grey, cmap="gray", extent=(0, width, height, 0), alpha=0.55)
    ax.imshow(glow, extent=(margin, width - margin, height - margin, margin))
    ax.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[], frame_on=False)
    return ax


def mistakes(
    model: Any,
    X: Any,
    y: Any,
    image_shape: Shape | None = None,
    *,
    n_mistakes: int = 20,
    n_columns: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw the wrongly classified rows that the model was surest of, as "truth → prediction".

    Parameters
    ----------
    model : fitted classifier
        It needs `predict_proba`.
    X, y : array
        The rows, and their true labels.
    image_shape : (int, int), optional
        Height and width. Needed unless the images are square.
    n_mistakes : int
        The most to draw.
    n_columns : int
        The images in a line.
    ax : Axes, optional
        Where to draw. By default on a new figure. It is returned.
    """
    probabilities, y, ax = model.predict_proba(X), np.asarray(y), axes(ax)
    predicted = model.classes_[probabilities.argmax(axis=1)]
    wrong = np.flatnonzero(predicted != y)
    worst = wrong[np.argsort(-probabilities[wrong].max(axis=1))][:n_mistakes]
    if not len(worst):
        ax.text(0.5, 0.5, "No mistakes", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    rows = X.iloc[worst] if hasattr(X, "iloc") else X[worst]
    captions = [f"{y[i]} → {predicted[i]}" for i in worst]
    return images(rows, image_shape, n_columns=n_columns, captions=captions, ax=ax)
