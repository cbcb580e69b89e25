"""Local polynomial interpolation, which needs no SciPy and cannot ring far from a corner."""

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array

STENCIL = 6
"""Knots per polynomial. A quintic keeps curvature right to 0.1% on a hundred points a lap."""
SPREAD = 0.4
"""The `spread` for points that may be noisy."""


def interpolate(
    knots: Array,
    values: Array,
    places: Array,
    breaks: NDArray[np.intp] | None = None,
    spread: float = 0.0,
) -> Array:
    """Interpolate rows of `values` at `places`. No polynomial reaches across a knot in `breaks`.

    A polynomial skips knots that are nearer together than `spread` times its own span, because
    they would magnify noise.
    """
    stencil, count = _stencils(knots, breaks, spread)
    nodes, differences = knots[stencil], values[stencil]
    for order in range(1, STENCIL):  # Newton's divided differences, zero past a short stencil.
        exists = np.arange(order, STENCIL)[:, None] < count
        width = np.where(exists, nodes[order:] - nodes[:-order], np.inf)
        differences[order:] = np.diff(differences[order - 1 :], axis=0) / width[..., None]
    span = np.clip(np.searchsorted(knots, places, side="right") - 1, 0, len(count) - 1)
    result: Array = differences[-1, span]
    for order in range(STENCIL - 2, -1, -1):
        result = differences[order, span] + (places - nodes[order, span])[:, None] * result
    return result


def _stencils(
    knots: Array, breaks: NDArray[np.intp] | None, spread: float
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return each span's knots, as a column from the nearest outwards, and how many are real."""
    left = np.arange(len(knots) - 1)
    right, apart = left + 1, spread * np.diff(knots)
    ends = np.unique(np.concatenate([[0, len(left)], left[:0] if breaks is None else breaks]))
    run = np.searchsorted(ends, left, side="right")
    stencil, count = np.tile(left, (STENCIL, 1)), np.full(len(left), 2)
    stencil[1] = right
    for _ in range(STENCIL - 2):
        left = np.searchsorted(knots, knots[np.maximum(left, 0)] - apart) - 1
        right = np.searchsorted(knots, knots[np.minimum(right, len(count))] + apart, side="right")
        for knot in (left, right):
            spans = np.flatnonzero(
                (ends[run - 1] <= knot) & (knot <= ends[run]) & (count < STENCIL)
            )
            stencil[count[spans], spans] = knot[spans]
            count[spans] += 1
    return stencil, count
