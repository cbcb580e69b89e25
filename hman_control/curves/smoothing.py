"""Filters that make a finely and evenly sampled path fit for taking curvature.

A path is complex, x + iy, and a closed one repeats its first point at the end.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array

Path = NDArray[np.complex128]


def as_path(xy: Array) -> Path:
    """Return rows of x, y as a path."""
    return np.asarray(xy[:, 0] + 1j * xy[:, 1], dtype=complex)


def arc_lengths(path: Path) -> Array:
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


def round_corners(path: Path, closed: bool, tolerance: float) -> tuple[Path, Array]:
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
