"""Filters along a curve, and the path that a person takes beside it."""

import math

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.curve import Curve


def cycle(curve: Curve, values: Array) -> Array:
    """Return one period of values at the nodes: a lap, or an open curve there and back."""
    return values[:-1] if curve.closed else np.concatenate([values, values[-2:0:-1]])


def at_nodes(curve: Curve, period: Array) -> Array:
    """Undo `cycle`."""
    return np.append(period, period[0]) if curve.closed else period[: len(curve.points)]


def resampled(period: Array, count: int) -> Array:
    """Return a smooth periodic signal on a grid of `count` points."""
    return np.fft.irfft(np.fft.rfft(period), count) * (count / len(period))


def smoothed(
    curve: Curve, values: Array, width: float, *, ahead: float = 0.0, order: int = 2
) -> Array:
    """Return at each node the Gaussian mean of `values`, `width` metres wide and `ahead` of it.

    A higher `order` leaves waves that are longer than the width more nearly untouched.
    """
    period = cycle(curve, values)
    wavenumber = math.tau * np.fft.rfftfreq(len(period), curve.spacing)
    gain = np.exp(-((wavenumber * width) ** order) / 2 + 1j * wavenumber * ahead)
    return at_nodes(curve, np.fft.irfft(np.fft.rfft(period) * gain, len(period)))


def slope(curve: Curve, values: Array) -> Array:
    """Return the derivative by arc length of `values`, which has a row per node."""
    derivative: Array = np.gradient(values, curve.spacing, axis=0, edge_order=2)
    if curve.closed:
        derivative[0] = derivative[-1] = (values[1] - values[-2]) / (2 * curve.spacing)
    return derivative


FINEST = 0.002
"""Metres. The shift varies no faster than this, even where the curve's normal does."""
MOST_SHRINKING, MOST_STRETCHING = 0.7, 3.0
"""Bounds on how the shift changes along the curve: backwards, and in any direction."""


def personal_path(curve: Curve, offset: Array, farthest: float) -> Curve:
    """Return the path that runs `offset` metres to the left of each node of `curve`.

    The shift is scaled down until it is nowhere more than `farthest` and the path everywhere
    advances along the curve, which rules out new loops and cusps. The path's `parameter` is 2π
    times the fraction of the curve that it has passed.
    """
    shift = np.column_stack(
        [smoothed(curve, offset * normal, FINEST, order=4) for normal in curve.normals.T]
    )
    change = slope(curve, shift)
    excess = max(
        1.0,
        np.hypot(*shift.T).max() / farthest,
        -(change * curve.tangents).sum(axis=1).min() / MOST_SHRINKING,
        np.hypot(*change.T).max() / MOST_STRETCHING,
    )
    points = curve.points + shift / excess
    first = curve.tangents + change / excess
    second = curve.curvature[:, None] * curve.normals + slope(curve, change) / excess
    pace = curve.length / math.tau

    def shape(p: Array, order: int) -> Array:
        s = p * pace
        if order:
            return curve.sample((first, second)[order - 1], s) * pace**order
        # A chord between two nodes lies inside the bend, which would read as a ripple in curvature.
        part = (s / curve.spacing % 1)[:, None]
        sag = part * (1 - part) * curve.spacing**2 / 2
        return curve.sample(points, s) - sag * curve.sample(second, s)

    return Curve.from_function(curve.name, shape, curve.closed)
