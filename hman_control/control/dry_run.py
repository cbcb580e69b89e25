"""Running a generator through its curve with no robot."""

import math
from typing import NamedTuple

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.track import Track
from hman_control.learning.generator import Generator
from hman_control.learning.style.path import personal_path
from hman_drivers.errors import InputError

STEP = 0.005
SLOWEST = 0.002
"""A motion that averages less than this many m/s over a lap has stalled."""


class DryRun(NamedTuple):
    """A motion at every `STEP`."""

    motions: Array
    """Rows of x, y, vx, vy."""
    s: Array
    t: Array
    """Progress and time, with one more row than `motions`: the moment of reaching the end."""
    lap_time: float


def dry_run(generator: Generator, laps: int) -> DryRun:
    """Run some laps, or an open curve's length, and leave the generator at its start."""
    curve = generator.curve
    end = curve.length * laps if curve.closed else curve.length
    motions, s = [generator.seek(0.0)], [0.0]
    for _ in range(int((end / SLOWEST + 10) / STEP)):
        motion = generator.step(STEP)
        if generator.s >= end and len(motions) > 1:
            break
        motions.append(motion)
        s.append(generator.s)
    rows = np.array(motions)
    if not generator.s >= end or not np.isfinite(rows).all():
        raise InputError(
            f"this model stalls on {curve.name}: use a model trained with --method style"
        )
    last_part = (end - s[-1]) / max(generator.s - s[-1], 1e-12) if curve.closed else 0.5
    generator.seek(0.0)
    t = STEP * np.append(np.arange(len(rows)), len(rows) - 1 + last_part)
    return DryRun(rows, np.array([*s, end]), t, float(t[-1]) / laps)


def track_of(generator: Generator, run: DryRun) -> Track:
    """Return the track that a generator names, or else the one that it took on its first lap."""
    track: Track | None = getattr(generator, "track", None)
    if track is not None:
        return track
    curve = generator.curve
    s = run.s[run.s < curve.length]
    xy = run.motions[: len(s), :2]
    offset = ((xy - curve.sample(curve.points, s)) * curve.sample(curve.normals, s)).sum(axis=1)
    offset = np.interp(curve.arc, s, offset, period=curve.length if curve.closed else None)
    return Track(curve, personal_path(curve, offset, math.inf))
