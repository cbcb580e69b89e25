"""Filtering a list of points and rounding its corners, so that its curvature can be taken.

A path is complex, x + iy, and a closed one repeats its first point at the end.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array
from hman_control.curves.interpolation import SPREAD, interpolate

Polyline = NDArray[np.complex128]

FEWEST_POINTS = 40
"""In a shorter list, scatter cannot be told from shape."""
TANGLE = math.radians(30)


def as_path(xy: Array) -> Polyline:
    """Return rows of x, y as a path."""
    return np.asarray(xy[:, 0] + 1j * xy[:, 1], dtype=complex)


def arc_lengths(path: Polyline) -> Array:
    """Return the distance along the path to each of its points."""
    return np.concatenate([[0], np.cumsum(np.abs(np.diff(path)))])


def blur(values: NDArray[Any], width: float, closed: bool, passes: int = 1) -> NDArray[Any]:
    """Return a Gaussian average, `width` samples wide, that keeps straight trends and open ends.

    Each further pass adds back the average of what was removed, so that bends do not shrink.
    """
    trend = np.linspace(values[0], values[-1], len(values))
    wave = values - trend
    wave = wave[:-1] if closed else np.concatenate([wave[:-1], -wave[:0:-1]])
    loss = -np.expm1(-2 * (math.pi * width * np.fft.fftfreq(len(wave))) ** 2)
    wave = np.resize(np.fft.ifft(np.fft.fft(wave) * (1 - loss**passes)), len(values))
    blurred: NDArray[Any] = trend + (wave if np.iscomplexobj(values) else wave.real)
    return blurred


def round_corners(path: Polyline, closed: bool, tolerance: float) -> tuple[Polyline, Array]:
    """Return the path with every corner bent as widely as `tolerance` allows, evenly resampled.

    The second result gives each new point's place as an index into the old ones. Averaging
    positions would leave a cusp sharp; averaging the heading bounds the curvature of any turn.
    """
    arc = arc_lengths(path)
    even, spacing = np.linspace(0, arc[-1], len(path), retstep=True)
    target = np.interp(even, arc, path)
    chords = np.diff(path)
    turns = np.angle(np.roll(chords, -1) * chords.conj())
    turns[np.abs(turns) > math.pi - 1e-6] = math.pi  # Rounding must not pick a reversal's side.
    headings = np.angle(chords[0]) + np.concatenate([[0], np.cumsum(turns)])
    swept = np.interp(even, arc, np.concatenate([[0], np.cumsum(headings[:-1] * np.abs(chords))]))
    heading = np.diff(swept) / spacing
    if closed:
        heading = np.append(heading, heading[0] + turns.sum())
    for width in 2.0 * tolerance / spacing * 0.8 ** np.arange(12):
        steps = spacing * np.exp(1j * blur(heading, width, closed, passes=2)[: len(chords)])
        rounded = np.concatenate([[0], np.cumsum(steps)])
        rounded += blur(target - rounded, 3 * width, closed, passes=2)
        if np.abs(rounded - target).max() <= tolerance:
            break
    return rounded, np.interp(even, arc, np.arange(len(path)))


def scatter(path: Polyline) -> float:
    """Estimate the points' standard deviation from how far each is aside of its neighbours."""
    if len(path) < FEWEST_POINTS:
        return 0.0
    noise = _misfit(path)
    # On exact but sparse points the misfit is the polynomial's own, and soars with their spacing.
    return noise if _misfit(path[::2]) < 5 * noise else 0.0


def _misfit(path: Polyline) -> float:
    arc, xy = arc_lengths(path), np.column_stack([path.real, path.imag])
    miss = path[1:-1:2] - as_path(interpolate(arc[::2], xy[::2], arc[1:-1:2], spread=SPREAD))
    aside = (miss * np.exp(-1j * np.angle(path[2::2] - path[:-2:2]))).imag
    return float(np.quantile(np.abs(aside), 0.75)) / 1.4


def untangle(
    path: Polyline, labels: Array, noise: float, tolerance: float
) -> tuple[Polyline, Array]:
    """Merge the ends of each tiny edge that turns sharply at both, or that noise could turn.

    Such edges are jitter, as where a hand rested. Left in, they would become tiny loops.
    `labels` holds a number for each point, and is averaged alike.
    """
    weights, shortest = np.ones(len(path)), max(tolerance, 4 * noise)
    for attempt in range(60):
        chords = np.diff(path)
        lengths = np.abs(chords)
        turns = np.abs(np.angle(chords[1:] * chords[:-1].conj()))
        sharp = np.concatenate([[False], turns > TANGLE, [False]])
        reverses = np.concatenate([[False], turns > math.pi / 2, [False]])
        tangled = (lengths < shortest) & sharp[:-1] & sharp[1:] | (
            lengths < min(4 * noise, tolerance) + 1e-12
        )
        tangled[[0, -1]] |= (lengths[[0, -1]] < shortest) & reverses[[1, -2]]
        if len(path) < 4 or not tangled.any():
            break
        tangled[attempt % 2 :: 2] = False  # Neighbouring edges take turns.
        starts = np.flatnonzero(np.concatenate([[True], ~tangled]))
        path, labels = (np.add.reduceat(values * weights, starts) for values in (path, labels))
        weights = np.add.reduceat(weights, starts)
        path, labels = path / weights, labels / weights
    return path, labels


def denoise(
    path: Polyline, closed: bool, spacing: float, noise: float, step: float, tolerance: float
) -> Polyline:
    """Average as widely, place by place, as moves the path sideways by no more than its noise.

    So straights and gentle bends are smoothed widely while corners stay. The path has a sample
    every `spacing`, and was drawn through noisy points about `step` apart.
    """
    grain = max(5 * noise, step / 2) / spacing
    width = max(min(5 * noise, 2 * tolerance), tolerance / 10) / spacing
    widest = 0.2 * np.abs(path - path.mean()).max() / spacing
    smooth = previous = blur(path, width, closed, passes=2)
    trusted = np.ones(len(path))
    while (width := 1.5 * width) < widest and trusted.max() > 0.01:
        wider = blur(path, width, closed, passes=2)
        unturn = np.exp(-1j * np.angle(np.gradient(wider)))
        change, shift = (wider - previous) * unturn, (wider - path) * unturn
        # Rounding errors come in runs, so narrow averages scatter more than white noise would.
        allowed = min(noise * (0.3 + 3 * grain / width), max(0.15 * tolerance, noise))
        harm = np.maximum(np.abs(change.imag), np.abs(change.real) / 10) / allowed
        harm = np.maximum(harm, np.abs(shift.imag) / (tolerance / 4 + 4 * noise))
        harm = np.clip(harm - 1, 0, 1)
        if closed:
            harm[-1] = harm[0]
        else:  # `blur` pins the ends, so what lies near them is mirrored first.
            harm = np.concatenate([harm, harm[-2::-1]])
        trusted *= np.exp(-30 * np.abs(blur(harm, width, True)[: len(path)]))
        smooth = smooth + blur(trusted, width / 2, closed) * (wider - previous)
        previous = wider
    return smooth
