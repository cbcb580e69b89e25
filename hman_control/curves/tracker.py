"""The closest point of a curve to a moving hand, tick by tick."""

from hman_control.curves.curve import Curve

STRIDE = 0.005
"""The longest step of the search, in metres: short enough never to hop to another branch."""


def closest_arc(curve: Curve, x: float, y: float, s: float, reach: float = 0.05) -> float:
    """Return the arc length closest to (x, y), searching downhill from `s` for at most `reach`.

    Starting from the previous answer keeps the branch at a crossing. On a closed curve the
    result is not wrapped, so it counts laps.
    """
    for _ in range(int(reach / STRIDE) + 2):
        cx, cy, tx, ty, curvature = curve.at(s)
        dx, dy = x - cx, y - cy
        # Newton's step, kept downhill where the hand is near or past the centre of curvature.
        step = (tx * dx + ty * dy) / max(1 - curvature * (tx * dy - ty * dx), 0.2)
        s += min(max(step, -STRIDE), STRIDE)
        if not curve.closed and not 0 <= s <= curve.length:
            return min(max(s, 0.0), curve.length)
        if -1e-4 < step < 1e-4:
            break
    return s
