"""Velocity from timed, quantised positions, for robots that report none."""

import math

MEMORY = 0.005
"""Seconds over which old samples fade. Shorter lets more of the encoders' steps through."""
LAG = 0.002
"""Seconds by which the estimate trails at 6 Hz, about where a stiff spring on the handle rings."""


class VelocityEstimator:
    """A filter that estimates velocity from timed positions.

    It fits a parabola to the recent past, with fading memory, and takes its slope at the end. A
    plain difference trails by half a period, which a damper turns into a tracking error. This
    estimate is exact under constant acceleration, at any rate and with uneven samples.
    """

    __slots__ = ("_ax", "_ay", "_time", "_x", "_y", "vx", "vy")

    def __init__(self, time: float, x: float, y: float) -> None:
        """Start from rest at a first sample."""
        self._time, self._x, self._y = time, x, y
        self.vx = self.vy = self._ax = self._ay = 0.0

    def update(self, time: float, x: float, y: float) -> tuple[float, float]:
        """Take a sample and return the velocity. A sample no newer than the last is ignored."""
        step = time - self._time
        if step <= 1e-6:
            return self.vx, self.vy
        kept = math.exp(-step / MEMORY)
        lost = 1 - kept
        to_velocity = 1.5 * lost * lost * (1 + kept) / step
        to_acceleration = lost * lost * lost / (step * step)
        left = kept * kept * kept
        miss_x = x - self._x - step * (self.vx + 0.5 * step * self._ax)
        miss_y = y - self._y - step * (self.vy + 0.5 * step * self._ay)
        self._time, self._x, self._y = time, x - left * miss_x, y - left * miss_y
        self.vx += step * self._ax + to_velocity * miss_x
        self.vy += step * self._ay + to_velocity * miss_y
        self._ax += to_acceleration * miss_x
        self._ay += to_acceleration * miss_y
        return self.vx, self.vy
