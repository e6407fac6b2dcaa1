"""Pictures of data, filters and results. Most take an optional Axes and return it."""

from mnrbm.plots.charts import activations, confusion, group_layout, learning_curve, samples_against
from mnrbm.plots.moving import slider
from mnrbm.plots.pictures import feature_map, filters, images, mistakes, torus
from mnrbm.plots.style import STYLE, use_style
from mnrbm.plots.words import topics

__all__ = [
    "STYLE",
    "activations",
    "confusion",
    "feature_map",
    "filters",
    "group_layout",
    "images",
    "learning_curve",
    "mistakes",
    "samples_against",
    "slider",
    "topics",
    "torus",
    "use_style",
]
