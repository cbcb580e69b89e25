"""Lead mode: the robot guides the hand in the learned style."""

import math

import numpy as np

from hman_control.control.modes.base import Mode, ModeContext
from hman_control.control.modes.guidance import Guide
from hman_control.control.ramp import toward
from hman_control.control.robot_model import Gains
from hman_control.control.safety.stage import Demand
from hman_control.control.settings import Settings
from hman_drivers.robot import State

TEMPO_CHANGE = 0.5
"""How fast the tempo follows a new setting, per second."""
ARRIVAL = 0.7
"""Seconds of slowing for the end of an open curve. A time keeps conditions' lap times equal."""


class Lead(Mode):
    """The mode that plays the model's motion, at the set tempo or as near as the limits allow."""

    leads = True

    def __init__(self, context: ModeContext, settings: Settings, s: float, state: State) -> None:
        super().__init__(context, settings, s, state)
        self._generator, robot = context.generator, context.robot
        self._tempo = min(context.tempo(settings), context.fastest_tempo)
        limits = robot.profile.limits
        self._arrival = max(
            ARRIVAL, 1.5 * limits.reference_speed_m_per_s / limits.reference_acceleration_m_per_s2
        )
        start = self._generator.seek(s)
        # Taking over from another mode, the reference starts at the pace that the hand has.
        pace = (state.vx * start[2] + state.vy * start[3]) / max(math.hypot(*start[2:]) ** 2, 1e-9)
        self._guide = Guide(self._generator.step, start, robot, min(max(pace, 0.0), self._tempo))

    @staticmethod
    def driven_share(settings: Settings) -> float:
        """Return 1: the robot moves the hand at the reference's speed."""
        return 1.0

    def demand(
        self, state: State, dt: float, drive: float, gains: Gains, settings: Settings
    ) -> Demand:
        """Advance by `dt`. `drive` ramps the tempo in and out."""
        context, guide, change = self.context, self._guide, TEMPO_CHANGE * dt
        fastest = context.fastest_tempo
        tempo = toward(self._tempo, min(context.tempo(settings), fastest), change, change)
        self._tempo = tempo
        if adaptation := context.adaptation:
            trust = drive * min(2 * guide.going, 1.0)
            adaptation.feel(context.force, guide.reference, settings.tempo, dt, trust)
            tempo = min(tempo * adaptation.phase_rate, max(tempo, fastest))
        rate = drive * tempo
        if not self._generator.curve.closed:
            run = context.plan.run
            left = run.lap_time - float(np.interp(self._generator.s, run.s, run.t))
            rate = min(rate, math.sqrt(2 * tempo * max(left, 0.0) / self._arrival))
            self.finished = left < 1e-3
        demand = guide.demand(state, dt, rate, gains, not settings.fixed_timing, firmness=drive)
        self.s = self._generator.s
        return demand


MODE = Lead
