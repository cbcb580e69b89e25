"""Training by the paper's method."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from hman_control.curves.curve import Curve
from hman_control.curves.trace import Trace
from hman_control.learning.demonstration import demonstration
from hman_control.learning.paper.model import PaperModel
from hman_control.learning.paper.network import (
    ACTIVATIONS,
    Activation,
    authors_projection,
    handedness,
)
from hman_control.learning.paper.samples import Samples, moments, readout, samples
from hman_control.learning.paper.tuning import PENALTY_BOUNDS, SCALE_BOUNDS, ForecastError, tune
from hman_drivers.errors import InputError, UnknownNameError, require_range

HEADROOM = 1.5
"""The ELM's speed is bounded at this multiple of the fastest that the person usually moved."""


def train(
    traces: Sequence[Trace],
    curves: Sequence[Curve],
    *,
    activation: Activation = "gaussian",
    c_and_lambda: tuple[float, float] | None = None,
) -> PaperModel:
    """Return the ELM of the person who made `traces`, each along its own one of `curves`.

    `c_and_lambda` fixes c and λ, which are otherwise tuned in closed loop.
    """
    if not traces or len(traces) != len(curves):
        raise InputError(f"each trace needs one curve, not {len(curves)} for {len(traces)}")
    for pair in zip(traces, curves, strict=True):
        demonstration(*pair)  # This refuses a trace that does not follow its curve.
    return fit_paper(samples(traces, curves), activation, c_and_lambda)


def fit_paper(
    shown: Samples,
    activation: Activation = "gaussian",
    c_and_lambda: tuple[float, float] | None = None,
) -> PaperModel:
    """Return the ELM for prepared samples."""
    if activation not in ACTIVATIONS:
        raise UnknownNameError("activation", activation, ACTIVATIONS)
    objective, projection = ForecastError(shown, activation), authors_projection()
    if shown.target_mean[0] < 1e-3:
        raise InputError("the traces make no headway along the curve")
    with threadpool_limits(1):  # The matrices are too small for threads to pay.
        scale, penalty = c_and_lambda or tune(objective)
        require_range("c", scale, *SCALE_BOUNDS)
        require_range("λ", penalty, *PENALTY_BOUNDS)
        forecast_error = objective(scale, penalty)
        products = moments(shown.inputs, shown.targets, scale * projection, activation)
    weights, bias = readout(products, penalty)
    speed = np.hypot(*(shown.targets * shown.target_scale + shown.target_mean).T)
    windings = {handedness(curve) for curve in shown.curves}
    winding: Literal[-1, 0, 1] = 1 if windings == {1} else -1 if windings == {-1} else 0
    return PaperModel(
        activation=activation,
        scale=scale,
        penalty=penalty,
        forecast_error=forecast_error,
        projection=tuple(map(tuple, projection.tolist())),
        weights=tuple(map(tuple, weights.T.tolist())),
        bias=tuple(bias.tolist()),
        input_mean=tuple(shown.input_mean.tolist()),
        input_scale=tuple(shown.input_scale.tolist()),
        target_mean=tuple(shown.target_mean.tolist()),
        target_scale=tuple(shown.target_scale.tolist()),
        top_speed=HEADROOM * float(np.percentile(speed, 99)),
        handedness=winding,
    )
