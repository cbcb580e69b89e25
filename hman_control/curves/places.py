"""Equal stretches of a curve: what a hand does in each, and whether it follows the curve at all."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_drivers.errors import InputError

PLACE_LENGTH, FEWEST_PLACES, MOST_PLACES = 0.005, 40, 2000
"""A place's length in metres, and the bounds on how many a curve has."""

SIZE_RATIO = 4.0
FOLLOWING_PLACES = 24
LEAST_OF_CLOSED, LEAST_OF_OPEN = 0.8, 0.5
"""The share of a curve that a trace must cover. A trial may end before a long open curve does."""
FARTHEST, MOST_MISSHAPEN = 0.55, 0.16
"""As fractions of the curve's RMS radius. The paper's fastest subject reaches half of each."""
MOST_ASKEW = 20.0
"""Degrees between the hand's usual heading at a place and the curve's, at the median place."""


class Places(NamedTuple):
    """A curve cut into `number` places."""

    curve: Curve
    number: int

    @classmethod
    def on(cls, curve: Curve) -> Self:
        """Cut `curve` finely enough to show every change of speed that a hand makes."""
        return cls(curve, min(max(round(curve.length / PLACE_LENGTH), FEWEST_PLACES), MOST_PLACES))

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


def require_same_size(name: str, xy: Array, curve: Curve) -> None:
    """Refuse positions whose extent shows that they, or the curve, are in another unit."""
    low, high = np.percentile(xy, [1, 99], axis=0)
    across, wanted = float((high - low).max()), float(np.ptp(curve.points, axis=0).max())
    if not 1 / SIZE_RATIO < across / wanted < SIZE_RATIO:
        raise InputError(
            f"{name} does not follow {curve.name}: it is {across:.3g} m across and the curve "
            f"{wanted:.3g} m. Check the curve, and the trace's unit (--length-unit mm or cm)"
        )


def require_following(name: str, curve: Curve, s: Array, xy: Array, velocity: Array) -> None:
    """Refuse samples, with closest points at `s`, that show another shape than `curve`.

    The tests are on medians by place, so that tremor and scatter from lap to lap pass them.
    """
    places = Places(curve, FOLLOWING_PLACES)
    place = places.of(s)
    seen = places.counts(place) > 0
    away = xy - curve.sample(curve.points, s)
    normals, tangents = curve.sample(curve.normals, s), curve.sample(curve.tangents, s)
    heading = np.arctan2((velocity * normals).sum(axis=1), (velocity * tangents).sum(axis=1))
    askew = np.degrees(np.median(np.abs(places.medians(place, heading)[seen])))
    distance = np.median(np.hypot(*away.T))

    # People draw a shape somewhat too large or small and off centre. What is left is misshapen.
    spokes = curve.points - curve.points.mean(axis=0)
    radius = np.sqrt((spokes**2).sum(axis=1).mean())
    moves = np.column_stack([curve.normals, (spokes * curve.normals).sum(axis=1)])
    moves = curve.sample(moves, places.middles[seen])
    offset = places.medians(place, (away * normals).sum(axis=1))[seen]
    misshapen = np.std(offset - moves @ np.linalg.lstsq(moves, offset, rcond=1e-3)[0])

    if seen.mean() < (LEAST_OF_CLOSED if curve.closed else LEAST_OF_OPEN):
        problem = f"it covers only {seen.mean():.0%} of the curve"
    elif distance > FARTHEST * radius:
        problem = f"it is typically {1000 * distance:.0f} mm away"
    elif misshapen > MOST_MISSHAPEN * radius or askew > MOST_ASKEW:
        problem = "it has another shape"
    else:
        return
    raise InputError(
        f"{name} does not follow {curve.name}: {problem}. "
        "Give the curve that was traced, at the size, angle and position that it had"
    )
