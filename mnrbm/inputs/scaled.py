"""Rows on one scale, such as pixels and flags, and the range that maps them to [0, 1]."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from mnrbm.energy import Array
from mnrbm.engine.batches import Range, Rows, dense
from mnrbm.inputs.encoder import Encoder
from mnrbm.io.errors import Argument, ArgumentError, ArgumentWarning
from mnrbm.registry import register

SAMPLE_VALUES = 2**19  # what extremes cannot tell is judged on about this many values
FEW = 20  # fewer rows or values than this say little about those still to come
OVERSHOOT = 0.25  # resampling an image can ring beyond its range, by this fraction of it
SPECKS = 0.01  # at either end, at most this fraction of an image's ink can be stray pixels


@register
@dataclass(eq=False)
class ScaledEncoder(Encoder):
    """Each value is a probability within `input_range`. Without one, it is a unit's own state."""

    kind: str
    input_range: Range = None
    takes_missing: bool = False
    clips: bool = True  # whether a value outside the range counts as its end
    special_recipe: str | None = None  # in the place of its kind's

    @property
    def recipe(self) -> str:
        return self.special_recipe or ("pixels" if self.kind == "pixels" else "binary")

    @property
    def has_one_scale(self) -> bool:
        """Standardised, a rare flag or a pixel of mere noise would weigh as much as any other."""
        return not self.clips or self.special_recipe == "noisy pixels"

    def encode(self, X: Any) -> Rows:
        if self.input_range is not None:
            warn_of_other_scale(*column_extremes(X), self.input_range, X)
        return Rows(X, self.input_range, clips=self.clips)


def column_extremes(X: Any) -> tuple[Array, Array]:
    """The least and the greatest value of each column."""
    if isinstance(X, np.ndarray):  # these pass over a missing cell
        return np.fmin.reduce(X).astype(float), np.fmax.reduce(X).astype(float)
    return dense(X.min(axis=0)).ravel().astype(float), dense(X.max(axis=0)).ravel().astype(float)


def spaced(X: Any) -> Any:
    """Evenly spaced rows, few enough to be held as a dense array."""
    n_rows = min(X.shape[0], max(FEW, SAMPLE_VALUES // X.shape[1]))
    return X[np.linspace(0, X.shape[0] - 1, n_rows).astype(int)]


def some_rows(X: Any) -> Array:
    return dense(spaced(X)).astype(float)


def choose_range(setting: Any, X: Any, extremes: Any, data: str, is_part: bool) -> Range:
    """The range that an `input_range` setting means for rows of that kind and those extremes.

    `is_part` says that more rows will follow, which may fill more of [0, 1] than these do.
    """
    least, greatest = extremes
    low, high = float(least.min()), float(greatest.max())
    if data == "pixels":
        low, high = _without_specks(some_rows(X), low, high)
    if not isinstance(setting, str):
        if np.shape(setting) == (2,) and -np.inf < setting[0] < setting[1] < np.inf:
            return float(setting[0]), float(setting[1])
    elif setting == "auto" and _are_probabilities(low, high, is_part):
        return 0.0, 1.0
    elif setting == "per-feature" or (setting == "auto" and data == "table"):
        return least, np.where(greatest > least, greatest, least + 1)
    elif setting == "auto":
        return (low, high) if high > low else (min(low, 0.0), max(high, 0.0))
    raise ArgumentError(
        Argument("input_range"),
        f" must be 'auto', 'per-feature' or (low, high) in that order, not {setting!r}.",
    )


def _without_specks(rows: Array, low: float, high: float) -> tuple[float, float]:
    """The extremes of images, unless nearly all their ink lies within a quarter of that range."""
    ink = rows[rows != np.median(rows)]  # or on sparse images all of it would count as specks
    start, end = np.quantile(ink if ink.size else rows, [SPECKS, 1 - SPECKS], method="nearest")
    start, end = min(start, np.median(rows)), max(end, np.median(rows))
    return (float(start), float(end)) if 0 < end - start < (high - low) / 4 else (low, high)


def _are_probabilities(low: float, high: float, is_part: bool) -> bool:
    in_unit = low >= -OVERSHOOT * high and high <= 1 + OVERSHOOT
    return in_unit and (is_part or low == high or high - low >= 0.5)


def warn_of_other_scale(least: Array, greatest: Array, input_range: Any, X: Any) -> None:
    """Warn if much of the input lies far outside the range, or all of it in a sliver.

    A few new values beyond the old extremes are to be expected, and are clipped in silence.
    """
    low, high = (np.broadcast_to(end, least.shape) for end in input_range)
    first, last = np.min((least - low) / (high - low)), np.max((greatest - low) / (high - low))
    subject, problem, shown = "The input", "", np.arange(X.shape[1])
    if first < -0.5 or last > 1.5:
        unit = (some_rows(X) - low) / (high - low)
        far = abs(unit - 0.5) > 1
        if far.sum() > np.count_nonzero(unit) / 3:
            problem = "lies far outside"
        elif len(far) >= FEW and far.mean(axis=0).max() > 0.5:
            shown = far.mean(axis=0).argmax(keepdims=True)
            subject, problem = f"Column {shown[0]} of the input", "lies far outside"
    elif 0 < last - first < 0.1 and least.min() < greatest.max() and np.prod(X.shape) >= FEW:
        problem = "fills only a sliver of"
    if problem:
        warnings.warn(
            ArgumentWarning(
                f"{subject}, from {least[shown].min():g} to {greatest[shown].max():g}, {problem} "
                f"the model's range, {low[shown].min():g} to {high[shown].max():g}. Give all data "
                "on one scale, or set ",
                Argument("input_range"),
                ".",
            ),
            stacklevel=2,
        )


def warn_if_apart(*both: Rows) -> None:
    """Warn if the labelled and the unlabelled rows plainly differ in scale."""
    labelled, unlabelled = (some_rows(spaced(rows).unscaled()) for rows in both)
    (low, high), (other_low, other_high) = (
        np.nanquantile(rows, [0.01, 0.99]) for rows in (labelled, unlabelled)
    )
    spans = sorted([high - low, other_high - other_low])
    overlap = min(high, other_high) - max(low, other_low)
    if min(labelled.size, unlabelled.size) >= FEW and (overlap < 0 or spans[0] < spans[1] / 10):
        warnings.warn(
            "The unlabelled rows lie on another scale than the labelled ones. Give all data on one "
            "scale. In a Pipeline, list 'unlabelled' in its transform_input.",
            stacklevel=2,
        )
