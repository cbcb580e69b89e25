"""The force of the person on the handle, tick by tick."""

import math
from collections import deque

from hman_control.control.rig import Rig
from hman_drivers.robot import State

SMOOTHING = 0.04


class PersonForce:
    """The sensor's reading or, without a sensor, what the robot's model leaves unexplained."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        ticks = max(round(rig.delay / rig.period), 1)
        self._applied = deque([(0.0, 0.0)] * ticks, maxlen=ticks)
        self._last: State | None = None
        self._fx = self._fy = 0.0

    def update(self, state: State, dt: float, applied: tuple[float, float]) -> tuple[float, float]:
        """Take a state and the force applied on the tick before it."""
        if not math.isnan(state.sensed_fx):
            return state.sensed_fx, state.sensed_fy
        last, self._last = self._last or state, state
        self._applied.append(applied)
        motor_x, motor_y = self._applied[0]
        vx, vy = state.vx, state.vy
        need_x, need_y = self._rig.force_for(vx, vy, (vx - last.vx) / dt, (vy - last.vy) / dt)
        weight = dt / (dt + SMOOTHING)
        self._fx += weight * (need_x - motor_x - self._fx)
        self._fy += weight * (need_y - motor_y - self._fy)
        return self._fx, self._fy
