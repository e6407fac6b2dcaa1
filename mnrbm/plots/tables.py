"""The weights of a machine whose rows are a table or a sequence."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from mnrbm.energy import Array
from mnrbm.plots.style import as_text

MOST_UNITS, MOST_BANDS, MOST_NAMES = 20, 4, 40
COLOURS: dict[str, Any] = {"vmin": -1, "vmax": 1, "aspect": "auto", "interpolation": "nearest"}
COLOURS["cmap"] = mpl.colormaps["RdBu_r"].with_extremes(bad="white")


def draw_table(ax: Axes, rbm: Any, columns: list[Any], scaled: Array, units: Array) -> Axes:
    """Draw the `scaled` weights of these hidden units, or of the strongest."""
    strongest = np.argsort(-np.linalg.norm(rbm.components_, axis=1))
    if letters := _alphabet(columns):
        units = strongest[:MOST_BANDS] if units is None else units
        return _sequence(ax, scaled[units], units, rbm.encoder_, letters)
    units = strongest[:MOST_UNITS] if units is None else units
    shown = np.sort(np.argsort(-np.linalg.norm(rbm.components_[units], axis=0))[:MOST_NAMES])
    names = np.array([*map(as_text, rbm.visible_names_)])
    ax.imshow(scaled[units][:, shown].T, **COLOURS)
    ax.set_yticks(range(len(shown)), names[shown], size=_type_size(ax, len(shown)))
    ax.set_xticks(range(len(units)), units, size="x-small", rotation=90)
    ax.set(xlabel="hidden unit", frame_on=False)
    return ax


def _alphabet(columns: list[dict[str, Any]]) -> list[Any]:
    """The levels of a sequence, whose positions share most of them. Any other table has none."""
    if len(columns) < 3 or not all(own["levels"] for own in columns):
        return []
    letters = list(dict.fromkeys(level for own in columns for level in own["levels"]))
    is_shared = 2 < len(letters) <= 2 * max(len(own["levels"]) for own in columns)
    return sorted(letters, key=str) if is_shared else []


def _sequence(ax: Axes, weights: Array, units: Array, table: Any, letters: list[Any]) -> Axes:
    columns = table.columns
    bands = np.full((len(units), len(letters) + 1, len(columns)), np.nan)  # the last is a gap
    for place, (block, column) in enumerate(table.blocks(weights)):
        levels = column["levels"][-block.shape[1] :]
        bands[:, [letters.index(level) for level in levels], place] = block
    lines = bands.reshape(-1, len(columns))[:-1]
    ax.imshow(lines, extent=(0.5, len(columns) + 0.5, len(lines) - 0.5, -0.5), **COLOURS)
    labels = ([*map(as_text, letters), ""] * len(units))[:-1]
    ax.set_yticks(range(len(lines)), labels, size=_type_size(ax, len(lines)))
    middles = np.arange(len(units)) * (len(letters) + 1) + (len(letters) - 1) / 2
    beside = ax.secondary_yaxis("right", frame_on=False)
    beside.set_ticks(middles, [f"unit {unit}" for unit in units])
    ax.xaxis.set_major_locator(mpl.ticker.MaxNLocator(integer=True))
    ax.set(xlabel="position", frame_on=False)
    for own in ax, beside:
        own.tick_params(axis="y", length=0)
    return ax


def _type_size(ax: Axes, n_lines: int) -> float:
    """In points: as large as lets that many labels stand one above another."""
    return min(9, ax.bbox.height * 72 / ax.figure.dpi / n_lines)
