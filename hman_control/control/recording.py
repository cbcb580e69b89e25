"""A trial with the motors off: counting the laps of a hand that starts anywhere."""

import numpy as np

from hman_control.control.safety.monitors import WATCHDOG
from hman_control.control.sample import ServoState
from hman_control.control.settings import Extent
from hman_control.curves.curve import Curve
from hman_control.curves.tracker import closest_arc
from hman_drivers.robot import State

NEAR = 0.02
"""Metres from the curve within which counting starts."""
TIP = 0.005
"""Metres from the end of an open curve that count as having reached it."""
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
        self._covered = self._least = self._most = 0.0
        self.place = 0.0
        """The arc length of the point that the hand is near, or else of the nearest one."""

    def update(self, x: float, y: float) -> float:
        """Take the hand's position and return the laps so far."""
        curve = self._curve
        if self._s is None:
            distances = np.abs(self._points - complex(x, y))
            self.place = float(self._marks[distances.argmin()])
            if distances.min() < NEAR:
                self._s = self.place = closest_arc(curve, x, y, self.place)
        else:
            s = self.place = closest_arc(curve, x, y, self._s)
            self._covered += s - self._s
            near_x, near_y = curve.at(s)[:2]
            allowed = LOST if abs(self._covered) > FIRST_STRETCH else NEAR
            self._s = s if abs(complex(x - near_x, y - near_y)) < allowed else None
        covered = self._covered
        if curve.closed:
            return abs(covered) / curve.length
        # A hand may first run back to an open curve's start, and never quite touch either tip.
        self._least, self._most = min(self._least, covered), max(self._most, covered)
        share = max(covered - self._least, self._most - covered) / curve.length
        at_tip = self._s is not None and min(self._s, curve.length - self._s) < TIP
        return max(share, 1.0) if share > 0.97 or (at_tip and share > 0.7) else share


class Recording:
    """A trial with the motors off. It counts seconds and laps, and has no way to command."""

    servo_state = ServoState.RECORDING

    def __init__(self, curve: Curve, extent: Extent) -> None:
        self._extent, self._counter = extent, LapCounter(curve)
        self.elapsed = self.laps = 0.0
        self._over = False

    def finish(self) -> None:
        """End at the next tick."""
        self._over = True

    def goes_on(self, state: State, dt: float) -> bool:
        """Count a tick, and tell whether the trial has more."""
        over = self._over or self._extent.reached(self.elapsed, self.laps)
        self.elapsed += min(dt, WATCHDOG)  # A stall must not stand in for samples.
        self.laps = self._counter.update(state.x, state.y)
        return not over
