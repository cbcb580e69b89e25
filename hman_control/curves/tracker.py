"""The closest point of a curve to a moving hand, searched downhill from a nearby arc length."""

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.curve import Curve

STRIDE = 0.005
"""The longest step of the search, in metres: short enough never to hop to another branch."""
SETTLED = 1e-4
"""A Newton step shorter than this leaves an error of a micrometre or so."""
FLATTEST = 0.2
"""Keeps Newton's step downhill where the hand is near or past the centre of curvature."""


def closest_arc(curve: Curve, x: float, y: float, s: float, reach: float = 0.05) -> float:
    """Return the arc length closest to (x, y), searching downhill from `s` for at most `reach`.

    Starting from the previous answer keeps the branch at a crossing. On a closed curve the
    result is not wrapped, so it counts laps.
    """
    for _ in range(int(reach / STRIDE) + 2):
        cx, cy, tx, ty, curvature = curve.at(s)
        dx, dy = x - cx, y - cy
        step = (tx * dx + ty * dy) / max(1 - curvature * (tx * dy - ty * dx), FLATTEST)
        s += min(max(step, -STRIDE), STRIDE)
        if not curve.closed and not 0 <= s <= curve.length:
            return min(max(s, 0.0), curve.length)
        if -SETTLED < step < SETTLED:
            break
    return s


def closest_arcs(curve: Curve, xy: Array, s: Array) -> Array:
    """Return `closest_arc` for many positions at once, each from its own starting arc length."""
    s = s.copy()
    table = np.column_stack([curve.points, curve.tangents, curve.curvature])
    moving = np.arange(len(s))
    stride = np.full(len(s), max(STRIDE, curve.size / 50))
    previous = np.zeros(len(s))
    for _ in range(30):
        cx, cy, tx, ty, curvature = curve.sample(table, s[moving]).T
        dx, dy = xy[moving, 0] - cx, xy[moving, 1] - cy
        step = (tx * dx + ty * dy) / np.maximum(1 - curvature * (tx * dy - ty * dx), FLATTEST)
        stride = np.where(step * previous < 0, np.minimum(stride, np.abs(previous)) / 2, stride)
        step = np.clip(step, -stride, stride)
        if not curve.closed:
            step = np.clip(step, -s[moving], curve.length - s[moving])
        s[moving] += step
        unsettled = np.abs(step) > SETTLED / 10
        moving, stride, previous = moving[unsettled], stride[unsettled], step[unsettled]
        if len(moving) == 0:
            break
    return s
