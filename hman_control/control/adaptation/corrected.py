"""A motion with the corrections that adaptation has made to it so far."""

import math

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.places import Places
from hman_control.curves.track import Track
from hman_control.learning.model import Generator, Motion


class CorrectedGenerator:
    """A generator with a change of log speed and a shift of path, each given by place."""

    def __init__(self, inner: Generator, track: Track, places: Places) -> None:
        self.curve, self._inner, self._track = inner.curve, inner, track
        self._spacing = track.path.length / places.number
        self._old = self._new = [(0.0, 0j)] * (places.number + 4)
        self.corrections = np.zeros(places.number), np.zeros(places.number)
        """The newest change of log speed, and shift, at each place."""
        self.blend = 1.0
        """How far the newest corrections have taken over from those before, from 0 to 1."""
        self.seek(0.0)

    def correct(self, log_speed: Array, shift: Array) -> None:
        """Set the corrections that `blend` leads to."""
        self.corrections = log_speed, shift
        rows = list(zip(log_speed.tolist(), shift.tolist(), strict=True))
        before, after = (
            (rows[-2:], rows[:2]) if self.curve.closed else (rows[:1] * 2, rows[-1:] * 2)
        )
        self._old, self._new, self.blend = self._new, before + rows + after, 0.0

    def seek(self, s: float) -> Motion:
        """Jump to progress `s`, into the motion that a run passing there would have."""
        motion = self._corrected(self._inner.seek(s))
        self._trend = 0.0
        return motion

    def step(self, dt: float) -> Motion:
        """Advance by `dt` seconds."""
        before = self._rate
        motion = self._corrected(self._inner.step(dt * (before + self._trend / 2)))
        self._trend = max(self._rate - before, -before)
        return motion

    def velocity_at(self, s: float, x: float, y: float) -> tuple[float, float]:
        """Return the velocity at place `s`, with its speed corrected."""
        vx, vy = self._inner.velocity_at(s, x, y)
        factor = math.exp(self._at(s)[0])
        return factor * vx, factor * vy

    def _corrected(self, motion: Motion) -> Motion:
        self.s = self._inner.s
        log_speed, shift, slope = self._at(self.s)
        velocity = complex(motion[2], motion[3])
        speed = abs(velocity)
        velocity += speed * slope
        self._rate: float = math.exp(log_speed) * (speed / abs(velocity) if speed else 1.0)
        velocity *= self._rate
        return motion[0] + shift.real, motion[1] + shift.imag, velocity.real, velocity.imag

    def _at(self, s: float) -> tuple[float, complex, complex]:
        """Return log speed, shift and the shift's slope, on a quadratic B-spline of the places."""
        distance, path = self._track.distance_at(s), self._track.path
        place = (distance % path.length if path.closed else distance) / self._spacing
        row = int(place)
        u = place - row
        first, last = (1 - u) ** 2 / 2, u * u / 2
        log_speed, shift, slope = 0.0, 0j, 0j
        for share, table in ((1 - self.blend, self._old), (self.blend, self._new)):
            (a, p), (b, q), (c, r) = table[row + 1 : row + 4]
            log_speed += share * (b + first * (a - b) + last * (c - b))
            shift += share * (q + first * (p - q) + last * (r - q))
            slope += share * ((1 - u) * (q - p) + u * (r - q))
        return log_speed, shift, slope / self._spacing
