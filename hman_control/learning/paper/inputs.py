"""What the paper's ELM is told of a curve."""

import math
from collections.abc import Callable

from hman_control.arrays import Array
from hman_control.curves.curve import Curve

Bend = Callable[[Curve], Array]
"""The ELM's second input at each node. The paper's invariance experiment swaps it."""


def signed_curvature(curve: Curve) -> Array:
    """Return n·c_ss, the method's own choice of bend."""
    return curve.curvature


def handedness(curve: Curve) -> int:
    """Return 1 for a curve that winds anticlockwise, -1 for clockwise, and 0 for an eight."""
    turning = float(curve.curvature.mean()) * curve.length
    return (turning > math.pi) - (turning < -math.pi)
