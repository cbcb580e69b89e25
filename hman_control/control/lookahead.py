"""Knowing the reference slightly ahead, so that feed-forward arrives on time despite the link."""

from collections import deque

from hman_control.learning.generator import Motion

SMOOTHING = 0.003
"""Seconds over which the acceleration is averaged, which matters only at high rates."""


class Lookahead:
    """Takes the motion due after `delay`, and gives back the motion due now."""

    def __init__(self, motion: Motion, delay: float, period: float) -> None:
        # A difference of velocities describes the middle of its step, and smoothing lags.
        self.lead = delay + period / 2 + SMOOTHING
        self.ax = self.ay = 0.0
        self._t = 0.0
        x, y, vx, vy = motion
        earlier = (x - vx * self.lead, y - vy * self.lead, vx, vy)
        self._past = deque([(-self.lead, earlier), (0.0, motion)])

    def push(self, motion: Motion, dt: float) -> Motion:
        """Add the newest motion, update `ax` and `ay`, and return the delayed motion."""
        past = self._past
        _, _, last_vx, last_vy = past[-1][1]
        weight = 1 / (dt + SMOOTHING)
        self.ax += (motion[2] - last_vx - self.ax * dt) * weight
        self.ay += (motion[3] - last_vy - self.ay * dt) * weight
        self._t += dt
        past.append((self._t, motion))
        due = self._t - self.lead
        while past[1][0] <= due:
            past.popleft()
        (t0, (x0, y0, vx0, vy0)), (t1, (x1, y1, vx1, vy1)) = past[0], past[1]
        part = (due - t0) / (t1 - t0)
        bow = part * (1 - part) * (t1 - t0) / 2
        return (
            x0 + part * (x1 - x0) - bow * (vx1 - vx0),
            y0 + part * (y1 - y0) - bow * (vy1 - vy0),
            vx0 + part * (vx1 - vx0),
            vy0 + part * (vy1 - vy0),
        )
