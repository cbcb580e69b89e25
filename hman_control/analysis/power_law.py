"""The speed-curvature power law with a plateau, fitted by least absolute residuals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array
from hman_control.curves.kinematics import REST_SPEED
from hman_drivers.errors import InputError

EXPONENT = 1 / 3
LOWEST_KNEE, HIGHEST_KNEE = 1.0, 50.0
"""In 1/m. Samples straighter than the lowest knee are left out, as in the paper."""
FEWEST_SAMPLES = 20


class PowerLaw(NamedTuple):
    """The speed-curvature power law with a plateau.

    v = v_c·min(1, (κ/κ_c)^(-1/3)): steady on gentle bends, and slower on tight ones.
    """

    v_c: float
    kappa_c: float

    def speed(self, curvature: Array) -> Array:
        """Return the speed in m/s at curvatures of either sign."""
        speed: Array = self.v_c * np.maximum(np.abs(curvature) / self.kappa_c, 1) ** -EXPONENT
        return speed


def usable(speed: Array, curvature: Array) -> NDArray[np.bool_]:
    """Return which samples are moving along a bend."""
    return (speed > REST_SPEED) & (np.abs(curvature) > LOWEST_KNEE)


def fit_power_law(speed: Array, curvature: Array) -> PowerLaw:
    """Return the paper's fit for people. Samples at rest or nearly straight are ignored."""
    log_speed, log_curvature = _logarithms(speed, curvature)
    low, high = np.log([LOWEST_KNEE, HIGHEST_KNEE])
    for count in (33, 9, 9, 9):  # The cost is not convex in the knee, so first scan all of it.
        knees = np.linspace(low, high, count)
        costs, levels = zip(*(_plateau(log_speed, log_curvature, k) for k in knees), strict=True)
        best = int(np.argmin(costs))
        low, high = knees[max(best - 1, 0)], knees[min(best + 1, count - 1)]
    return PowerLaw(float(np.exp(levels[best])), float(np.exp(knees[best])))


def fit_exponent(speed: Array, curvature: Array, knee_guess: float) -> float:
    """Return β of v ∝ κ^-β beyond the knee, when the knee and the plateau are refitted with it."""
    from scipy.optimize import minimize

    log_speed, log_curvature = _logarithms(speed, curvature)
    # A slope needs a fair share of the samples beyond the knee.
    gentle, tight = np.percentile(log_curvature, [0, 95])
    start = np.array([np.clip(np.log(knee_guess), gentle, tight), EXPONENT])
    simplex: Array = start - np.array([[0, 0], [0.3, 0], [0, 0.1]])

    def cost(point: Array) -> float:
        return _plateau(log_speed, log_curvature, min(point[0], tight), point[1])[0]

    found = minimize(
        cost,
        start,
        method="Nelder-Mead",
        options={"initial_simplex": simplex, "xatol": 2e-3, "fatol": np.inf, "maxfev": 150},
    )
    return float(found.x[1])


def _logarithms(speed: Array, curvature: Array) -> tuple[Array, Array]:
    keep = usable(speed, curvature)
    if keep.sum() < FEWEST_SAMPLES:
        raise InputError("the trace hardly moves along any bend, so it has no power law")
    return np.log(speed[keep]), np.log(np.abs(curvature[keep]))


def _plateau(
    log_speed: Array, log_curvature: Array, knee: float, exponent: float = EXPONENT
) -> tuple[float, float]:
    """Return the least summed residual with this knee, and the log v_c that gives it."""
    levels = log_speed + exponent * np.maximum(log_curvature - knee, 0)
    middle = len(levels) // 2
    levels.partition(middle)
    return float(np.abs(levels - levels[middle]).sum()), float(levels[middle])
