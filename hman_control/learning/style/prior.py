"""What a person is expected to do on any curve, before the ELM corrects it."""

import math
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from hman_control.analysis.power_law import PowerLaw
from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.learning.style.along import at_nodes, cycle, resampled, smoothed
from hman_control.learning.style.minimum_jerk import smoothest_log_speed
from hman_drivers.errors import require_range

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
