"""Training by the style method."""

import math
from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from hman_control.analysis.power_law import HIGHEST_KNEE, PowerLaw, fit_power_law
from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.curves.trace import Trace
from hman_control.learning.demonstration import Demonstration, demonstration
from hman_control.learning.style.fitting import (
    Course,
    PlaceProfile,
    choose_tuning,
    courses_of,
    fit_prior,
    held_out_profiles,
    residuals,
    ridge,
    whole_profile,
)
from hman_control.learning.style.model import FARTHEST, FASTEST, Report, StyleModel, TrialReport
from hman_control.learning.style.network import Network, inputs_along
from hman_control.learning.style.prior import Terms
from hman_control.learning.style.sharpening import sharpened
from hman_control.learning.style.variability import MOST_DRIFT, MOST_SPREAD, Spectrum, Variability

HEADROOM = 1.5
"""Speed and offset are bounded at this multiple of the most that the person usually showed."""
LEAST_BLUR, MOST_BLUR = 0.006, 0.012
"""In metres. Between these, the blur is twice the person's RMS distance from the curve."""


def train(traces: Sequence[Trace], curves: Sequence[Curve]) -> StyleModel:
    """Return the model of the person who made each trace along its curve."""
    return train_style([demonstration(*pair) for pair in zip(traces, curves, strict=True)])


def train_style(demonstrations: Sequence[Demonstration]) -> StyleModel:
    """Return the model of the person who gave these demonstrations."""
    with threadpool_limits(1):  # The matrices are too small for threads to pay.
        return _fitted(demonstrations)


def _fitted(demonstrations: Sequence[Demonstration]) -> StyleModel:
    speed, curvature, offset = np.hstack([[d.speed, d.curvature, d.offset] for d in demonstrations])
    power_law = _shown_power_law(speed, curvature)
    blur = min(max(2 * math.sqrt(np.mean(offset**2)), LEAST_BLUR), MOST_BLUR)
    courses = courses_of(demonstrations)
    inputs, terms, bends = _geometry(courses, power_law, blur)
    whole, (pairs, whole_laps) = whole_profile(courses), held_out_profiles(courses)
    prior = fit_prior(terms, blur, whole)
    tuning = choose_tuning(inputs, terms, blur, pairs)
    weights = ridge(tuning.hidden, residuals(prior, terms, whole), whole.weight)
    seen = whole.weight > 0
    usual_top = float(np.exp(np.percentile(whole.log_speed[seen], 98)))
    model = StyleModel(
        v_c=power_law.v_c,
        kappa_c=power_law.kappa_c,
        top_speed=min(HEADROOM * max(usual_top, power_law.v_c), FASTEST),
        farthest=min(
            HEADROOM * float(np.percentile(np.abs(whole.offset[seen]), 98)) + 1e-4, FARTHEST
        ),
        report=Report(
            trials=tuple(
                TrialReport(d.curve.name, bool(d.reversed), d.laps, d.seconds, d.seconds_dropped)
                for d in demonstrations
            ),
            model_error=100 * math.sqrt(tuning.error),
            power_law_error=_baseline_error(np.log(power_law.speed(bends)), pairs),
            constant_speed_error=_baseline_error(np.zeros_like(bends), pairs),
            whole_laps=whole_laps,
        ),
        prior=prior,
        variability=_variability(courses, whole),
        network=Network(
            tuple(map(tuple, tuning.centres.tolist())),
            tuple(map(tuple, tuning.sharpness.tolist())),
            tuple(weights[tuning.penalties[0], :, 0].tolist()),
            (0.0,) * len(tuning.centres),
            tuple(weights[tuning.penalties[1], :, 1].tolist()),
        ),
    )
    return replace(model, network=sharpened(model, courses, tuning.hidden, whole.weight))


def _shown_power_law(speed: Array, curvature: Array) -> PowerLaw:
    """Return the fitted law, with its plateau no faster than the gentlest bends that were shown.

    On a circle any lower knee fits as well, and would promise a speed that nobody has seen.
    """
    fitted = fit_power_law(speed, curvature)
    knee = min(max(fitted.kappa_c, float(np.percentile(np.abs(curvature), 5))), HIGHEST_KNEE)
    return PowerLaw(float(fitted.speed(np.array(knee))), knee)


def _geometry(
    courses: Sequence[Course], power_law: PowerLaw, blur: float
) -> tuple[Array, Terms, Array]:
    """Return the ELM's inputs, the prior's terms and the curvature, at every course's places."""
    inputs, rest = [], []
    for course in courses:
        curve, s = course.places.curve, course.places.middles
        columns = *astuple(Terms.along(curve, power_law, blur)), curve.curvature
        inputs.append(curve.sample(inputs_along(curve), s))
        rest.append(curve.sample(np.column_stack(columns), s))
    *terms, curvature = np.vstack(rest).T
    return np.vstack(inputs), Terms(*terms), curvature


def _baseline_error(log_speed: Array, pairs: Sequence[tuple[PlaceProfile, PlaceProfile]]) -> float:
    """Return the held-out error in per cent of a fixed profile, played at the tempo that fits."""
    squares = []
    for fit, test in pairs:
        tempo = np.average(fit.log_speed - log_speed, weights=fit.weight)
        squares.append(np.average((test.log_speed - log_speed - tempo) ** 2, weights=test.weight))
    return 100 * math.sqrt(np.mean(squares))


def _variability(courses: Sequence[Course], whole: PlaceProfile) -> Variability:
    """Measure how the samples scatter about their places' medians."""
    starts = np.cumsum([0] + [course.places.number for course in courses])
    row = np.concatenate([c.place + start for c, start in zip(courses, starts, strict=False)])
    log_speed, offset = np.hstack([[course.log_speed, course.offset] for course in courses])
    spacing = sum(course.laps * course.places.curve.length for course in courses) / len(row)
    return Variability(
        Spectrum.of(log_speed - whole.log_speed[row], spacing, MOST_SPREAD),
        Spectrum.of(offset - whole.offset[row], spacing, MOST_DRIFT),
    )
