"""What the values of some rows say that they are. How they are stored has no say."""

import math
from typing import Any

import numpy as np

from mnrbm.energy import Array
from mnrbm.engine.randomness import random_stream
from mnrbm.inputs.scaled import OVERSHOOT, column_extremes, some_rows

IMAGE_WIDTH = 64  # fewer columns than this are taken for neither an image nor a text
SMALL_IMAGE = 100  # pixels, up to which the paper's layers are far too large
FEW_LEVELS = 10  # columns of so few whole numbers are ratings or the like, and not shades
LEAST_LIKENESS = 0.1  # by which neighbouring pixels are more correlated than any two
LEAST_ONES = 0.2  # of the word counts that are not 0
LARGEST_LEAP = 8  # from the mean count of one word to that of the next commoner


class Evidence:
    """A sample of checked rows of numbers, and each column's extremes over all the rows."""

    def __init__(self, X: Any) -> None:
        self.rows, (self.least, self.greatest) = some_rows(X), column_extremes(X)
        self.low, self.high = float(self.least.min()), float(self.greatest.max())
        self.varies = self.least < self.greatest
        is_extreme = (self.rows == self.least) | (self.rows == self.greatest)
        self.is_two_valued = self.varies & is_extreme.all(axis=0)

    def kind(self) -> str:
        """ "pixels", "binary", "counts" or "table"."""
        is_wide = self.rows.shape[1] >= IMAGE_WIDTH
        are_alike = is_wide and self._likeness(1) > LEAST_LIKENESS
        if self.are_flags():
            return "pixels" if are_alike else "binary"
        if not is_wide:
            return "table"
        if self._are_counts():
            return "counts"
        if self._has_a_larger_column():
            return "table"
        if are_alike:
            return "pixels" if self._share_their_ends() or self._make_a_square() else "table"
        return "binary" if self._share_their_ends() and not self._has_an_odd_column() else "table"

    def image_recipe(self) -> str:
        """Noise that spreads past black and white leaves too little contrast for a deep stack."""
        if not (self.are_flags() or self._share_their_ends()):
            return "noisy pixels"
        return "pixels" if self.rows.shape[1] > SMALL_IMAGE else "small pixels"

    def are_mostly_zero(self) -> bool:
        return np.count_nonzero(self.rows) < self.rows.size / 4

    def are_flags(self) -> bool:
        ends = self.low, self.high
        return all(np.isin(own, ends).all() for own in (self.rows, self.least, self.greatest))

    def _usual_range(self) -> tuple[float, float]:
        """That of a typical column, in which no few columns have a say."""
        if not self.varies.any():
            return self.low, self.high
        return np.median(self.least[self.varies]), np.median(self.greatest[self.varies])

    def _far(self, values: Array) -> Array:
        low, high = self._usual_range()
        return (values < 2 * low - high) | (values > 2 * high - low)

    def _are_fractions(self) -> bool:
        return max(-self.low, self.high) <= 1 + OVERSHOOT

    def _has_a_larger_column(self) -> bool:
        """Whether a column often lies far outside the usual range. Stray pixels seldom do."""
        n_far = self._far(self.rows).sum(axis=0).max()
        return not self._are_fractions() and n_far > 2 + len(self.rows) / 100

    def _has_an_odd_column(self) -> bool:
        """Whether a measurement stands among flags, or fills only a sliver of the usual range."""
        low, high = self._usual_range()
        is_flag = self.is_two_valued & (self.least == low) & (self.greatest == high)
        is_narrow = self.varies & (self.greatest - self.least < (high - low) / 10)
        is_busy = np.mean(self.rows > self.least, axis=0) > 0.5  # unlike an image's faint edge
        return bool(is_flag.sum() > self.varies.sum() / 2 or (is_narrow & is_busy).any())

    def _share_their_ends(self) -> bool:
        """Whether the columns run through many shades, from one black to one white."""
        if self._are_fractions():
            return True
        are_bytes = 0 <= self.low < 128 <= self.high <= 255 and not (self.rows % 1).any()
        reaching = max(np.mean(self.least == self.low), np.mean(self.greatest == self.high))
        return (are_bytes or reaching >= 0.5) and len(np.unique(self.rows)) > FEW_LEVELS

    def _make_a_square(self) -> bool:
        """Whether a column is like the one below it in a square, as no curve's point would be."""
        side = math.isqrt(self.rows.shape[1])
        if side**2 < self.rows.shape[1] or self._far(np.array([self.low, self.high])).any():
            return False
        return self._likeness(side) > max(self._likeness(side // 2), 0) + LEAST_LIKENESS / 2

    def _likeness(self, lag: int) -> float:
        """The correlation of columns so far apart, less that of columns paired at random."""
        rows = self.rows - self.rows.mean(axis=0)
        shuffled = rows[:, random_stream(0).permutation(rows.shape[1])]
        near, far = (np.sum(own[:, lag:] * own[:, :-lag]) for own in (rows, shuffled))
        return float((near - far) / (np.sum(rows * rows) or 1))

    def _are_counts(self) -> bool:
        """Whether they are whole, most often small, unbounded, and all of one family."""
        counts = self.rows[self.rows > 0]
        if self.low < 0 or self.high < 3 or (counts % 1).any():  # 0, 1 and 2 may be codes
            return False
        n_ones, n_twos, n_threes = (np.count_nonzero(counts == k) for k in (1, 2, 3))
        are_small = n_ones > max(n_twos, n_threes, LEAST_ONES * counts.size)
        is_bounded = np.mean(self.greatest == self.high) > 0.25  # as the points of a scale are
        return bool(are_small) and not (
            is_bounded or self._hold_dummies() or self._hold_an_amount()
        )

    def _hold_dummies(self) -> bool:
        """Whether few columns pass 1, even of those so often filled that a word would recur."""
        expected_twos = len(self.rows) * np.mean(self.rows > 0, axis=0) ** 2 / 2
        recurs, is_common = self.greatest > 1, expected_twos > 4
        return bool(recurs.sum() < 8 or 2 * recurs[is_common].sum() < is_common.sum())

    def _hold_an_amount(self) -> bool:
        """Whether some columns, such as an age, stand far above all the others."""
        means = np.sort(self.rows.mean(axis=0))
        return bool((means[1:] > np.maximum(1, LARGEST_LEAP * means[:-1])).any())
