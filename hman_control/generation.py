"""Running a model offline, self-looped, along a curve."""

import math
from array import array

import numpy as np

from hman_control.control.settings import Extent, ProfileName, Settings, require_rate
from hman_control.control.speed_profiles import generator_for
from hman_control.curves.curve import Curve
from hman_control.curves.trace import Trace
from hman_control.files.curves import load_curve
from hman_control.files.models import load_model
from hman_control.files.writing import PathLike
from hman_control.learning.model import Model, PathKind
from hman_drivers.errors import InputError, require_range

MOST_SAMPLES = 7_200_000
"""Twenty hours at 100 Hz, or one at 2 kHz."""


def generate(
    model: Model | PathLike,
    curve: Curve | PathLike,
    *,
    duration: float | None = None,
    laps: float | None = None,
    path: PathKind = "exact",
    profile: ProfileName = "learned",
    exponent: float | None = None,
    tempo: float = 1.0,
    rate: float = 100,
    variability_seed: int | None = None,
) -> Trace:
    """Return the model's motion from the start of `curve`, with its velocity as `vx` and `vy`.

    It lasts `duration` seconds, or `laps` laps, or else one lap. An open curve is traced once, and
    the trace stops early if it reaches the end. A seed adds lap-to-lap variability. `profile`,
    `exponent` and `tempo` are those of `Settings`.
    """
    require_rate(rate)
    laps = Extent(duration, laps).laps or 1.0
    curve = load_curve(curve)
    steps, end = MOST_SAMPLES, math.inf if curve.closed else curve.length
    if duration is None:
        end = min(end, laps * curve.length)
    else:
        require_range("the duration", duration, 1 / rate, MOST_SAMPLES / rate, "s")
        steps = round(duration * rate)
    settings = Settings().changed(
        path=path,
        profile=profile,
        exponent=exponent,
        tempo=tempo,
        variability_seed=variability_seed,
    )
    generator = generator_for(load_model(model), curve, settings)
    values, dt = array("d", generator.seek(0.0)), tempo / rate
    for step in range(1, steps + 1):
        values.extend(generator.step(dt))
        if generator.s >= end:
            break
        # The pace so far foretells a run that is too long, well before it has been computed.
        if duration is None and step % 100_000 == 0 and end * step > generator.s * MOST_SAMPLES:
            raise InputError(
                f"{laps:g} laps of {curve.name} would take over {MOST_SAMPLES / rate:g} s, the "
                f"limit at {rate:g} Hz: give fewer laps, or a duration"
            )
    motion = np.frombuffer(values).reshape(-1, 4)
    velocity = {"vx": tempo * motion[:, 2], "vy": tempo * motion[:, 3]}
    return Trace(np.arange(len(motion)) / rate, motion[:, :2], "generated", velocity)
