"""What every mode takes and gives."""

import math
from typing import NamedTuple, Protocol

from hman_control.control.adaptation.fading import HelpFading
from hman_control.control.adaptation.readout import Readout
from hman_control.control.adaptation.tempo import Adaptation
from hman_control.control.modes.closest_point import ClosestPoint
from hman_control.control.plan import Plan
from hman_control.control.robot_model import Gains, RobotModel
from hman_control.control.settings import Settings
from hman_control.learning.model import Motion
from hman_drivers.robot import State


class Demand(NamedTuple):
    """What a mode asks of the motors, before ramps and limits."""

    target: Motion
    stiffness: float
    damping: float
    fx: float
    fy: float
    reference: Motion | None = None
    """What to publish, where the target is not the reference but is tethered to the handle.

    A tethered target, such as the closest point of the curve, moves at the person's own speed.
    Its loop closes through the host even on a robot that renders springs itself.
    """


class Mode(Protocol):
    """One way for robot and person to move together."""

    @property
    def s(self) -> float:
        """Progress along the curve in metres, counting laps."""

    @property
    def finished(self) -> bool:
        """Whether the end of an open curve has been reached."""

    def demand(
        self, state: State, dt: float, drive: float, gains: Gains, settings: Settings
    ) -> Demand:
        """Advance by `dt`. `drive` ramps the reference's tempo in from 0 and out to 0."""


class ModeContext:
    """The plan on its robot, and what has been learned of the partner so far."""

    def __init__(
        self, plan: Plan, readout: Readout | None, robot: RobotModel, settings: Settings
    ) -> None:
        self.plan, self.robot = plan, robot
        self.fading = HelpFading(plan.generator.curve.length)
        self.adaptation = Adaptation(plan, readout, robot, settings) if settings.adapt else None
        self.generator = self.adaptation.generator if self.adaptation else plan.generator
        self._fastest = plan.fastest_tempo(robot)
        self.force = (0.0, 0.0)
        """The partner's force on the handle, which is kept up only for adaptation."""

    @property
    def fastest_tempo(self) -> float:
        """The highest tempo at which the robot may move the hand."""
        return self.adaptation.fastest_tempo if self.adaptation else self._fastest

    def tempo(self, settings: Settings) -> float:
        """Return the tempo that was set, as it has adapted."""
        return settings.tempo * self.adaptation.factor if self.adaptation else settings.tempo

    def velocity_for(
        self, closest: ClosestPoint, x: float, y: float, settings: Settings, dt: float
    ) -> tuple[float, float]:
        """Return the learned velocity for a hand at (x, y), and learn for `dt` from its pace."""
        tempo = self.tempo(settings)
        vx, vy = self.generator.velocity_at(closest.s, x, y)
        if self.adaptation:
            self.adaptation.watch(closest.s, closest.forward, tempo * math.hypot(vx, vy), dt)
        return tempo * vx, tempo * vy
