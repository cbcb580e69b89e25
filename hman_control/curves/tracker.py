"""The closest point of a curve to a moving hand, searched downhill from a nearby arc length."""

from math import hypot

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.curve import Curve

PROBES = 8
STRIDE = 0.005
"""The longest step of the search, in metres: short enough never to hop to another branch."""
SETTLED = 1e-4
"""A Newton step shorter than this leaves an error of a micrometre or so."""
FLATTEST = 0.2
"""Keeps Newton's step downhill where the hand is near or past the centre of curvature."""


def closest_arc(curve: Curve, x: float, y: float, s: float, reach: float = 0.05) -> float:
    """Return the arc length closest to (x, y), searching about `reach` either way from `s`.

    Starting from the previous answer keeps the branch at a crossing. When the hand cuts across
    a tight bend, the answer jumps across it too. On a closed curve the result is not wrapped,
    so it counts laps.
    """
    found, distance = _descend(curve, x, y, s, reach)
    if distance * curve.sharpest < 0.3:  # Too near the curve for any bend to hide a closer point.
        return found
    span = min(10 * distance, 1.5 * reach)
    retreating = found < s
    # A hand that seems to retreat has more likely rounded the bend ahead, so that side is favoured.
    for side, handicap in ((span, 1.3 if retreating else 0.8), (-span, 0.3)):
        beyond = _past_ridge(curve, x, y, found, distance, side)
        if beyond is not None:
            other, other_distance = _descend(curve, x, y, beyond, span / PROBES)
            if other_distance < handicap * distance:
                return other
        if found > s + SETTLED:
            break
    return found


def _descend(curve: Curve, x: float, y: float, s: float, reach: float) -> tuple[float, float]:
    """Return the nearest local minimum of distance by Newton's method, and that distance."""
    rows, spacing, length, closed = curve.rows, curve.spacing, curve.length, curve.closed
    stride, previous = STRIDE, 0.0
    steps_left = reach / STRIDE + 4
    while True:
        if not closed:
            s = 0.0 if s < 0 else length if s > length else s
        wrapped = s % length if closed else s
        node = int(wrapped / spacing + 0.5)
        cx, cy, tx, ty, curvature = rows[node]
        dx, dy = x - cx, y - cy
        along, aside = tx * dx + ty * dy, tx * dy - ty * dx
        slope = 1 - curvature * aside
        step = along / (slope if slope > FLATTEST else FLATTEST) + node * spacing - wrapped
        steps_left -= 1
        if step * previous < 0:  # Overshot, as happens outside a sharp corner.
            stride = abs(previous) / 2
        previous = stride if step > stride else -stride if step < -stride else step
        s += previous
        if not closed and not 0 <= s <= length and node in (0, len(rows) - 1):
            return min(max(s, 0.0), length), hypot(dx, dy)
        if -spacing < previous < spacing or steps_left < 0:
            distance = hypot(dx, dy) if steps_left < 0 else abs(aside)
            return s if closed else min(max(s, 0.0), length), distance


def _past_ridge(
    curve: Curve, x: float, y: float, s: float, distance: float, span: float
) -> float | None:
    """Return roughly where, within `span` of `s`, the distance has risen and fallen again."""
    rows, last = curve.rows, len(curve.rows) - 1
    best = None
    for probe in range(1, PROBES + 1):
        arc = s + span * probe / PROBES
        node = round(arc / curve.spacing)
        if not (curve.closed or 0 <= node < last):
            break
        row = rows[node % last]
        earlier, distance = distance, hypot(x - row[0], y - row[1])
        if distance < earlier:
            best = arc
        elif best is not None:
            break
    return best


def closest_arcs(curve: Curve, xy: Array, s: Array) -> Array:
    """Return the nearest local minimum of distance for many positions, each from its own `s`."""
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
