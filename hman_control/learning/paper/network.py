"""The inputs and the fixed hidden layer of the paper's ELM."""

import math
from collections.abc import Callable
from typing import Literal, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array
from hman_control.curves.curve import Curve

Real = TypeVar("Real", np.float32, np.float64)
Activation = Literal["gaussian", "tanh"]
ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)
UNITS, INPUTS, OUTPUTS = 100, 3, 2
STEP = 0.01
"""Seconds per turn of the self-loop."""


def authors_projection() -> Array:
    """Return the authors' C, a row per unit: the first draws of MATLAB's default generator."""
    return 2 * np.random.RandomState(5489).rand(INPUTS, UNITS).T - 1


def activate(drive: NDArray[Real], activation: Activation) -> NDArray[Real]:
    """Turn the units' drive into their states, in place."""
    if activation == "tanh":
        return np.tanh(drive, drive)
    np.multiply(drive, drive, drive)
    np.negative(drive, drive)
    return np.exp(drive, drive)


Bend = Callable[[Curve], Array]
"""The ELM's second input at each node. The paper's invariance experiment swaps it."""


def signed_curvature(curve: Curve) -> Array:
    """Return n·c_ss, the method's own choice of bend."""
    return curve.curvature


def handedness(curve: Curve) -> int:
    """Return 1 for a curve that winds anticlockwise, -1 for clockwise, and 0 for an eight."""
    turning = float(curve.curvature.mean()) * curve.length
    return (turning > math.pi) - (turning < -math.pi)
