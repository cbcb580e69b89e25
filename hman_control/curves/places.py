"""Equal stretches of a curve, and what a hand typically does in each."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array
from hman_control.curves.curve import Curve

LENGTH, FEWEST, MOST = 0.005, 40, 2000
"""A place's length in metres, and the bounds on how many a curve has."""


class Places(NamedTuple):
    """A curve cut into `number` places."""

    curve: Curve
    number: int

    @classmethod
    def on(cls, curve: Curve) -> Self:
        """Cut `curve` finely enough to show every change of speed that a hand makes."""
        return cls(curve, min(max(round(curve.length / LENGTH), FEWEST), MOST))

    @property
    def middles(self) -> Array:
        """The arc length at the middle of each place."""
        return (np.arange(self.number) + 0.5) * (self.curve.length / self.number)

    def of(self, s: Array) -> NDArray[np.intp]:
        """Return the place in which each arc length lies."""
        place = np.floor(s * (self.number / self.curve.length)).astype(np.intp)
        return place % self.number if self.curve.closed else np.clip(place, 0, self.number - 1)

    def counts(self, place: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return how many samples each place has."""
        return np.bincount(place, minlength=self.number)

    def medians(self, place: NDArray[np.intp], values: Array) -> Array:
        """Return the median of `values` in each place, or NaN where there are none."""
        order = np.argsort(values)
        # A stable sort of 16-bit keys is a radix sort, which takes linear time.
        ranked = values[order[np.argsort(place[order].astype(np.int16), kind="stable")]]
        counts = self.counts(place)
        seen = counts > 0
        first, counts = (np.cumsum(counts) - counts)[seen], counts[seen]
        medians = np.full(self.number, np.nan)
        medians[seen] = (ranked[first + (counts - 1) // 2] + ranked[first + counts // 2]) / 2
        return medians
