"""Counting the laps of a hand that starts anywhere and goes either way."""

import numpy as np

from hman_control.curves.curve import Curve
from hman_control.curves.tracker import closest_arc

NEAR = 0.02
"""Metres from the curve within which counting starts."""
LOST = 0.06
"""Metres from the tracked point beyond which the hand is looked for afresh."""
FIRST_STRETCH = 0.08
"""Metres of progress before a branch is trusted: a start at a crossing could be on either."""


class LapCounter:
    """Progress along a curve in laps, from where the hand first came near it."""

    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        self._marks = np.linspace(0, curve.length, 200)
        self._points = curve.sample(curve.points, self._marks) @ np.array([1, 1j])
        self._s: float | None = None
        self._covered = 0.0

    def update(self, x: float, y: float) -> float:
        """Take the hand's position and return the laps so far."""
        curve = self._curve
        if self._s is None:
            distances = np.abs(self._points - complex(x, y))
            if distances.min() < NEAR:
                self._s = closest_arc(curve, x, y, float(self._marks[distances.argmin()]))
        else:
            s = closest_arc(curve, x, y, self._s)
            self._covered += s - self._s
            near_x, near_y = curve.at(s)[:2]
            allowed = LOST if abs(self._covered) > FIRST_STRETCH else NEAR
            self._s = s if abs(complex(x - near_x, y - near_y)) < allowed else None
        laps = abs(self._covered) / curve.length
        # Nobody starts and ends an open curve exactly at its tips.
        return laps if curve.closed or laps < 0.97 else max(laps, 1.0)
