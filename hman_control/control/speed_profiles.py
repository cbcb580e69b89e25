"""Running a model along a curve with no robot, and the speed profiles that serve as controls."""

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from hman_control.analysis.power_law import EXPONENT
from hman_control.arrays import Array
from hman_control.control.settings import Settings
from hman_control.curves.curve import Curve
from hman_control.curves.track import Track
from hman_control.learning.model import Generator, Model, Motion
from hman_control.learning.style.path import personal_path, smoothed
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


STRAIGHTEST = 0.25
"""Curvature counts as at least this share of its mean: a power of zero is no usable speed."""
EASING = 0.003
"""The metres over which log speed is averaged, so that a step in curvature is none in speed."""


class ProfileGenerator:
    """Runs a track in `lap_time`, at speeds in proportion to `shape` at the path's nodes."""

    def __init__(self, track: Track, shape: Array, lap_time: float) -> None:
        self.curve, self.path, self.track = track.curve, track.path, track
        # With a steady acceleration from node to node, this is the exact time between them.
        times = np.append(0, np.cumsum(2 * track.path.spacing / (shape[1:] + shape[:-1])))
        self._speeds: list[float] = (shape * times[-1] / lap_time).tolist()
        self._times: list[float] = (times * lap_time / times[-1]).tolist()
        self.seek(0.0)

    def seek(self, s: float) -> Motion:
        """Jump to progress `s`, into the motion that a run passing there would have."""
        path, times, speeds = self.path, self._times, self._speeds
        distance = self.track.distance_at(s)
        node, part = path.cell(distance)
        self._laps = distance // path.length if path.closed else 0.0
        there = (speeds[node] ** 2 * (1 - part) + speeds[node + 1] ** 2 * part) ** 0.5
        self._time: float = times[node] + 2 * part * path.spacing / (speeds[node] + there)
        return self.step(0.0)

    def step(self, dt: float) -> Motion:
        """Advance by `dt` seconds."""
        path, times, speeds = self.path, self._times, self._speeds
        self._time = time = self._time + dt
        if time >= times[-1]:
            if not path.closed:
                self.s = self.curve.length
                return *path.at(path.length)[:2], 0.0, 0.0
            laps, time = divmod(time, times[-1])
            self._laps, self._time = self._laps + laps, time
        node = bisect_right(times, time) - 1
        since, start = time - times[node], speeds[node]
        speed = start + (speeds[node + 1] - start) * since / (times[node + 1] - times[node])
        distance = node * path.spacing + since * (start + speed) / 2
        self.s = self.track.progress_at(self._laps * path.length + distance)
        x, y, tx, ty, _ = path.at(distance)
        return x, y, speed * tx, speed * ty

    def velocity_at(self, s: float, x: float, y: float) -> tuple[float, float]:
        """Return the velocity at place `s`. It is the same however far off the hand is."""
        distance, speeds = self.track.distance_at(s), self._speeds
        node, part = self.path.cell(distance)
        speed = speeds[node] + part * (speeds[node + 1] - speeds[node])
        _, _, tx, ty, _ = self.path.at(distance)
        return speed * tx, speed * ty


def power_law_shape(path: Curve, exponent: float) -> Array:
    """Return curvature^-`exponent` at each node, levelling off where the path is straight."""
    bend = np.abs(path.curvature)
    least = max(STRAIGHTEST * float(bend.mean()), 0.1)
    log_bend = np.log(bend**6 + least**6) / 6
    shape: Array = np.exp(-exponent * smoothed(path, log_bend, EASING))
    return shape


def generator_for(model: Model, curve: Curve, settings: Settings) -> Generator:
    """Return the motion along `curve` with the settings' path and profile, at a tempo of one."""
    learned = model.generator(curve, settings.path, settings.variability_seed)
    if settings.profile == "learned":
        return learned
    exponent = EXPONENT if settings.exponent is None else settings.exponent
    exponent *= {"power-law": 1, "constant": 0, "inverse": -1}[settings.profile]
    run = dry_run(learned, 2 if curve.closed else 1)
    track = track_of(learned, run)
    return ProfileGenerator(track, power_law_shape(track.path, exponent), run.lap_time)
