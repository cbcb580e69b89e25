"""A hand that takes the handle to wherever it is told, for a mouse or a test to steer."""

import math

from hman_sim.arm import NOTHING, Aim, Arm
from hman_sim.mechanism import Mechanism
from hman_sim.tracing import THINK

ARM = Arm(NOTHING, (90.0, 0.0, 90.0), (2000.0, 0.0, 2000.0))
_EAGERNESS = 40.0
"""The natural frequency, in rad/s, with which the aim chases the pointer."""
_FASTEST, _HARDEST = 0.9, 10.0
"""In m/s and m/s²: a jump of the pointer must not trip the limit on handle speed."""
_STRETCH = 0.015
"""The farthest that the aim gets from the handle, which bounds the spring at 30 N."""


class Pointer:
    """Chases `target`, promptly and without overshoot."""

    def __init__(self, handle: Mechanism, x: float, y: float) -> None:
        self.target = x, y
        self._handle = handle
        self._aim = Aim(handle.x, handle.y, handle.vx, handle.vy)
        self._nudge_x = self._nudge_y = 0.0

    def decide(self) -> Aim:
        """Return the aim for the next `THINK` seconds."""
        handle, (to_x, to_y) = self._handle, self.target
        x, y, vx, vy, _, _ = self._aim
        dx, dy = _within(x + vx * THINK - handle.x, y + vy * THINK - handle.y, _STRETCH)
        x, y = handle.x + dx, handle.y + dy
        wish_x, wish_y = _within(_EAGERNESS / 2 * (to_x - x), _EAGERNESS / 2 * (to_y - y), _FASTEST)
        ax, ay = _within(2 * _EAGERNESS * (wish_x - vx), 2 * _EAGERNESS * (wish_y - vy), _HARDEST)
        # Friction would leave the handle short of the place, so the hand leans until it is there.
        (mx, my), (cx, cy) = handle.mechanics.mass_kg, handle.mechanics.coulomb_n
        self._nudge_x = min(max(self._nudge_x + 300 * dx, -cx), cx)
        self._nudge_y = min(max(self._nudge_y + 300 * dy, -cy), cy)
        fx, fy = mx * ax + self._nudge_x, my * ay + self._nudge_y
        self._aim = Aim(x, y, vx + ax * THINK, vy + ay * THINK, fx, fy)
        return self._aim


def _within(x: float, y: float, limit: float) -> tuple[float, float]:
    size = math.hypot(x, y)
    return (x * limit / size, y * limit / size) if size > limit else (x, y)
