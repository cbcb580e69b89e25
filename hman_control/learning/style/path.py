"""The path that a person takes beside a curve."""

import math

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.learning.style.along import slope, smoothed

FINEST = 0.002
"""Metres. The shift varies no faster than this, even where the curve's normal does."""
MOST_SHRINKING, MOST_STRETCHING = 0.7, 3.0
"""Bounds on how the shift changes along the curve: backwards, and in any direction."""


def personal_path(curve: Curve, offset: Array, farthest: float) -> Curve:
    """Return the path that runs `offset` metres to the left of each node of `curve`.

    The shift is scaled down until it is nowhere more than `farthest` and the path everywhere
    advances along the curve, which rules out new loops and cusps. The path's `parameter` is 2π
    times the fraction of the curve that it has passed.
    """
    shift = np.column_stack(
        [smoothed(curve, offset * normal, FINEST, order=4) for normal in curve.normals.T]
    )
    change = slope(curve, shift)
    excess = max(
        1.0,
        np.hypot(*shift.T).max() / farthest,
        -(change * curve.tangents).sum(axis=1).min() / MOST_SHRINKING,
        np.hypot(*change.T).max() / MOST_STRETCHING,
    )
    points = curve.points + shift / excess
    first = curve.tangents + change / excess
    second = curve.curvature[:, None] * curve.normals + slope(curve, change) / excess
    pace = curve.length / math.tau

    def shape(p: Array, order: int) -> Array:
        s = p * pace
        if order:
            return curve.sample((first, second)[order - 1], s) * pace**order
        # A chord between two nodes lies inside the bend, which would read as a ripple in curvature.
        part = (s / curve.spacing % 1)[:, None]
        sag = part * (1 - part) * curve.spacing**2 / 2
        return curve.sample(points, s) - sag * curve.sample(second, s)

    return Curve.from_function(curve.name, shape, curve.closed)
