"""What a person is expected to do on any curve, before the ELM corrects it."""

import math
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from hman_control.analysis.power_law import PowerLaw
from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.learning.style.path import at_nodes, cycle, resampled, smoothed
from hman_drivers.errors import require_range

ALONG_WEIGHT = 1.5
"""How much more a jerk along the path counts than one across it."""
LEAST_BEND = 2.0
"""In 1/m. Without it, the smoothest speed along a straight line would be infinite."""
TOLERANCE, MOST_ITERATIONS, LONGEST_STRIDE = 1e-4, 40, 0.5


def smoothest_log_speed(curvature: Array, spacing: float) -> Array:
    """Return the log speed, but for a constant, that has the least jerk in a given lap time.

    `curvature` is one period, every `spacing` metres. With x = log v and ' = d/ds, jerk is
    v³(x'' + 2x'² − κ²) along the path and v³(3κx' + κ') across it. Its square plus a price on
    time, integrated over dt = ds/v, is a sum of squares, which Gauss-Newton steps minimise.
    """
    bend = curvature * spacing
    bend_squared = bend**2 + (LEAST_BEND * spacing) ** 2
    bend_slope = (np.roll(bend, -1) - np.roll(bend, 1)) / 2
    price = float(bend_squared.mean())

    def linearised(x: Array) -> tuple[Array, Array]:
        """Return three residuals per node, and their derivatives by x before, at and after it."""
        before, after = np.roll(x, 1), np.roll(x, -1)
        rise, weight, zero = (after - before) / 2, np.exp(2.5 * x), np.zeros_like(x)
        heavier = ALONG_WEIGHT * weight
        along = heavier * (before - 2 * x + after + 2 * rise**2 - bend_squared)
        across = weight * (3 * bend * rise + bend_slope)
        delay = price * np.exp(-x / 2)
        derivatives = [
            [heavier * (1 - 2 * rise), 2.5 * along - 2 * heavier, heavier * (1 + 2 * rise)],
            [-1.5 * weight * bend, 2.5 * across, 1.5 * weight * bend],
            [zero, -delay / 2, zero],
        ]
        return np.array([along, across, delay]), np.array(derivatives)

    x = -np.log(bend_squared / price + 0.2) / 6 - 0.5
    residuals, derivatives = linearised(x)
    for _ in range(MOST_ITERATIONS):
        step = np.clip(_gauss_newton_step(residuals, derivatives), -LONGEST_STRIDE, LONGEST_STRIDE)
        cost = (residuals**2).sum()
        while np.abs(step).max() > TOLERANCE:
            residuals, derivatives = linearised(x + step)
            if (residuals**2).sum() < cost:
                break
            step /= 2
        else:
            break
        x += step
    return x


def _gauss_newton_step(residuals: Array, derivatives: Array) -> Array:
    """Solve the normal equations, which join each node of a ring to two on either side."""
    from scipy.linalg import solveh_banded  # The servo imports this module, and never plans.

    count = residuals.shape[1]
    node = np.arange(count)
    # Numbering the ring's nodes alternately from its two ends makes the matrix banded.
    folded = np.minimum(2 * node, 2 * (count - node) - 1)
    places = [np.roll(folded, 1), folded, np.roll(folded, -1)]
    bands, gradient = np.zeros((5, count)), np.zeros(count)
    for i, row in enumerate(places):
        gradient[row] += (derivatives[:, i] * residuals).sum(axis=0)
        for j, column in enumerate(places[: i + 1]):
            products = (derivatives[:, i] * derivatives[:, j]).sum(axis=0)
            bands[np.abs(row - column), np.minimum(row, column)] += products
    bands[0] *= 1 + 1e-12  # Keeps the matrix positive definite against rounding.
    step: Array = -solveh_banded(bands, gradient, lower=True)[folded]
    return step


NEIGHBOURHOOD = 0.2
"""Metres of curve over which the power law alone sets the mean speed."""
FAMILIAR_RATIO = 4.0
"""How many times tighter or gentler than those shown a curve is when little style is left."""
GRID, FEWEST_POINTS, MOST_POINTS = 0.002, 128, 40_000
"""The minimum-jerk problem's spacing in metres, and the bounds on its size."""
ROUNDING_WIDTH, ROUNDING_BEND = 0.015, 30.0
"""The length in m over which a bend is felt, and the curvature in 1/m where rounding saturates."""


@dataclass(frozen=True, eq=False)
class Terms:
    """The parts of the prior, with a value per node of one curve. Speeds are logarithms."""

    law: Array
    """The person's power law, on curvature as blurred as their aim."""
    level: Array
    """Its mean over the neighbourhood."""
    swing: Array
    """How minimum-jerk speed rises and falls about its own mean over the neighbourhood."""
    tightness: Array
    """The neighbourhood's mean unsigned curvature in 1/m, and at least 1."""
    bend: Array
    """From -1 in a tight right turn to 1 in a tight left turn."""

    @classmethod
    def along(cls, curve: Curve, power_law: PowerLaw, blur: float) -> Self:
        """Work the terms out for a person who does not see detail finer than `blur` metres."""
        curvature = smoothed(curve, curve.curvature, blur)
        unsigned = smoothed(curve, np.abs(curve.curvature), blur / 2)
        law = smoothed(curve, np.log(power_law.speed(unsigned)), blur / 2)
        period = cycle(curve, curvature)
        length = len(period) * curve.spacing
        count = min(max(round(length / GRID), FEWEST_POINTS), MOST_POINTS)
        smoothest = smoothest_log_speed(resampled(period, count), length / count)
        swing = at_nodes(curve, resampled(smoothest, len(period)))
        return cls(
            law,
            smoothed(curve, law, NEIGHBOURHOOD),
            swing - smoothed(curve, swing, NEIGHBOURHOOD),
            np.maximum(smoothed(curve, unsigned, NEIGHBOURHOOD), 1.0),
            np.tanh(smoothed(curve, curve.curvature, ROUNDING_WIDTH) / ROUNDING_BEND),
        )


class Prior(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Minimum jerk on curves about as tight as those shown, fading into the power law on others."""

    blur: float
    """In metres. See `Terms.along`."""
    gentlest: float
    tightest: float
    """The range of `Terms.tightness` that the person showed."""
    lift: float
    """Their log speed above the power law's level."""
    depth: float
    """Their swings of speed, as a multiple of minimum jerk's."""
    rounding: float
    """Metres by which they pass inside a tight bend. It is negative if they swing wide."""

    def __post_init__(self) -> None:
        require_range("blur", self.blur, 1e-3, 0.1, "m")
        require_range("gentlest", self.gentlest, 1, 1e7, "1/m")
        require_range("tightest", self.tightest, self.gentlest, 1e7, "1/m")
        require_range("lift", self.lift, -3, 3)
        require_range("depth", self.depth, 0, 2)
        require_range("rounding", self.rounding, -0.2, 0.2, "m")

    def familiarity(self, terms: Terms) -> Array:
        """Return 1 where the curve is as tight as those shown, falling smoothly to 0."""
        ratio = terms.tightness / np.clip(terms.tightness, self.gentlest, self.tightest)
        familiarity: Array = np.exp(-((np.log(ratio) / math.log(FAMILIAR_RATIO)) ** 4))
        return familiarity

    def log_speed(self, terms: Terms) -> Array:
        """Return the expected log speed at each node."""
        styled = terms.level + self.lift + self.depth * terms.swing
        return terms.law + self.familiarity(terms) * (styled - terms.law)

    def offset(self, terms: Terms) -> Array:
        """Return the expected distance to the left of each node, in metres."""
        smaller = np.minimum(self.tightest / terms.tightness, 1)
        offset: Array = self.rounding * smaller * self.familiarity(terms) * terms.bend
        return offset
