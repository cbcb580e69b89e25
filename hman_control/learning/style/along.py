"""Filters along a curve. They depend on arc length alone, so they keep invariants invariant."""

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
