"""When each lap of a trace begins, from its progress along a curve or from the trace alone."""

import numpy as np
from scipy.fft import fft, ifft, next_fast_len

from hman_control.arrays import Array
from hman_control.curves.curve import Curve

LIKENESS = 0.2
"""Laps repeat if they differ by less than this part of what unrelated points do, in squares."""
MOST_LOOPS = 6
"""Near-repeats that one lap may hold, as a coil does."""


def starts_on_curve(t: Array, s: Array, curve: Curve) -> Array:
    """Return the times at which unwrapped arc length `s` first completes each lap.

    One pass along an open curve counts as its lap.
    """
    progress, length = np.maximum.accumulate(s - s[0]), curve.length
    if not curve.closed:
        return t[[0, int(np.argmax(progress))]] if progress[-1] > 0.95 * length else t[:1]
    # A run of exactly N laps may stop a sample short of the line.
    slack = progress[-1] / len(t)
    lines = np.arange(1, int((progress[-1] + slack) / length) + 1) * length
    return np.concatenate([t[:1], np.interp(lines, progress, t)])


def starts_by_recurrence(t: Array, xy: Array) -> Array:
    """Return the times at which a periodic trace comes round again, or none if it does not.

    The trace is read by distance travelled, so pauses and changes of tempo do not hide the laps.
    A return that misses the gate by too much is NaN.
    """
    z = xy[:, 0] + 1j * xy[:, 1]
    travelled = np.concatenate([[0], np.cumsum(np.abs(np.diff(z)))])
    even = np.linspace(0, travelled[-1], max(len(z), 2000))
    path = np.interp(even, travelled, z - z.mean())
    lap = _period(path)
    if lap is None:
        return np.empty(0)
    heading = np.gradient(path)
    heading /= np.maximum(np.abs(heading), 1e-12)
    # The first gate is past any lead-in. Heading tells the branches of a crossing apart.
    mismatch = np.abs(path[lap:] - path[:-lap])
    gate = int(np.argmax(mismatch <= 2 * np.median(mismatch)))
    size = float(np.std(path))
    away = np.abs(path - path[gate]) + size * np.abs(heading - heading[gate]) / 4
    beyond = ((path - path[gate]) * heading[gate].conjugate()).real / even[1]
    places, last = [float(gate)], gate
    while (first := last + int(0.6 * lap)) < len(path):
        last = first + int(np.argmin(away[first : first + lap]))
        missed = away[last] > size or (last == len(path) - 1 and beyond[last] < -2)
        places.append(
            np.nan if missed else last - float(np.clip(beyond[last], -lap / 20, lap / 20))
        )
    starts: Array = np.interp(np.array(places) * even[1], travelled, t)
    return starts


def _period(path: Array) -> int | None:
    """Return the shortest shift that lays the path on itself about as well as any does."""
    count = len(path)
    shifts = np.arange(int(0.7 * count))
    overlap = ifft(np.abs(fft(path, next_fast_len(2 * count))) ** 2).real[shifts]
    energy = np.concatenate([[0], np.cumsum(np.abs(path) ** 2)])
    unlike = 1 - 2 * overlap / (energy[count - shifts] + energy[-1] - energy[shifts])
    # Between one return and the next, the shifted path parts from the original altogether.
    edges = np.flatnonzero(np.diff(unlike < 0.5))[1:]
    valleys = np.split(shifts, edges + 1)[1::2][:MOST_LOOPS]
    bottoms = (valley[np.argmin(unlike[valley])] for valley in valleys)
    dips = [dip for dip in bottoms if unlike[dip] < LIKENESS and dip < shifts[-1]]
    if not dips:
        return None
    return int(dips[int(np.argmax(unlike[dips] <= 1.5 * unlike[dips].min() + 0.02))])
