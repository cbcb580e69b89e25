"""Confidence intervals for estimates from a series whose neighbouring samples are alike."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard

from hman_control.arrays import Array

BLOCKS = 8
"""Few and long, because a person's tempo drifts over many laps."""
STUDENT = 2.365
"""The 97.5th percentile of Student's t with `BLOCKS` - 1 degrees of freedom."""


def margins(estimate: Callable[[NDArray[np.bool_]], Array], whole: Array, count: int) -> Array:
    """Return the half-widths of the 95% intervals about `whole`, the estimate from all samples.

    This is balanced repeated replication. The series is cut into blocks that are long enough to be
    nearly independent, and `estimate` is repeated on masks that each keep half of them. A half's
    estimate strays from the whole's as far as the whole's does from the truth.
    """
    block = np.arange(count) * BLOCKS // count
    halves = [signs[block] == side for signs in hadamard(BLOCKS)[1:] for side in (-1, 1)]
    strays = np.array([estimate(half) for half in halves]) - whole
    squares = np.mean(strays.reshape(BLOCKS - 1, 2, -1) ** 2, axis=1)
    # Every second split keeps neighbouring blocks together, and so sees drift that outlasts one.
    half_widths: Array = STUDENT * np.sqrt(np.maximum(squares.mean(0), squares[1::2].mean(0)))
    return half_widths
