"""Holding a running trial under its plan's ceiling on the tempo."""

import numpy as np

from hman_control.arrays import Array
from hman_control.control.adaptation.corrected import CorrectedGenerator
from hman_control.control.slowing.ceiling import Ceiling
from hman_control.curves.places import Places
from hman_control.curves.track import Track
from hman_control.learning.model import Generator, Motion


class Pacing:
    """The tempo that the limits leave at each place, for a motion that is as it was planned."""

    def __init__(self, ceiling: Ceiling) -> None:
        self.ceiling = ceiling
        self.lowest, self.highest = ceiling.lowest, ceiling.highest
        """No place is slowed up to the first tempo, and none gets faster beyond the second."""
        self.tempo_at = ceiling.tempo_at

    def follow(self, fastest: float) -> None:
        """Keep up with adaptation, which finds the highest constant tempo to be `fastest`."""


class AdaptedPacing(Pacing):
    """The same for a motion whose speed and path are being corrected.

    A tick has no time to work the ceiling out anew, so all of it is lowered by the one factor
    that the worst place needs.
    """

    def __init__(
        self, ceiling: Ceiling, generator: CorrectedGenerator, track: Track, places: Places
    ) -> None:
        super().__init__(ceiling)
        self.tempo_at = self._lowered
        self._generator, self._corrections = generator, generator.corrections
        self._scale = 1.0
        self._old = self._new = self.lowest, self._scale
        path, number, found = track.path, places.number, ceiling.survey
        self._spacing = path.length / number
        edges = np.linspace(0, path.length, number + 1)
        self._ends = path.sample(path.tangents, edges) @ np.array([1, 1j])
        around = np.arange(-1, number + 1)
        self._around = around % number if path.closed else np.clip(around, 0, number - 1)
        nodes = np.array([track.progress_at(edge) for edge in edges.tolist()]) / found.spacing
        first = np.minimum(nodes[:-1].astype(np.intp), len(ceiling.top) - 1)
        self._speed = np.maximum.reduceat(found.speed * ceiling.top, first)
        self._steady = np.minimum.reduceat(ceiling.steady, first)
        budget = ceiling.budget
        self._acceleration = np.minimum(
            budget.acceleration, (budget.force - budget.viscosity * self._speed) / budget.mass
        )

    def follow(self, fastest: float) -> None:
        """Take in new corrections, at the pace at which the generator blends them in."""
        generator = self._generator
        if generator.corrections is not self._corrections:
            self._corrections = generator.corrections
            self._old, self._new = self._new, self._room(fastest, *generator.corrections)
        (lowest, scale), (new_lowest, new_scale), blend = self._old, self._new, generator.blend
        self.lowest = lowest + blend * (new_lowest - lowest)
        self._scale = scale + blend * (new_scale - scale)
        self.highest = max(self.lowest, self._scale * self.ceiling.highest)

    def _lowered(self, tempo: float, s: float) -> float:
        if tempo <= self.lowest:
            return tempo
        return max(self._scale * self.ceiling.tempo_at(tempo / self._scale, s), self.lowest)

    def _room(self, fastest: float, log_speed: Array, shift: Array) -> tuple[float, float]:
        """Return the highest constant tempo, and the factor on the ceiling, for corrections."""
        log_speed, shift, spacing = log_speed[self._around], shift[self._around], self._spacing
        gain, strain = np.exp(log_speed[1:-1]), np.diff(shift) / spacing
        # A shift that shortens the path tightens a corner by up to the square of that.
        stretch = np.minimum(np.abs(self._ends + strain), 1.0)
        stretch = np.minimum(stretch[1:], stretch[:-1])
        bend = np.hypot((log_speed[2:] - log_speed[:-2]) / 2, np.abs(np.diff(strain))) / spacing
        acceleration = (self._acceleration + bend * self._speed**2) * (gain / stretch) ** 2
        scale = float(self.ceiling.budget.steady_tempo(gain * self._speed, acceleration).min())
        if self.ceiling.survey.cornered:  # Adaptation's own places are too coarse for a corner.
            fastest = min(fastest, float((self._steady * stretch / gain).min()))
        return fastest, scale


class PacedMotion:
    """A generator's motion, slowed by place so that it is within the limits if run at `tempo`."""

    def __init__(self, generator: Generator, pacing: Pacing, tempo: float) -> None:
        self._generator, self._pacing, self.tempo = generator, pacing, tempo
        self._share, self._trend = 1.0, 0.0

    def seek(self, s: float) -> Motion:
        """Jump to progress `s`."""
        x, y, vx, vy = self._generator.seek(s)
        self._share, self._trend = self._pacing.tempo_at(self.tempo, s) / self.tempo, 0.0
        return x, y, self._share * vx, self._share * vy

    def step(self, dt: float) -> Motion:
        """Advance by `dt` seconds of the slowed motion."""
        generator, tempo, before = self._generator, self.tempo, self._share
        if before == 1.0 and tempo <= self._pacing.lowest:
            return generator.step(dt)
        x, y, vx, vy = generator.step(dt * (before + self._trend / 2))
        self._share = share = self._pacing.tempo_at(tempo, generator.s) / tempo
        self._trend = share - before if share > before / 2 else -share
        return x, y, share * vx, share * vy
