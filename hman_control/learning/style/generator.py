"""The style method's self-looped motion along one curve."""

import math

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.curves.track import Track
from hman_control.learning.model import Motion
from hman_control.learning.style.network import Network, expanded
from hman_control.learning.style.path import slope
from hman_control.learning.style.variability import Wander

LONGEST_STEP, MOST_CHANGE = 0.025, 0.25
"""A step is split so that no part is longer in seconds, or changes speed by a larger fraction."""
LANDING = 0.2
"""The last stretch of an open curve, over which the motion comes to rest, in seconds of travel."""


class StyleGenerator:
    """Integrates the ELM's speed along a path, so the position can never drift off that path.

    On an open path `_distance` runs on past the end at the ELM's speed, while the place that it
    stands for eases to a halt. The motion therefore arrives in finite time, with no jerk.
    """

    def __init__(
        self,
        curve: Curve,
        path: Curve,
        network: Network,
        inputs: Array,
        log_speed: Array,
        top_speed: float,
        wander: Wander | None,
    ) -> None:
        """`inputs` and `log_speed`, the speed after prior and limits, are at the path's nodes."""
        self.curve, self.path, self._wander, self._top_speed = curve, path, wander, top_speed
        self.track = Track(curve, path)
        self._layer, self._weights = network.layer, np.array(network.speed_weights)
        self._hidden, self._blend = np.empty(len(self._weights)), np.empty(2)
        self._inputs = expanded(inputs)
        speed, rise = np.exp(log_speed), slope(path, log_speed)
        stiffness = speed * (np.abs(rise) + np.sqrt(np.abs(slope(path, rise))))
        longest = MOST_CHANGE / np.maximum(stiffness, MOST_CHANGE / LONGEST_STEP)
        self._base: list[float] = (log_speed - network.readout(inputs, self._weights)).tolist()
        self._rise: list[float] = rise.tolist()
        self._longest: list[float] = longest.tolist()
        self._landing = min(LANDING * float(speed[-1]), path.length / 4)
        self._end = math.inf if path.closed else path.length + self._landing
        self.seek(0.0)

    def seek(self, s: float) -> Motion:
        """Jump to progress `s`, into the motion that a run passing there would have."""
        distance = self.track.distance_at(s)
        if distance > self._end - 2 * self._landing:
            low, high = self._end - 2 * self._landing, self._end
            while high - low > 1e-12 and s < self.curve.length:
                middle = (low + high) / 2
                low, high = (middle, high) if self._eased(middle)[0] < distance else (low, middle)
            distance = high
        self._distance, self._state = distance, self._advance_rate(distance)
        return self.step(0.0)

    def step(self, dt: float) -> Motion:
        """Advance by `dt` seconds, evaluating the ELM once, or more often through a corner."""
        distance, (rate, rise, longest) = self._distance, self._state
        while dt > 0 and distance < self._end:
            part = dt if dt <= longest else dt / math.ceil(dt / longest)
            dt -= part
            # Predict from the present speed and acceleration, then correct with those found there.
            acceleration = rate * rate * rise
            guess = distance + part * (rate + part * acceleration / 2)
            there, rise, longest = self._advance_rate(guess)
            bow = part * (acceleration - there * there * rise) / 6
            distance += part * (rate + there + bow) / 2
            rate = there * (1 + rise * (distance - guess))
        self._distance, self._state = distance, (rate, rise, longest)
        path = self.path
        if not path.closed:
            distance, easing = self._eased(distance)
            rate *= easing
        self.s = distance if path is self.curve else self.track.progress_at(distance)
        x, y, tx, ty, _ = path.at(distance)
        if self._wander is None:
            return x, y, rate * tx, rate * ty
        found_at, drift, change = self._drift
        drift += change * (distance - found_at)
        return x + drift.real, y + drift.imag, rate * (tx + change.real), rate * (ty + change.imag)

    def velocity_at(self, s: float, x: float, y: float) -> tuple[float, float]:
        """Return the ELM's velocity at place `s`. It is the same however far off the hand is."""
        distance = self.track.distance_at(s)
        speed = self._speed(distance)[0]
        _, _, tx, ty, _ = self.path.at(distance)
        return speed * tx, speed * ty

    def _speed(self, distance: float) -> tuple[float, float, float]:
        """Run the ELM. Return the speed, its logarithm's slope, and the longest safe step."""
        node, part = self.path.cell(distance)
        blend, hidden, base, rise = self._blend, self._hidden, self._base, self._rise
        blend[0], blend[1] = 1 - part, part
        self._layer.dot(blend.dot(self._inputs[node : node + 2]), hidden)
        correction = self._weights.dot(np.exp(hidden, hidden))
        speed = math.exp(base[node] + part * (base[node + 1] - base[node]) + float(correction))
        return (
            speed if speed < self._top_speed else self._top_speed,
            rise[node] + part * (rise[node + 1] - rise[node]),
            self._longest[node],
        )

    def _advance_rate(self, distance: float) -> tuple[float, float, float]:
        """Return `_speed`, but as the rate at which `_distance` grows."""
        distance, easing = (distance, 1.0) if self.path.closed else self._eased(distance)
        speed, rise, longest = self._speed(distance)
        if self._wander is not None:
            factor, drift, change = self._wander.at(distance)
            self._drift = distance, drift, change
            _, _, tx, ty, _ = self.path.at(distance)
            speed = min(speed * factor, self._top_speed) / abs(complex(tx, ty) + change)
        return speed, rise * easing, longest

    def _eased(self, distance: float) -> tuple[float, float]:
        """Return the place on an open path that `distance` stands for, and its derivative."""
        left = max(self._end - distance, 0.0) / (2 * self._landing)
        if left >= 1:
            return distance, 1.0
        short = self._landing * left**3 * (2 - left)
        return self.path.length - short, left**2 * (3 - 2 * left)
