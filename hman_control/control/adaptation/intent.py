"""The part of the force on the handle that the person means."""

import math

import numpy as np

from hman_control.control.adaptation.easing import Easing
from hman_control.control.adaptation.passive_load import (
    MOTION_SIZE,
    TYPICAL,
    PassiveLoad,
    forces_per_unit,
)
from hman_control.control.ramp import smoothstep
from hman_control.control.robot_model import FRICTION_SPEED, SMOOTHING, RobotModel
from hman_drivers.robot import State

HYSTERESIS = 0.4
"""The share by which the misfit that shows activity shrinks once a person is active."""
LEARNING, FORGETTING = 1.0, 3.0
"""Seconds in which a passive arm's load is learned, and in which an active arm's is forgotten."""
LEAST_DRAG = 0.3
"""Newtons against the motion, below which the robot does not ask whether they are meant."""
BELIEF = 2.5
"""Seconds for which a drag that proved to be meant is followed without further proof."""
QUIET_LAG, QUIET_LAGS = 0.012, 3
"""Seconds of a lag on force and motion alike, and how many. They keep the cables' ringing out.

The phase turns force into speed, and the feed-forward turns a change of speed back into force.
Without these lags that loop gains as much at 30 Hz as at 5 Hz, and keeps the cables ringing.
"""


class Intent:
    """The force that adaptation may learn from: none while a passive load explains it all.

    A person who is active carries their own arm, so then all of their force counts.
    """

    def __init__(self, robot: RobotModel) -> None:
        self._load, self._easing = PassiveLoad(robot), Easing()
        self._lag = 0.0 if robot.description.has_force_sensor else SMOOTHING
        self._last: State | None = None
        self._motion = np.zeros(MOTION_SIZE)
        self._quiet = np.zeros((QUIET_LAGS + 1, MOTION_SIZE + 2))
        self._carried = np.zeros(len(TYPICAL))
        """The load that the arm was when it was last passive."""
        self._unexplained = self._activity = self._believed = 0.0
        self.force = (0.0, 0.0)

    def resume(self) -> None:
        """Go on after a gap, across which a change of velocity is no acceleration."""
        self._last = None

    def update(self, state: State, force: tuple[float, float], dt: float) -> None:
        """Take this tick's state, and the force on the handle that was found in the last tick."""
        load = self._load
        load.update(self._motion, force, dt)
        quiet, weight = self._quiet, dt / (dt + QUIET_LAG)
        quiet[0, :MOTION_SIZE], quiet[0, MOTION_SIZE:] = self._motion, force
        for stage in range(QUIET_LAGS):
            quiet[stage + 1] += weight * (quiet[stage] - quiet[stage + 1])
        self._believed = max(self._believed - dt, 0.0)
        self._unexplained = smoothstep(load.fit.misfit / (1 - HYSTERESIS * self._activity) - 1)
        self._activity = activity = max(self._unexplained, min(self._believed, 1.0))
        if activity > 0:
            # A twitch spoils the fit for a while, in which the arm is still the load that it was.
            self._carried *= 1 - activity * dt / (dt + FORGETTING)
            fx, fy = quiet[-1, MOTION_SIZE:].tolist()
            lx, ly = (forces_per_unit(quiet[-1, :MOTION_SIZE]) @ self._carried).tolist()
            # The load only ever lessens the force. Were it taken from that of a hand that has
            # let go, what is left would look like a push onward.
            explained = (fx * lx + fy * ly) / (fx * fx + fy * fy + 1e-12)
            share = activity * min(max(1 - explained, 0.0), 1.0)
            self.force = share * fx, share * fy
        else:
            self.force = 0.0, 0.0
            if load.settled:
                self._carried += (load.fit.parameters - self._carried) * (dt / (dt + LEARNING))
        self._follow(state, dt)

    def ease(self, pushing: bool, dt: float) -> float:
        """Return the factor on the pace by which a robot that pushes asks if a drag is meant."""
        dragging = pushing and self._load.fit.drag > LEAST_DRAG and self._activity < 0.5
        if self._easing.answered(dragging, self._unexplained > 0.25, dt):
            self._believed = BELIEF
            self._carried[:] = 0.0
        return self._easing.rate

    def _follow(self, state: State, dt: float) -> None:
        """Keep up the handle's motion, as late as the force that goes with it."""
        last, self._last = self._last or state, state
        vx, vy = (state.vx + last.vx) / 2, (state.vy + last.vy) / 2
        ax, ay = (state.vx - last.vx) / dt, (state.vy - last.vy) / dt
        slide = math.tanh(vx / FRICTION_SPEED), math.tanh(vy / FRICTION_SPEED)
        now = np.array([state.x, state.y, vx, vy, ax, ay, *slide, 1.0])
        self._motion += (now - self._motion) * (dt / (dt + self._lag))
