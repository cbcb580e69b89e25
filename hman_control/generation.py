"""Running a model offline, self-looped, along a curve."""

import numpy as np

from hman_control.curves.curve import Curve
from hman_control.files.curves import load_curve
from hman_control.files.models import load_model
from hman_control.files.writing import PathLike
from hman_control.learning.generator import Model, PathKind
from hman_control.traces.trace import Trace


def generate(
    model: Model | PathLike,
    curve: Curve | PathLike,
    *,
    duration: float | None = None,
    laps: float | None = None,
    path: PathKind = "exact",
    rate: float = 100,
    variability_seed: int | None = None,
) -> Trace:
    """Return the model's motion along `curve`, for `duration` seconds or for `laps` laps."""
    curve = load_curve(curve)
    generator = load_model(model).generator(curve, path, variability_seed)
    end = curve.length * (laps or 1) if duration is None or not curve.closed else np.inf
    rows = [generator.seek(0.0)]
    while generator.s < end and len(rows) <= (duration or 3600) * rate:
        rows.append(generator.step(1 / rate))
    motion = np.array(rows)
    columns = {"vx": motion[:, 2], "vy": motion[:, 3]}
    return Trace(np.arange(len(rows)) / rate, motion[:, :2], "generated", columns)
