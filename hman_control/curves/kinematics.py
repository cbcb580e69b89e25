"""Velocity, speed and curvature of a trace, on an even grid and smoothed only as noise demands."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array
from hman_control.curves.trace import Trace
from hman_drivers.errors import InputError, require_range

STEP = 0.01
"""Seconds between resampled points."""
SHORTEST, LONGEST = 0.2, 6 * 3600.0
GAP = 0.1
"""Seconds without a sample, past which what the hand did is unknown."""
REST_SPEED = 0.002
"""Below this many m/s the direction of travel, and so the curvature, is only noise."""
CLEAN = 1e-3
"""A trace whose noise is below this fraction of one step's travel is not filtered at all."""
CURVATURE_NOISE, SPEED_NOISE = 0.05, 0.01
"""The noise that automatic smoothing leaves, as fractions of the typical curvature and speed."""
CUTOFFS = (25.0, 20.0, 16.0, 13.0, 11.0, 9.0, 8.0, 7.0, 6.0, 5.0)
"""In Hz. Voluntary movement reaches about 5 Hz, so no noise justifies cutting lower."""


@dataclass(frozen=True, eq=False)
class Kinematics:
    """A trace every `STEP` seconds, with its derivatives."""

    t: Array
    xy: Array
    velocity: Array
    acceleration: Array
    measured: NDArray[np.bool_]
    """False in and beside gaps of the recording, which are bridged by straight lines."""
    cutoff_hz: float | None
    """The low-pass filter that was applied, if any."""

    @cached_property
    def speed(self) -> Array:
        """In m/s."""
        speed: Array = np.hypot(*self.velocity.T)
        return speed

    @cached_property
    def curvature(self) -> Array:
        """Signed curvature of the hand's own path in 1/m, positive turning left."""
        (vx, vy), (ax, ay) = self.velocity.T, self.acceleration.T
        curvature: Array = (vx * ay - vy * ax) / np.maximum(self.speed, 1e-9) ** 3
        return curvature

    @cached_property
    def moving(self) -> NDArray[np.bool_]:
        """True where the hand was both measured and not at rest."""
        return self.measured & (self.speed > REST_SPEED)

    @cached_property
    def active(self) -> slice:
        """From the first to the last sample faster than the mean: the trace without its run-up.

        An end that is already in mid-movement is kept, so cutting twice is cutting once.
        """
        speed, mean = self.speed, self.speed.mean()
        fast = np.flatnonzero(speed >= min(mean, speed.max()))
        first, last = int(fast[0]), int(fast[-1])
        return slice(
            first if speed[: first + 1].min() < mean / 4 else 0,
            last + 1 if speed[last:].min() < mean / 4 else len(speed),
        )

    def part(self, span: slice) -> "Kinematics":
        """Return these samples alone."""
        rows = self.t[span], self.xy[span], self.velocity[span], self.acceleration[span]
        return Kinematics(*rows, self.measured[span], self.cutoff_hz)


def kinematics(trace: Trace, cutoff_hz: float | Literal["auto"] | None = "auto") -> Kinematics:
    """Resample a trace with a cubic spline, low-pass it without lag, and differentiate it.

    "auto" chooses the mildest filter that hides the trace's own noise, and none for a clean trace.
    """
    from scipy.interpolate import CubicSpline

    if len(trace.t) < 8 or not SHORTEST <= trace.duration <= LONGEST:
        raise InputError(
            f"{trace.name} has {len(trace.t)} samples over {trace.duration:g} s: it needs at least "
            f"8, over {SHORTEST:g} s to {LONGEST / 3600:g} h. Is its time in seconds?"
        )
    elapsed = trace.t - trace.t[0]
    interval = max(float(np.median(np.diff(elapsed))), STEP)
    spline = CubicSpline(elapsed, trace.xy)
    if cutoff_hz == "auto":
        cutoff_hz = _mildest_cutoff(spline(np.arange(0, elapsed[-1], interval)), interval)
    t = np.arange(int(elapsed[-1] / STEP + 1e-6) + 1) * STEP
    xy, measured = spline(t), np.ones(len(t), dtype=bool)
    for before in np.flatnonzero(np.diff(elapsed) > max(GAP, 2.5 * interval)):
        ends = elapsed[before : before + 2]
        inside = slice(*np.searchsorted(t, ends))
        for axis in (0, 1):  # A spline would swing far out across a gap.
            xy[inside, axis] = np.interp(t[inside], ends, trace.xy[before : before + 2, axis])
        measured[slice(*np.searchsorted(t, ends + np.array([-GAP, GAP])))] = False
    if cutoff_hz is not None:
        require_range("cutoff", cutoff_hz, 0.5, 0.5 / STEP, "Hz")
        xy = low_pass(xy, cutoff_hz)
    spline = CubicSpline(t, xy)
    return Kinematics(t + trace.t[0], xy, spline(t, 1), spline(t, 2), measured, cutoff_hz)


def low_pass(rows: Array, cutoff_hz: float) -> Array:
    """Filter rows that are `STEP` apart, as a fourth-order Butterworth run both ways would."""
    from scipy.fft import dct, idct, next_fast_len

    margin = round(4 / (cutoff_hz * STEP))
    size = next_fast_len(len(rows) + 2 * margin, real=True)
    # Point reflection carries the velocity through each end.
    widths = (margin, size - len(rows) - margin), (0, 0)
    padded = np.pad(rows, widths, mode="reflect", reflect_type="odd")
    gain = _gain(np.arange(size) / (2 * size * STEP), cutoff_hz)
    smooth: Array = idct(dct(padded, axis=0) * gain[:, None], axis=0)
    return smooth[margin : margin + len(rows)]


def _gain(frequency: Array, cutoff_hz: float) -> Array:
    return 1 / (1 + (frequency / cutoff_hz) ** 8)


def _mildest_cutoff(xy: Array, interval: float) -> float | None:
    """Return the highest cutoff that leaves curvature and speed usable, given the noise in `xy`.

    Noise is taken as white, and measured apart along and across the path, because a jittery
    clock disturbs only the first and curvature feels only the second.
    """
    if len(xy) < 16:
        return None
    z = xy[:, 0] + 1j * xy[:, 1]
    velocity = (z[6:] - z[:-6]) / (6 * interval)
    brisk = np.abs(velocity) > max(np.abs(velocity).mean() / 2, REST_SPEED)
    if not brisk.any():
        return CUTOFFS[-1]
    velocity = velocity[brisk]
    speed = float(np.median(np.abs(velocity)))
    # A sixth difference removes the movement and multiplies white noise by √924.
    noise = np.diff(z, 6)[brisk] * np.abs(velocity) / velocity / math.sqrt(924)
    along, across = (float(np.median(np.abs(part))) / 0.6745 for part in (noise.real, noise.imag))
    if max(along, across) < CLEAN * speed * STEP:
        return None
    acceleration = (z[6:] - 2 * z[3:-3] + z[:-6])[brisk] / (3 * interval) ** 2
    turning = float(np.median(np.abs((acceleration * np.abs(velocity) / velocity).imag)))
    frequency = np.linspace(0, 0.5 / interval, 200)
    omega = math.tau * frequency
    for cutoff in CUTOFFS:
        power = _gain(frequency, cutoff) ** 2
        if (
            across * math.sqrt(np.mean(power * omega**4)) <= CURVATURE_NOISE * turning
            and along * math.sqrt(np.mean(power * omega**2)) <= SPEED_NOISE * speed
        ):
            break
    return cutoff
