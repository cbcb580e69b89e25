"""A human arm as the handle feels it.

The matrices, as (xx, xy, yy), are the two-link right arm of Shadmehr and Mussa-Ivaldi (1994)
mapped to the hand, with the shoulder at 45° and the elbow at 90°. They stay fixed as it moves.
"""

import math
from typing import NamedTuple

Matrix = tuple[float, float, float]

MASS: Matrix = (1.47, -0.79, 1.47)
DAMPING: Matrix = (12.0, -5.1, 42.3)
STIFFNESS: Matrix = (78.0, -32.0, 280.0)
NOTHING: Matrix = (0.0, 0.0, 0.0)


class Arm(NamedTuple):
    """The mechanical impedance at the hand."""

    mass: Matrix
    damping: Matrix
    stiffness: Matrix


class Aim(NamedTuple):
    """The anchor of the arm's spring, its velocity, and the force that the person adds."""

    x: float
    y: float
    vx: float = 0.0
    vy: float = 0.0
    fx: float = 0.0
    fy: float = 0.0


def scaled(matrix: Matrix, factor: float) -> Matrix:
    """Return a multiple of a matrix."""
    return matrix[0] * factor, matrix[1] * factor, matrix[2] * factor


def contracted(scale: float) -> Arm:
    """Return an arm `scale` times as stiff as a relaxed one, with the same damping ratio."""
    return Arm(MASS, scaled(DAMPING, math.sqrt(scale)), scaled(STIFFNESS, scale))


NO_ARM = Arm(NOTHING, NOTHING, NOTHING)
LIMP_ARM = Arm(MASS, scaled(DAMPING, 0.25), NOTHING)
RESISTING_ARM = contracted(4.0)
