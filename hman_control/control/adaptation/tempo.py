"""Adapting phase, tempo and readout to the partner, within the plan's limits."""

import math
from typing import cast

from hman_control.control.adaptation.readout import Readout, ReadoutLearning
from hman_control.control.plan import Plan
from hman_control.control.robot_model import RobotModel
from hman_control.control.settings import Settings
from hman_control.learning.model import AdaptiveModel, Generator, Model, Motion

YIELDING = 0.03
"""In m/s per newton: pushed on with 2 N, the reference goes 0.06 m/s faster. This is the phase."""
YIELDING_LAG = 0.04
MOST_HASTE = 0.4
"""The most by which phase adaptation changes log speed."""
MOST_ACROSS = 8.0
"""Newtons across the path. A harder push teaches no more."""
TEMPO_TIME = 1.5
"""Seconds in which a steady haste passes into the tempo."""
TEMPO_RANGE = 2.0
"""The tempo stays within this factor of the one that was set."""
DOUBT, STEADY = 0.35, 0.5
"""Estimated force that stays under this share of the robot's friction, averaged over these
seconds, could be an error of its model. It teaches nothing, or a free handle's tempo would drift.
"""
ROOM = 1.1
"""A change of the readout must leave room in the limits for this much more than the tempo."""


def _within(value: float, most: float) -> float:
    return most if value > most else -most if value < -most else value


class Adaptation:
    """The adaptation of one trial to its partner.

    Their haste changes the speed at once, the tempo slowly, and the readout by place.
    Haste is the logarithm of the speed that the partner wants over the speed on offer.
    """

    def __init__(
        self, plan: Plan, readout: Readout | None, robot: RobotModel, settings: Settings
    ) -> None:
        self._plan, self._learning = plan, None
        self.generator: Generator = plan.generator
        if readout is not None:
            self._learning = ReadoutLearning(plan, readout, robot, settings.path == "personal")
            self.generator = self._learning.generator
        self.fastest_tempo = plan.fastest_tempo(robot)
        self.factor = self.phase_rate = 1.0
        """On the tempo that was set: the lasting one, and the one of the moment."""
        self._mean_speed = plan.track.path.length / plan.lap_time
        dynamics, doubt = robot.profile.dynamics, 0 if robot.description.has_force_sensor else DOUBT
        self._doubted_force = doubt * math.hypot(*dynamics.coulomb_n)
        self._doubted_drag = doubt * max(dynamics.viscous_n_s_per_m)
        self._push = self._steady_push = 0.0

    def feel(
        self, force: tuple[float, float], reference: Motion, tempo: float, dt: float, trust: float
    ) -> None:
        """Learn from the force of a partner who is led. `trust` is 0 while halted or waiting."""
        (fx, fy), (_, _, vx, vy) = force, reference
        speed = math.hypot(vx, vy) + 1e-9
        push, across = (fx * vx + fy * vy) / speed, (vx * fy - vy * fx) / speed
        self._push += (trust * push - self._push) * dt / (dt + YIELDING_LAG)
        self._steady_push += (self._push - self._steady_push) * dt / (dt + STEADY)
        usual_speed = self._mean_speed * tempo * self.factor
        per_newton = YIELDING / max(usual_speed, 0.05)
        haste = _within(per_newton * self._push, MOST_HASTE)
        self.phase_rate = math.exp(haste)
        doubted = self._doubted_force + self._doubted_drag * usual_speed
        haste -= per_newton * _within(self._steady_push, doubted)
        self._retime(haste, dt, self.fastest_tempo / tempo)
        if self._learning:
            across = _within(across, MOST_ACROSS)
            self._learning.note(self.generator.s, trust * speed * dt, haste, across)
            self._learning.advance(dt, ROOM * tempo * self.factor)
            self.fastest_tempo = self._learning.fastest_tempo

    def watch(self, s: float, speed: float, expected: float, dt: float) -> None:
        """Learn from the speed of a partner who sets the pace. A rest or a retreat is no pace."""
        haste = 0.0
        if speed > expected / 4 > 0:
            haste = _within(math.log(speed / expected), MOST_HASTE)
        self._retime(haste, dt, TEMPO_RANGE)
        if self._learning:
            self._learning.note(s, max(speed, 0.0) * dt, haste, 0.0)
            self._learning.advance(dt, 0.0)
            self.fastest_tempo = self._learning.fastest_tempo

    def model(self, tempo: float) -> Model:
        """Return the model that moves, at a tempo of one, as this one now does at `tempo`."""
        model = self._learning.model() if self._learning else self._plan.model
        return cast(AdaptiveModel, model).retimed(tempo * self._plan.retiming)

    def _retime(self, haste: float, dt: float, highest: float) -> None:
        factor = min(self.factor * math.exp(haste * dt / TEMPO_TIME), highest, TEMPO_RANGE)
        self.factor = max(factor, 1 / TEMPO_RANGE)
