"""How much of its help assist mode gives, from lap to lap."""

from hman_control.control.ramp import toward

LEAST, KEPT = 0.2, 0.7
"""Help never fades below the first share, and a lap keeps at least the second share of it."""
POOR = (0.25, 0.5)
"""The person's worst lap is the measure of a poor one, within these shares of time outside."""
STRANDED = 1.5
"""Seconds outside the tunnel on end, after which all help returns without waiting for the lap."""
CHANGE = 0.5
"""How fast the level moves, per second."""


class HelpFading:
    """The level of help, in proportion to the time that the last lap spent outside the tunnel."""

    def __init__(self, lap_length: float) -> None:
        self.level = self._goal = 1.0
        self._lap_length = lap_length
        self._worst = POOR[0]
        self._covered = self._elapsed = self._outside = self._on_end = 0.0

    def update(self, outside: bool, advance: float, dt: float, fades: bool) -> None:
        """Take a tick, in which the handle advanced by some metres."""
        self._covered += advance
        self._elapsed += dt
        self._outside += outside * dt
        self._on_end = self._on_end + dt if outside else 0.0
        if self._covered >= self._lap_length:
            need = self._outside / self._elapsed
            self._worst = min(max(self._worst, need), POOR[1])
            self._goal = min(max(need / self._worst, KEPT * self._goal, LEAST), 1.0)
            self._covered -= self._lap_length
            self._elapsed = self._outside = 0.0
        if self._on_end > STRANDED or not fades:
            self._goal = 1.0
        self.level = toward(self.level, self._goal, CHANGE * dt, CHANGE * dt)
