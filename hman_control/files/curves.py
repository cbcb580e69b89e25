"""Curves by name or from users' files."""

import math

from hman_control.curves.builtin import builtin_curve
from hman_control.curves.curve import Curve
from hman_control.files.writing import PathLike


def load_curve(
    source: Curve | PathLike,
    *,
    scale: float = 1.0,
    rotate_deg: float = 0.0,
    move_m: tuple[float, float] = (0.0, 0.0),
    reverse: bool = False,
) -> Curve:
    """Return a curve, scaled and rotated about the origin, then moved, then maybe reversed."""
    curve = source if isinstance(source, Curve) else builtin_curve(str(source))
    curve = curve.scaled(scale).rotated(math.radians(rotate_deg)).moved(*move_m)
    return curve.reversed() if reverse else curve
