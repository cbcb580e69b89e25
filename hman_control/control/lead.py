"""Lead mode: the robot guides the hand in the learned style."""

import math

import numpy as np

from hman_control.control.law import Demand
from hman_control.control.leader import Leader
from hman_control.control.partnership import Partnership
from hman_control.control.ramp import toward
from hman_control.control.rig import Gains
from hman_control.control.settings import Settings
from hman_drivers.robot import State

TEMPO_CHANGE = 0.5
"""How fast the tempo follows a new setting, per second."""
ARRIVAL = 0.7
"""Seconds of slowing for the end of an open curve. A time keeps conditions' lap times equal."""


class Lead:
    """The ELM's motion from progress `s` on, at the set tempo or as near as the limits allow."""

    def __init__(
        self, partnership: Partnership, settings: Settings, s: float, state: State
    ) -> None:
        self._partnership, self._generator, rig = (
            partnership,
            partnership.generator,
            partnership.rig,
        )
        self._tempo = min(partnership.tempo(settings), partnership.fastest_tempo)
        limits = rig.profile.limits
        self._arrival = max(
            ARRIVAL, 1.5 * limits.reference_speed_m_per_s / limits.reference_acceleration_m_per_s2
        )
        start = self._generator.seek(s)
        # Taking over from another mode, the reference starts at the pace that the hand has.
        pace = (state.vx * start[2] + state.vy * start[3]) / max(math.hypot(*start[2:]) ** 2, 1e-9)
        self._leader = Leader(self._generator.step, start, rig, min(max(pace, 0.0), self._tempo))
        self.finished = False

    @property
    def s(self) -> float:
        """Progress along the curve in metres, counting laps."""
        return self._generator.s

    def demand(
        self, state: State, dt: float, drive: float, gains: Gains, settings: Settings
    ) -> Demand:
        """Advance by `dt`. `drive` ramps the tempo in and out."""
        partnership, leader, change = self._partnership, self._leader, TEMPO_CHANGE * dt
        fastest = partnership.fastest_tempo
        tempo = toward(self._tempo, min(partnership.tempo(settings), fastest), change, change)
        self._tempo = tempo
        if adaptation := partnership.adaptation:
            trust = drive * min(2 * leader.going, 1.0)
            adaptation.feel(partnership.force, leader.reference, settings.tempo, dt, trust)
            tempo = min(tempo * adaptation.phase_rate, max(tempo, fastest))
        rate = drive * tempo
        if not self._generator.curve.closed:
            run = partnership.plan.run
            left = run.lap_time - float(np.interp(self._generator.s, run.s, run.t))
            rate = min(rate, math.sqrt(2 * tempo * max(left, 0.0) / self._arrival))
            self.finished = left < 1e-3
        return leader.demand(state, dt, rate, gains, not settings.fixed_timing, firmness=drive)
