"""The power law with its uncertainty, and whether a trace can show its knee at all."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard

from hman_control.analysis.power_law import (
    FEWEST_SAMPLES,
    HIGHEST_KNEE,
    LOWEST_KNEE,
    fit_exponent,
    fit_power_law,
    usable,
)
from hman_control.analysis.results import Interval
from hman_control.arrays import Array

BLOCKS = 8
"""Few and long, because a person's tempo drifts over many laps."""
STUDENT = 2.365
"""The 97.5th percentile of Student's t with `BLOCKS` - 1 degrees of freedom."""

ROUND = 0.07
"""A trace is a circle if it strays from one by less than this part of its size."""
TAIL = 2.0
"""Per cent of the samples that must lie on each side of a knee."""
LEAST_BEYOND = 1.2
"""Bends must be this much tighter than a knee, or the law's slowing there is under 6%."""
WIDEST = 6.0
"""The largest ratio of an interval's ends that still places a knee."""


def margins(estimate: Callable[[NDArray[np.bool_]], Array], whole: Array, count: int) -> Array:
    """Return the half-widths of the 95% intervals about `whole`, the estimate from all samples.

    This is balanced repeated replication. The series is cut into blocks that are long enough to be
    nearly independent, and `estimate` is repeated on masks that each keep half of them. A half's
    estimate strays from the whole's as far as the whole's does from the truth.
    """
    block = np.arange(count) * BLOCKS // count
    halves = [signs[block] == side for signs in hadamard(BLOCKS)[1:] for side in (-1, 1)]
    strays = np.array([estimate(half) for half in halves]) - whole
    squares = np.mean(strays.reshape(BLOCKS - 1, 2, -1) ** 2, axis=1)
    # Every second split keeps neighbouring blocks together, and so sees drift that outlasts one.
    half_widths: Array = STUDENT * np.sqrt(np.maximum(squares.mean(0), squares[1::2].mean(0)))
    return half_widths


class LawEstimate(NamedTuple):
    """A fitted power law with its 95% intervals, as in `Analysis`, and why any part is missing."""

    v_c: float | None = None
    v_c_interval: Interval | None = None
    kappa_c: float | None = None
    kappa_c_interval: Interval | None = None
    exponent: float | None = None
    exponent_interval: Interval | None = None
    note: str | None = None


def estimate_law(xy: Array, speed: Array, curvature: Array) -> LawEstimate:
    """Fit the power law to samples in time order, and report only what they can identify."""
    keep = usable(speed, curvature)
    if keep.sum() < 3 * FEWEST_SAMPLES:
        return LawEstimate(note=_no_knee("the trace has too little movement along bends"))
    xy, speed, curvature = xy[keep], speed[keep], np.abs(curvature[keep])
    if _is_circle(xy):
        level = np.log(speed)
        whole = np.median(level, keepdims=True)
        margin = margins(lambda half: np.median(level[half], keepdims=True), whole, len(level))
        return LawEstimate(
            float(np.exp(whole[0])),
            _about(whole[0], margin[0]),
            note=_no_knee("the trace is a circle, which has one curvature; v_c is its speed"),
        )
    gentlest, tightest = np.percentile(curvature, [TAIL, 100 - TAIL]).tolist()

    def estimate(kept: NDArray[np.bool_]) -> Array:
        law = fit_power_law(speed[kept], curvature[kept])
        # Every knee below the data fits equally well, so take the one that does not extrapolate.
        knee = max(law.kappa_c, gentlest)
        exponent = fit_exponent(speed[kept], curvature[kept], knee)
        return np.array([np.log(law.speed(np.array(knee))), np.log(knee), exponent])

    whole = estimate(np.ones(len(speed), dtype=bool))
    margin = margins(estimate, whole, len(speed))
    (v_c, kappa_c), exponent = np.exp(whole[:2]).tolist(), float(whole[2])
    low, high = _about(whole[1], margin[1])
    if low <= 1.02 * max(gentlest, LOWEST_KNEE):
        reason = "speed is not seen to level off; v_c is the speed on the gentlest bends traced"
    elif kappa_c >= min(tightest / LEAST_BEYOND, 0.99 * HIGHEST_KNEE):
        reason = f"speed does not fall on bends up to {min(tightest, HIGHEST_KNEE):.0f} 1/m"
    elif high > WIDEST * low:
        reason = f"it could lie anywhere from {low:.2g} to {high:.3g} 1/m; record for longer"
    else:
        reason = ""
    return LawEstimate(
        v_c,
        _about(whole[0], margin[0]),
        None if reason else kappa_c,
        None if reason else (low, high),
        exponent,
        (exponent - float(margin[2]), exponent + float(margin[2])),
        _no_knee(reason) if reason else None,
    )


def _no_knee(reason: str) -> str:
    return f"The data cannot identify a knee: {reason}."


def _about(logarithm: float, margin: float) -> Interval:
    return float(np.exp(logarithm - margin)), float(np.exp(logarithm + margin))


def _is_circle(xy: Array) -> bool:
    """On a circle the hand's wobble still spreads the curvature, and would suggest a false knee."""
    centred = xy - xy.mean(axis=0)
    squares = np.sum(centred**2, axis=1)
    centre = np.linalg.lstsq(2 * centred, squares - squares.mean())[0]
    return bool(np.hypot(*(centred - centre).T).std() < ROUND * np.sqrt(squares.mean()))
