"""Pulling the handle along a motion, and waiting for a person who holds back."""

import math
from collections.abc import Callable

from hman_control.control.law import Demand
from hman_control.control.lookahead import Lookahead
from hman_control.control.ramp import smoothstep, toward
from hman_control.control.rig import Gains, Rig
from hman_control.learning.generator import Motion
from hman_drivers.robot import State

SLOW_FROM, WAIT_FROM = 0.010, 0.022
"""How far, in metres, the handle lags when the reference starts to slow, and when it waits."""
WAITING_FORCE = 6.0
"""The pull in newtons while waiting. Against 45 N·s/m, a handle let go gains only 0.13 m/s."""
BRAKING, RESUMING = 0.2, 1.0
"""Seconds that the reference takes to come to rest, and to regain its pace."""


class Leader:
    """Plays the motion that `step` yields, at a rate that may change from tick to tick."""

    def __init__(
        self, step: Callable[[float], Motion], start: Motion, rig: Rig, rate: float = 0.0
    ) -> None:
        self._step, self._rig = step, rig
        x, y, vx, vy = start
        self.reference = (x, y, rate * vx, rate * vy)
        self._lookahead = Lookahead(self.reference, rig.delay, rig.period)
        self._vx, self._vy = vx, vy
        self._rate = rate
        self.going = 1.0
        """From 1 while the handle keeps up, to 0 while the reference waits for it."""
        self.speed = math.hypot(vx, vy)
        """The motion's own speed, at a rate of one."""

    def demand(
        self, state: State, dt: float, rate: float, gains: Gains, waits: bool, firmness: float = 1.0
    ) -> Demand:
        """Advance by `dt`, at `rate` times the motion's own pace unless the person holds back.

        As `firmness` falls to 0 the pull is held to that of waiting, for a person who carries on.
        """
        dx, dy = self.reference[0] - state.x, self.reference[1] - state.y
        dx, dy = dx + self.reference[2] * dt, dy + self.reference[3] * dt
        distance = math.hypot(dx, dy)
        goal = 1.0
        if waits and distance > SLOW_FROM:
            # A handle ahead of the reference must not stop it, or it could never catch up.
            behind = (dx * self._vx + dy * self._vy) / max(self.speed, 1e-9)
            lag = max(behind, distance / 2.5) if behind > -distance / 2 else 0.0
            goal = 1 - smoothstep((lag - SLOW_FROM) / (WAIT_FROM - SLOW_FROM))
        going = self.going = toward(self.going, goal, dt / BRAKING, dt / RESUMING)
        before = self._rate
        rate = self._rate = toward(before, rate * going, 8 * dt, 5 * dt)

        x, y, vx, vy = self._step(dt * (before + rate) / 2)
        self._vx, self._vy, self.speed = vx, vy, math.hypot(vx, vy)
        lookahead = self._lookahead
        vx, vy = rate * vx, rate * vy
        self.reference = lookahead.push((x, y, vx, vy), dt)
        fx, fy = self._rig.force_for(vx, vy, lookahead.ax, lookahead.ay)

        stiffness, damping = gains
        firmness *= going
        if firmness < 1.0:
            pull = WAITING_FORCE + firmness * max(self._rig.force_limit - WAITING_FORCE, 0.0)
            stiffness = min(stiffness, pull / max(distance, 1e-9))
        return Demand(self.reference, stiffness, damping, fx, fy)
