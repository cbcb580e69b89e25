"""Measuring and removing the noise and rounding in a list of points."""

import math

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.interpolation import SPREAD, interpolate
from hman_control.curves.smoothing import Path, arc_lengths, as_path, blur

FEWEST_POINTS = 40
"""In a shorter list, scatter cannot be told from shape."""
TANGLE = math.radians(30)


def scatter(path: Path) -> float:
    """Estimate the points' standard deviation from how far each is aside of its neighbours."""
    if len(path) < FEWEST_POINTS:
        return 0.0
    noise = _misfit(path)
    # On exact but sparse points the misfit is the polynomial's own, and soars with their spacing.
    return noise if _misfit(path[::2]) < 5 * noise else 0.0


def _misfit(path: Path) -> float:
    arc, xy = arc_lengths(path), np.column_stack([path.real, path.imag])
    miss = path[1:-1:2] - as_path(interpolate(arc[::2], xy[::2], arc[1:-1:2], spread=SPREAD))
    aside = (miss * np.exp(-1j * np.angle(path[2::2] - path[:-2:2]))).imag
    return float(np.quantile(np.abs(aside), 0.75)) / 1.4


def untangle(path: Path, labels: Array, noise: float, tolerance: float) -> tuple[Path, Array]:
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
    path: Path, closed: bool, spacing: float, noise: float, step: float, tolerance: float
) -> Path:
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
