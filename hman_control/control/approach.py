"""The gentle move from wherever the handle is to the curve."""

import math

from hman_control.control.law import Demand
from hman_control.control.leader import WAIT_FROM, Leader
from hman_control.control.rig import Gains, Rig
from hman_control.control.settings import Settings
from hman_control.learning.generator import Motion
from hman_drivers.robot import State

PEAK_SPEED = 0.1
SHORTEST = 0.6
SETTLING = 0.15
GENTLE_GAINS = Gains(600.0, 36.0)
"""The least that brings the handle to the curve, however soft the trial itself is set."""


class Approach:
    """A minimum-jerk line to the point (x, y), which is at `s` on the curve."""

    def __init__(self, state: State, x: float, y: float, s: float, rig: Rig) -> None:
        self.s = s
        self.finished = False
        self._x, self._y = state.x, state.y
        self._dx, self._dy = x - state.x, y - state.y
        peak = min(PEAK_SPEED, 0.9 * rig.profile.limits.reference_speed_m_per_s)
        self.duration = max(1.875 * math.hypot(self._dx, self._dy) / peak, SHORTEST)
        self._elapsed = 0.0
        self._leader = Leader(self._step, (state.x, state.y, 0.0, 0.0), rig)

    def _step(self, dt: float) -> Motion:
        self._elapsed += dt
        u = min(self._elapsed / self.duration, 1.0)
        part = u**3 * (10 - 15 * u + 6 * u * u)
        pace = 30 * (u * (1 - u)) ** 2 / self.duration
        return (
            self._x + part * self._dx,
            self._y + part * self._dy,
            pace * self._dx,
            pace * self._dy,
        )

    def demand(
        self, state: State, dt: float, drive: float, gains: Gains, settings: Settings
    ) -> Demand:
        """Advance by `dt`, always waiting for a person who holds back."""
        demand = self._leader.demand(state, dt, drive, max(gains, GENTLE_GAINS), waits=True)
        left = math.hypot(self._x + self._dx - state.x, self._y + self._dy - state.y)
        self.finished = self._elapsed >= self.duration + SETTLING and left < 2 * WAIT_FROM
        return demand
