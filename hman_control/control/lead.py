"""Lead mode: the robot guides the hand in the learned style."""

import math

from hman_control.control.law import Demand
from hman_control.control.leader import Leader
from hman_control.control.plan import Plan
from hman_control.control.ramp import toward
from hman_control.control.rig import Gains, Rig
from hman_control.control.settings import Settings
from hman_drivers.robot import State

TEMPO_CHANGE = 0.5
"""How fast the tempo follows a new setting, per second."""
ARRIVAL = 0.3
"""The deceleration toward the end of an open curve, in m/s²."""


class Lead:
    """The ELM's motion from progress `s` on, at the set tempo or as near as the limits allow."""

    def __init__(self, plan: Plan, rig: Rig, settings: Settings, s: float, state: State) -> None:
        self._generator = plan.generator
        self._fastest = plan.fastest_tempo(rig)
        self._tempo = min(settings.tempo, self._fastest)
        self._arrival = min(ARRIVAL, rig.profile.limits.reference_acceleration_m_per_s2 / 4)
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
        change = TEMPO_CHANGE * dt
        self._tempo = toward(self._tempo, min(settings.tempo, self._fastest), change, change)
        rate = drive * self._tempo
        curve = self._generator.curve
        if not curve.closed:
            left = max(curve.length - self._generator.s, 0.0)
            rate = min(rate, math.sqrt(2 * self._arrival * left) / max(self._leader.speed, 1e-6))
            self.finished = left < 1e-4
        return self._leader.demand(state, dt, rate, gains, waits=not settings.fixed_timing)
