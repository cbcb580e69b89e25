"""Holding a reference to the limits of speed and acceleration."""

import math

from hman_control.learning.generator import Motion
from hman_drivers.profile import Limits

CATCH_UP = 10.0
"""Per second: how fast a reference that was held back closes the last of its gap."""


def shortened(x: float, y: float, limit: float) -> tuple[float, float]:
    """Return the vector, cut to a length of `limit` along its own direction."""
    size = math.hypot(x, y)
    return (x * limit / size, y * limit / size) if size > limit else (x, y)


def limited_motion(last: Motion, wanted: Motion, dt: float, limits: Limits) -> Motion:
    """Return `wanted` if it can follow `last` within the limits, and else a step toward it."""
    x, y, vx, vy = last
    to_x, to_y, to_vx, to_vy = wanted
    speed, acceleration = limits.reference_speed_m_per_s, limits.reference_acceleration_m_per_s2
    change = acceleration * dt
    gap_x, gap_y = to_x - x - (vx + to_vx) * dt / 2, to_y - y - (vy + to_vy) * dt / 2
    gap = math.hypot(gap_x, gap_y)
    if (
        gap <= change * dt / 2 + 5e-6
        and math.hypot(to_vx - vx, to_vy - vy) <= change
        and math.hypot(to_vx, to_vy) <= speed
    ):
        return wanted
    close_x, close_y = shortened(CATCH_UP * gap_x, CATCH_UP * gap_y, math.sqrt(acceleration * gap))
    goal_vx, goal_vy = shortened(to_vx + close_x, to_vy + close_y, speed)
    dvx, dvy = shortened(goal_vx - vx, goal_vy - vy, change)
    return x + (vx + dvx / 2) * dt, y + (vy + dvy / 2) * dt, vx + dvx, vy + dvy
