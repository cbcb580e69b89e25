"""A person's ELM by the paper's method, as it is stored."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from hman_control.curves.curve import Curve
from hman_control.learning.model import PathKind, TrainedModel
from hman_control.learning.paper.generator import PULL, Bounds, PaperGenerator, SelfLoop
from hman_control.learning.paper.network import (
    STEP,
    UNITS,
    Activation,
    Bend,
    handedness,
    signed_curvature,
)
from hman_drivers.errors import InputError, require_range

DEVIATIONS = 3.0
"""How far from the person's means a run may go, in their standard deviations."""

Pair = tuple[float, float]
Triple = tuple[float, float, float]


class PaperModel(TrainedModel, frozen=True, kw_only=True, tag="paper"):
    """The paper's ELM: velocity = W·σ(c·C·z) + b, with z and the velocity standardised.

    z is the signed error in metres, the signed curvature in 1/m and the curve parameter. The
    velocity is along the curve's tangent and normal, in m/s.
    """

    activation: Activation
    scale: float
    """c."""
    penalty: float
    """λ, with which the readout was fitted."""
    forecast_error: float
    """The tuning objective at this c and λ, where 1 is no better than a constant velocity."""
    projection: tuple[Triple, ...]
    """C, a row per unit."""
    weights: tuple[Pair, ...]
    """W, a row per unit."""
    bias: Pair
    input_mean: Triple
    input_scale: Triple
    target_mean: Pair
    target_scale: Pair
    top_speed: float
    """The bound on the ELM's speed along the curve, in m/s."""
    handedness: Literal[-1, 0, 1]
    """Which way the demonstrations wound. A curve that winds the other way is mirrored."""

    def __post_init__(self) -> None:
        shapes = {
            "projection": (UNITS, 3),
            "weights": (UNITS, 2),
            "bias": (2,),
            "input_mean": (3,),
            "input_scale": (3,),
            "target_mean": (2,),
            "target_scale": (2,),
        }
        for name, shape in shapes.items():
            values = np.asarray(getattr(self, name), dtype=float)
            if values.shape != shape:
                raise InputError(f"{name} must have the shape {shape}, not {values.shape}")
            require_range(f"the largest of {name}", np.abs(values).max(), 0, 1e9)
        require_range("the smallest scale", min(self.input_scale + self.target_scale), 1e-9, 1e9)
        require_range("scale", self.scale, 1e-6, 1e3)
        require_range("penalty", self.penalty, 0, 1e9)
        require_range("forecast_error", self.forecast_error, 0, 1e30)
        require_range("top_speed", self.top_speed, 1e-3, 20, "m/s")
        require_range("the mean speed along the curve", self.target_mean[0], 1e-3, self.top_speed)

    def generator(
        self, curve: Curve, path: PathKind = "exact", variability_seed: int | None = None
    ) -> PaperGenerator:
        """Return a generator at the start of `curve`.

        The paper's loop has one path, its own, whichever `path` is asked for.
        """
        if variability_seed is not None:
            raise InputError("the paper's method has no variability: train with --method style")
        return PaperGenerator(self.self_loop(curve), self.target_mean[0])

    def self_loop(
        self, curve: Curve, bend: Bend = signed_curvature, bounds: Bounds | None = None
    ) -> SelfLoop:
        """Return the authors' loop along `curve`, with the standardising folded into the layers."""
        side = -1.0 if self.handedness * handedness(curve) < 0 else 1.0
        gains = self.scale * np.array(self.projection) / self.input_scale
        output_scale = np.array(self.target_scale) * [1, side]
        along, across = self.bias * output_scale + np.array(self.target_mean) * [1, side]
        return SelfLoop(
            curve,
            bend(curve),
            np.column_stack([gains * [side, side, 1], -gains @ self.input_mean]),
            self.activation,
            (np.array(self.weights) * output_scale).T,
            (float(along), float(across)),
            bounds or self.bounds(),
        )

    def bounds(self) -> Bounds:
        """Return limits that keep a run within what the person did, and so keep it moving."""
        mean = self.target_mean[0]
        widest = abs(self.input_mean[0]) + DEVIATIONS * self.input_scale[0]
        return Bounds(
            slowest=max(mean - DEVIATIONS * self.target_scale[0], mean / 10),
            fastest=self.top_speed,
            # A steady sideways speed settles where the loop's pull cancels it.
            sideways=min(widest * PULL / STEP, self.top_speed),
        )

    def findings(self) -> dict[str, Any]:
        """Return c, λ and how well they forecast."""
        keys = "activation", "scale", "penalty", "forecast_error"
        return {key: getattr(self, key) for key in keys}

    def description(self, traces: Sequence[str]) -> str:
        """Return the same in words."""
        return (
            f"The paper's ELM with {self.activation} units: c {self.scale:.4g}, "
            f"lambda {self.penalty:.4g}\n"
            f"Self-looped forecast error: {self.forecast_error:.3f}, "
            "where a constant velocity has 1"
        )


MODEL = PaperModel
