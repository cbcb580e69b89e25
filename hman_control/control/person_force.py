"""The force of the person on the handle, tick by tick."""

import math
from collections import deque

from hman_control.control.rig import Rig
from hman_drivers.robot import State

SMOOTHING = 0.02
"""Seconds over which an estimate is averaged: acceleration from encoder counts is noisy."""


class PersonForce:
    """The sensor's reading or, without a sensor, what the robot's model leaves unexplained."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        # A change of velocity shows half a period after the middle of the force that caused it.
        ticks, self._part = divmod(rig.delay / rig.period + 0.5, 1)
        self._applied = deque([(0.0, 0.0)] * (int(ticks) + 2), maxlen=int(ticks) + 2)
        self._last: State | None = None
        self._fx = self._fy = 0.0

    def update(self, state: State, dt: float, applied: tuple[float, float]) -> tuple[float, float]:
        """Take a state and the force commanded in answer to it."""
        if not math.isnan(state.sensed_fx):
            return state.sensed_fx, state.sensed_fy
        last, self._last = self._last or state, state
        self._applied.append(applied)
        (older_x, older_y), (newer_x, newer_y), part = (
            self._applied[0],
            self._applied[1],
            self._part,
        )
        vx, vy = state.vx, state.vy
        need_x, need_y = self._rig.force_for(
            (vx + last.vx) / 2, (vy + last.vy) / 2, (vx - last.vx) / dt, (vy - last.vy) / dt
        )
        weight = dt / (dt + SMOOTHING)
        self._fx += weight * (need_x - newer_x - part * (older_x - newer_x) - self._fx)
        self._fy += weight * (need_y - newer_y - part * (older_y - newer_y) - self._fy)
        return self._fx, self._fy
