"""Giving the personal path back the power law that averaging the laps took from it.

Laps turn at slightly different places, so their mean has other bends than any one of them, and
a different knee. Two small corrections undo that: how sharply the path bends, and how much slower
its own bends are than its straights. Both go into the readouts, so they fade as the ELM does.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hman_control.analysis.power_law import EXPONENT, HIGHEST_KNEE, LOWEST_KNEE, PowerLaw
from hman_control.arrays import Array
from hman_control.curves.kinematics import STEP
from hman_control.learning.style.fitting import Course, ridge
from hman_control.learning.style.model import StyleModel
from hman_control.learning.style.network import LOOKS, Network
from hman_control.learning.style.path import personal_path, smoothed

DETAIL = 0.015
"""Features of the offset that are finer than this many metres are the ones sharpened."""
SHARPENINGS = (-1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0)
CONTRASTS = np.linspace(-0.05, 0.05, 21)
"""Half the change in log speed between the path's own bends and its straights."""
MOST_RETIMING = 0.03
KNEES = np.linspace(math.log(LOWEST_KNEE), math.log(HIGHEST_KNEE), 100)
SAMPLES, NEARLY_AS_GOOD = 400, 1e-4
V_C_UNIT, KNEE_UNIT, PROFILE_UNIT, SHARPENING_UNIT = 0.015, 0.08, 0.008, 8.0
"""Errors in the logarithms of v_c, κ_c and speed, and a sharpening, that are equally unwelcome."""


class _Sketch(NamedTuple):
    """A course as the model traces it so far, with a row per node."""

    course: Course
    inputs: Array
    log_speed: Array
    offset: Array


def sharpened(
    model: StyleModel, courses: Sequence[Course], hidden: Array, weight: Array
) -> Network:
    """Return the model's network, corrected.

    `hidden` and `weight` give each place's activations, and how much it was visited.
    """
    network, law = model.network, model.power_law
    sketches, details = [], []
    for course in courses:
        curve = course.places.curve
        inputs, log_speed, offset = model.along(curve)
        sketches.append(_Sketch(course, inputs, log_speed, offset))
        details.append(
            curve.sample(offset - smoothed(curve, offset, DETAIL), course.places.middles)
        )

    def readout(target: Array) -> Array:
        weights: Array = ridge(hidden, target[:, None], weight)[0, :, 0]
        return weights

    detail, level = readout(np.concatenate(details)), readout(np.ones(len(hidden)))
    extras = [network.readout(sketch.inputs, detail) for sketch in sketches]
    seconds = sum(len(course.place) for course in courses) * STEP
    choices = []
    for sharpening in SHARPENINGS:
        pairs = zip(sketches, extras, strict=True)
        runs = [_run(sketch, sharpening * extra, law, model.farthest) for sketch, extra in pairs]
        contrast = readout(np.concatenate([bent for bent, _ in runs]))
        inputs, (log_speed, curvature, metres) = np.split(
            np.vstack([samples for _, samples in runs]).T, [len(LOOKS)]
        )
        shape, lift = network.readout(inputs.T, np.column_stack([contrast, level])).T
        for amount in CONTRASTS:
            change = amount * shape
            slowness = math.log((metres * np.exp(-log_speed - change)).sum() / seconds)
            retiming = min(max(slowness, -MOST_RETIMING), MOST_RETIMING)
            change += retiming * lift
            cost = (
                _mismatch(law, log_speed + change, curvature, metres)
                + math.hypot(math.sqrt(np.mean(change**2)), 0.01) / PROFILE_UNIT
                + abs(sharpening) / SHARPENING_UNIT
            )
            choices.append((cost, sharpening, amount * contrast + retiming * level))
    _, sharpening, personal = min(choices, key=lambda choice: choice[0])
    offset_weights = network.offset_weights + sharpening * detail
    return replace(
        network,
        offset_weights=tuple(offset_weights.tolist()),
        personal_weights=tuple(personal.tolist()),
    )


def _run(sketch: _Sketch, extra: Array, law: PowerLaw, farthest: float) -> tuple[Array, Array]:
    """Follow the path with `extra` offset.

    Return how far each place is past the knee, from -1 to 1, and rows of the ELM's inputs, log
    speed, curvature and metres travelled.
    """
    course = sketch.course
    curve = course.places.curve
    path = personal_path(curve, sketch.offset + extra, farthest)
    progress = path.parameter * (curve.length / math.tau)
    bent = smoothed(path, 1 - 2 / (1 + (path.curvature / law.kappa_c) ** 4), 0.003)
    distance = (np.arange(SAMPLES) + 0.5) * (path.length / SAMPLES)
    s = path.sample(progress, distance)
    samples = [
        curve.sample(sketch.inputs, s),
        curve.sample(sketch.log_speed, s),
        path.sample(path.curvature, distance),
        np.full(SAMPLES, course.laps * path.length / SAMPLES),
    ]
    return np.interp(course.places.middles, progress, bent), np.column_stack(samples)


def _mismatch(law: PowerLaw, log_speed: Array, curvature: Array, metres: Array) -> float:
    """Return how far a motion's power law is from `law`, over all knees that fit it nearly best."""
    clock = np.cumsum(metres * np.exp(-log_speed) * (np.abs(curvature) > LOWEST_KNEE))
    if clock[-1] == 0:
        return 0.0
    # The power law is fitted to samples that are even in time.
    even = np.searchsorted(clock, (np.arange(SAMPLES) + 0.5) * (clock[-1] / SAMPLES))
    past_knee = np.maximum(np.log(np.abs(curvature[even])) - KNEES[:, None], 0)
    levels = np.sort(log_speed[even] + EXPONENT * past_knee, axis=1)
    plateau = levels[:, SAMPLES // 2]
    costs = np.abs(levels - plateau[:, None]).mean(axis=1)
    errors = (
        np.abs(plateau - math.log(law.v_c)) / V_C_UNIT
        + np.abs(KNEES - math.log(law.kappa_c)) / KNEE_UNIT
    )
    return float(np.average(errors, weights=np.exp((costs.min() - costs) / NEARLY_AS_GOOD)))
