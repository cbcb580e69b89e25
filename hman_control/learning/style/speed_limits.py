"""Bounds that hold the speed along a path, whatever the ELM says."""

import numpy as np

from hman_control.analysis.power_law import PowerLaw
from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.learning.style.along import at_nodes, cycle, smoothed

SLOWEST = 0.05
"""The least speed, as a fraction of v_c: the power law's at a curvature 8,000 times the knee."""
CORNER = 400.0
"""In 1/m. People round off gentler bends; at tighter ones, the limit nears the power law."""
BRAKING = 3.0
"""The hardest braking for a corner, as a multiple of v_c²·κ_c, the acceleration at the knee."""
EASING, SOFTNESS = 5e-4, 12.0
"""The length in metres, and the exponent, that round the limit's own corners."""


def limited(path: Curve, log_speed: Array, power_law: PowerLaw, top_speed: float) -> Array:
    """Return `log_speed`, kept positive, under `top_speed`, and slow through corners."""
    bend = np.maximum(np.abs(path.curvature), 1e-6)
    allowed = np.minimum(power_law.speed(bend) * np.sqrt(1 + CORNER / bend), top_speed)
    braking = BRAKING * power_law.v_c**2 * power_law.kappa_c
    period = cycle(path, allowed**2)
    # v² may change by 2·a·ds. Three periods let a corner be felt across the lap's seam.
    squares = np.tile(period, 3)
    budget = 2 * braking * path.spacing * np.arange(len(squares))
    leaving = np.minimum.accumulate(squares - budget) + budget
    arriving = np.minimum.accumulate((squares + budget)[::-1])[::-1] - budget
    reachable = at_nodes(path, np.minimum(leaving, arriving)[len(period) : 2 * len(period)])
    ceiling = np.minimum(smoothed(path, np.log(reachable) / 2, EASING), np.log(top_speed))
    capped = -np.logaddexp(-SOFTNESS * log_speed, -SOFTNESS * ceiling)
    floored: Array = np.logaddexp(capped, SOFTNESS * np.log(SLOWEST * power_law.v_c)) / SOFTNESS
    return floored
