"""People's traces as the paper's inputs and targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array
from hman_control.curves.alignment import align
from hman_control.curves.curve import Curve
from hman_control.learning.paper.inputs import Bend, signed_curvature
from hman_control.traces.kinematics import kinematics
from hman_control.traces.trace import Trace


@dataclass(frozen=True, eq=False)
class Samples:
    """Trials joined end to end, with a row per sample at 100 Hz."""

    curves: tuple[Curve, ...]
    """Each trial's curve, in the direction traced."""
    bend: Bend
    trial: NDArray[np.intp]
    t: Array
    xy: Array
    s: Array
    inputs: Array
    """Standardised signed error, bend and curve parameter."""
    targets: Array
    """Standardised velocity along the curve's tangent and normal."""
    input_mean: Array
    input_scale: Array
    target_mean: Array
    target_scale: Array


def samples(
    traces: Sequence[Trace], curves: Sequence[Curve], bend: Bend = signed_curvature
) -> Samples:
    """Resample each trace unfiltered, cut it to its movement, and place it on its curve."""
    turned, parts = [], []
    for trace, given in zip(traces, curves, strict=True):
        whole = kinematics(trace, cutoff_hz=None)
        motion = whole.part(whole.active)
        alignment = align(given, motion.xy)
        curve, s = alignment.curve, alignment.s
        (tx, ty), (vx, vy) = curve.sample(curve.tangents, s).T, motion.velocity.T
        inputs = alignment.offset, curve.sample(bend(curve), s), curve.sample(curve.parameter, s)
        rows = np.column_stack(
            [motion.t, motion.xy, s, *inputs, tx * vx + ty * vy, tx * vy - ty * vx]
        )
        turned.append(curve)
        parts.append(rows[motion.measured])
    rows = np.concatenate(parts)
    mean = rows[:, 4:].mean(axis=0)
    # A column that hardly varies, such as a circle's curvature, must not have its noise magnified.
    scale = np.maximum(rows[:, 4:].std(axis=0), np.maximum(0.01 * np.abs(mean), 1e-4))
    standard = (rows[:, 4:] - mean) / scale
    return Samples(
        curves=tuple(turned),
        bend=bend,
        trial=np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
        t=rows[:, 0],
        xy=rows[:, 1:3],
        s=rows[:, 3],
        inputs=standard[:, :3],
        targets=standard[:, 3:],
        input_mean=mean[:3],
        input_scale=scale[:3],
        target_mean=mean[3:],
        target_scale=scale[3:],
    )
