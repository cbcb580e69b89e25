"""The part of a trace in which the person was really tracing, placed on its curve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array
from hman_control.curves.alignment import align
from hman_control.curves.curve import Curve
from hman_control.curves.kinematics import REST_SPEED, STEP, Kinematics, kinematics
from hman_control.curves.places import Places, require_following, require_same_size
from hman_control.curves.trace import Trace
from hman_drivers.errors import InputError

HALTED = 0.12
"""Below this fraction of the typical speed, for `PAUSE` samples, the hand has paused."""
PAUSE, RECOVERY, RINGING = 21, 61, 9
"""Windows in samples: a pause, the slowing on both sides of one, and a spike's neighbours."""
SPIKE = 3.0
"""A speed this many times the usual one at its place is a fault of measurement or a jolt."""
FEWEST_SAMPLES = 40


@dataclass(frozen=True, eq=False)
class Demonstration:
    """Samples at 100 Hz, without pauses, false starts, spikes or gaps."""

    curve: Curve
    """Turned to the direction traced."""
    reversed: bool
    s: Array
    offset: Array
    speed: Array
    curvature: Array
    """Of the hand's own path."""
    laps: float
    seconds_dropped: float

    @property
    def seconds(self) -> float:
        """The time that the samples cover."""
        return len(self.s) * STEP


def demonstration(trace: Trace, curve: Curve) -> Demonstration:
    """Find the start and direction of `trace`, refusing one that does not follow `curve`."""
    motion = kinematics(trace)
    if motion.moving.sum() < FEWEST_SAMPLES:
        raise InputError(f"{trace.name} hardly moves, so there is nothing to learn from it")
    require_same_size(trace.name, motion.xy[motion.moving], curve)
    curve, backwards, s, offset = align(curve, motion.xy)
    keep = _tracing(motion, s, Places.on(curve))
    if keep.sum() < FEWEST_SAMPLES:
        raise InputError(f"{trace.name} does not follow {curve.name}: it makes no headway along it")
    require_following(trace.name, curve, s[keep], motion.xy[keep], motion.velocity[keep])
    return Demonstration(
        curve,
        backwards,
        s[keep],
        offset[keep],
        motion.speed[keep],
        motion.curvature[keep],
        laps=float(np.diff(s)[keep[1:] & keep[:-1]].sum() / curve.length),
        seconds_dropped=float((~keep).sum() * STEP),
    )


def _tracing(motion: Kinematics, s: Array, places: Places) -> NDArray[np.bool_]:
    """Return which samples show steady tracing."""
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    speed = motion.speed
    padded = np.pad(s, PAUSE, mode="edge")
    progress = padded[2 * PAUSE :] - padded[: len(s)]
    # Weighting by progress ignores a rest of any length, and sensor noise during it.
    order = np.argsort(speed)
    covered = np.cumsum(np.maximum(progress, 0)[order])
    typical = speed[order[np.searchsorted(covered, covered[-1] / 2)]]
    slow = speed < max(HALTED * typical, REST_SPEED)
    halted = minimum_filter1d(slow, PAUSE) | (progress <= HALTED * typical * STEP * PAUSE / 2)
    keep: NDArray[np.bool_] = motion.moving & ~halted
    settled = keep & ~maximum_filter1d(halted, RECOVERY)
    if settled.sum() > keep.sum() / 2:  # For someone who halts all the time, that is their style.
        keep = settled
    place = places.of(s)
    usual = np.nan_to_num(places.medians(place[keep], speed[keep])[place], nan=typical)
    return keep & ~maximum_filter1d(speed > SPIKE * np.minimum(usual, 2 * typical), RINGING)
