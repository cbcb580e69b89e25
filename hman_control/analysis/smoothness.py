"""Spectral arc length (SPARC), after Balasubramanian and co-authors, 2015."""

import math

import numpy as np

from hman_control.arrays import Array

HIGHEST_HZ, FAINTEST, PADDING = 10.0, 0.05, 4
"""The published defaults: band, amplitude threshold, and doublings of the spectrum's length."""


def sparc(speed: Array, step: float) -> float:
    """Return the smoothness of one movement's speed, sampled every `step` seconds.

    A single smooth reach scores about -1.4, and every hesitation makes it more negative.
    """
    size = 2 ** (math.ceil(math.log2(len(speed))) + PADDING)
    spectrum = np.abs(np.fft.rfft(speed, size))[: int(HIGHEST_HZ * size * step) + 1]
    spectrum /= spectrum.max()
    last = max(int(np.flatnonzero(spectrum >= FAINTEST)[-1]), 1)
    return -float(np.hypot(1 / last, np.diff(spectrum[: last + 1])).sum())
