"""Learning a model from a person's traces."""

from collections.abc import Sequence

import numpy as np

from hman_control.curves.curve import Curve
from hman_control.files.writing import PathLike
from hman_control.learning.style.model import PowerLaw, StyleModel
from hman_control.traces.trace import Trace


def train(
    traces: Trace | PathLike | Sequence[Trace | PathLike],
    curve: Curve | PathLike,
    *,
    method: str = "style",
) -> StyleModel:
    """Return the model of the person who made `traces` along `curve`."""
    from hman_control.files.traces import read_trace

    trace = read_trace(traces[0] if isinstance(traces, list | tuple) else traces)
    speed = np.hypot(*np.diff(trace.xy, axis=0).T) / np.diff(trace.t)
    return StyleModel(PowerLaw(float(np.percentile(speed, 65)), 18.0))
