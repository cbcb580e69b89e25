"""What outlives a pause or a change of mode within one trial."""

import math

from hman_control.control.adaptation import Adaptation
from hman_control.control.fading import Fading
from hman_control.control.plan import Plan
from hman_control.control.rig import Rig
from hman_control.control.settings import Settings
from hman_control.control.tether import Tether


class Partnership:
    """The plan on its rig, and what has been learned of the partner so far."""

    def __init__(self, plan: Plan, rig: Rig, settings: Settings) -> None:
        self.plan, self.rig = plan, rig
        self.fading = Fading(plan.generator.curve.length)
        self.adaptation = Adaptation(plan, rig, settings) if settings.adapt else None
        self.generator = self.adaptation.generator if self.adaptation else plan.generator
        self._fastest = plan.fastest_tempo(rig)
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
        self, tether: Tether, x: float, y: float, settings: Settings, dt: float
    ) -> tuple[float, float]:
        """Return the learned velocity for a hand at (x, y), and learn for `dt` from its pace."""
        tempo = self.tempo(settings)
        vx, vy = self.generator.velocity_at(tether.s, x, y)
        if self.adaptation:
            self.adaptation.watch(tether.s, tether.forward, tempo * math.hypot(vx, vy), dt)
        return tempo * vx, tempo * vy
