"""The encoders and the leads to the motors, with what can go wrong with them."""

from typing import get_args

from hman_drivers.differential import cables_from_handle, handle_force
from hman_drivers.errors import UnknownNameError
from hman_sim.cable import slide
from hman_sim.settings import Plant, WiringFault

JUMP = 0.05
"""Metres of cable that an encoder's jump adds, unless told otherwise."""


class Wiring:
    """The encoders and motor leads: positions to counts, and cable forces to a handle force."""

    def __init__(self, plant: Plant) -> None:
        self._step, self._limit = plant.metres_per_count, plant.newtons_at_full_drive
        self._dead_band = plant.imperfections().dead_band_n
        self._motor_signs, self._encoder_signs = [1, 1], [1, 1]
        self._motors_swapped = self._encoders_swapped = False
        self._offsets = [0, 0]
        self._frozen: dict[int, int] = {}

    def counts(self, x: float, y: float) -> tuple[int, int]:
        """Return what the encoders read with the motors at a place. Sound ones read 0 at (0, 0)."""
        q0, q1 = cables_from_handle(x, y)
        if self._encoders_swapped:
            q0, q1 = q1, q0
        count0 = self._encoder_signs[0] * round(q0 / self._step) + self._offsets[0]
        count1 = self._encoder_signs[1] * round(q1 / self._step) + self._offsets[1]
        if self._frozen:
            return self._frozen.get(0, count0), self._frozen.get(1, count1)
        return count0, count1

    def force(self, f0: float, f1: float) -> tuple[float, float]:
        """Return the force on the handle. Each motor saturates by itself, as a real one does."""
        limit = self._limit
        if self._dead_band:
            f0, f1 = slide(f0, self._dead_band), slide(f1, self._dead_band)
        f0 = self._motor_signs[0] * (limit if f0 > limit else -limit if f0 < -limit else f0)
        f1 = self._motor_signs[1] * (limit if f1 > limit else -limit if f1 < -limit else f1)
        return handle_force(f1, f0) if self._motors_swapped else handle_force(f0, f1)

    def inject(self, fault: WiringFault, x: float, y: float, size: float | None = None) -> None:
        """Break something, with the motors at (x, y). Only "encoder_jump" makes the counts jump."""
        if fault not in get_args(WiringFault):
            raise UnknownNameError("fault", fault, get_args(WiringFault))
        before = self.counts(x, y)
        sides = [int(fault[-1])] if fault[-1].isdigit() else [0, 1]
        if fault.startswith("reversed_motor"):
            self._motor_signs[sides[0]] *= -1
        elif fault.startswith("reversed_encoder"):
            self._encoder_signs[sides[0]] *= -1
        elif fault.startswith("frozen"):
            self._frozen |= {side: before[side] for side in sides}
        self._motors_swapped ^= fault == "swapped_motors"
        self._encoders_swapped ^= fault == "swapped_encoders"
        for side, after in enumerate(self.counts(x, y)):
            self._offsets[side] += before[side] - after
        if fault == "encoder_jump":
            self._offsets[0] += round((JUMP if size is None else size) / self._step)
