"""How a person differs from lap to lap, as seeded waves along the path."""

import math
from typing import Self

import msgspec
import numpy as np

from hman_control.arrays import Array
from hman_drivers.errors import require_range

WAVES = 12
STEEPEST = 0.8
"""The most that drift changes per metre of path. Below 1, it can never turn the hand back."""
FULL_LENGTH = 0.4
"""On a path of fewer metres than this, drift shrinks with the path."""
MOST_SPREAD, MOST_DRIFT, FINEST_WAVE = 0.3, 0.02, 300.0


class Spectrum(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A standard deviation, and wavenumbers in rad/m that each carry an equal share of it."""

    deviation: float
    wavenumbers: tuple[float, ...]

    def __post_init__(self) -> None:
        require_range("the number of waves", len(self.wavenumbers), WAVES, WAVES)
        for wavenumber in self.wavenumbers:
            require_range("a wavenumber", wavenumber, 1e-3, FINEST_WAVE, "rad/m")

    @classmethod
    def of(cls, residuals: Array, spacing: float, most: float) -> Self:
        """Measure residuals that lie `spacing` metres apart. The deviation is at most `most`."""
        centred = residuals - np.median(residuals)
        deviation = float(np.median(np.abs(centred))) / 0.6745
        power = np.abs(np.fft.rfft(np.clip(centred, -3 * deviation, 3 * deviation))[1:]) ** 2
        shares = (np.arange(WAVES) + 0.5) / WAVES * power.sum()
        wavenumbers = math.tau * np.fft.rfftfreq(len(residuals), spacing)[1:]
        chosen = np.clip(np.interp(shares, np.cumsum(power), wavenumbers), 1e-3, FINEST_WAVE)
        return cls(min(deviation, most), tuple(chosen.tolist()))


class Variability(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is left of the person's log speed, and of their offset in metres, after the model."""

    speed: Spectrum
    offset: Spectrum

    def __post_init__(self) -> None:
        require_range("the deviation of log speed", self.speed.deviation, 0, MOST_SPREAD)
        require_range("the deviation of offset", self.offset.deviation, 0, MOST_DRIFT, "m")


class Wander:
    """One seed's variability. It is a function of distance, so no control rate changes it."""

    def __init__(self, variability: Variability, seed: int, drifts: bool, length: float) -> None:
        require_range("the variability seed", seed, 0, 2**63)
        random = np.random.default_rng(seed)
        speed, offset = variability.speed, variability.offset
        detuning = random.uniform(0.85, 1.15, (2, WAVES))
        pace_waves, drift_waves = detuning * [speed.wavenumbers, offset.wavenumbers]
        drift_waves *= random.choice([-1, 1], WAVES)
        size = math.sqrt(2 / WAVES)
        reach = size * offset.deviation * min(length / FULL_LENGTH, 1.0) * drifts
        drift = np.full(WAVES, reach)
        # Only the shortest waves are cut down, until their slopes sum to the limit.
        slopes = drift * np.abs(drift_waves)
        ranked = np.sort(slopes)
        limit = ((STEEPEST - np.cumsum(ranked) + ranked) / np.arange(WAVES, 0, -1)).max()
        drift = np.minimum(slopes, limit) / np.abs(drift_waves)
        pace, none = np.full(WAVES, size * speed.deviation), np.zeros(WAVES)
        self._waves = 1j * np.concatenate([pace_waves, drift_waves])
        amplitudes = [np.r_[pace, none], np.r_[none, drift], np.r_[none, 1j * drift_waves * drift]]
        self._amplitudes = np.array(amplitudes) * np.exp(
            1j * random.uniform(0, math.tau, 2 * WAVES)
        )
        self._swing = 3 * speed.deviation + 1e-12
        self._lift = speed.deviation**2 / 2  # Slow stretches last longer: this keeps the lap time.

    def at(self, distance: float) -> tuple[float, complex, complex]:
        """Return the factor on speed, the drift as x + iy, and the drift's change per metre."""
        pace, drift, change = self._amplitudes.dot(np.exp(self._waves * distance)).tolist()
        swing = self._swing
        return math.exp(self._lift + swing * math.tanh(pace.real / swing)), drift, change
