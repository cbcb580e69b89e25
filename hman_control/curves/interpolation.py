"""Local polynomial interpolation, which needs no SciPy and cannot ring far from a corner."""

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array

STENCIL = 6
"""Knots per polynomial. A quintic keeps curvature right to 0.1% on a hundred points a lap."""


def interpolate(
    knots: Array, values: Array, places: Array, breaks: NDArray[np.intp] | None = None
) -> Array:
    """Interpolate rows of `values` at `places`. No polynomial reaches across a knot in `breaks`."""
    spans = np.arange(len(knots) - 1)
    ends = np.unique(np.concatenate([[0, len(spans)], spans[:0] if breaks is None else breaks]))
    run = np.searchsorted(ends, spans, side="right")
    count = np.minimum(ends[run] - ends[run - 1] + 1, STENCIL)
    first = np.clip(spans - (STENCIL // 2 - 1), ends[run - 1], ends[run] + 1 - count)
    stencil = first + np.minimum(np.arange(STENCIL)[:, None], count - 1)
    nodes, differences = knots[stencil], values[stencil]
    for order in range(1, STENCIL):  # Newton's divided differences, zero past a short stencil.
        exists = np.arange(order, STENCIL)[:, None] < count
        width = np.where(exists, nodes[order:] - nodes[:-order], np.inf)
        differences[order:] = np.diff(differences[order - 1 :], axis=0) / width[..., None]
    span = np.clip(np.searchsorted(knots, places, side="right") - 1, 0, len(spans) - 1)
    result: Array = differences[-1, span]
    for order in range(STENCIL - 2, -1, -1):
        result = differences[order, span] + (places - nodes[order, span])[:, None] * result
    return result
