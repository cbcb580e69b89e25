"""The speed and acceleration of a motion at each place, at their worst over the laps rehearsed."""

import math
from typing import NamedTuple

import numpy as np

from hman_control.arrays import Array
from hman_control.control.speed_profiles import DryRun, dry_run
from hman_control.learning.model import Generator

SPACING, FEWEST_NODES, MOST_NODES = 0.0005, 256, 6000
"""Nodes are a quarter of a corner's radius apart, in metres, except on very long curves."""
MOST_TURN = 0.15
"""Radians by which the velocity may turn in a step. A coarser run misses a corner's peak."""
MOST_STEPS = 60_000
UNSEEN = 1.0
"""Where laps differ, a later one may exceed the worst by this share of its lead over the mean."""


class Survey(NamedTuple):
    """A motion at a tempo of one. Each array has a row per node, from the start to the end."""

    spacing: float
    closed: bool
    speed: Array
    progress: Array
    """The speed of progress along the curve, which differs from `speed` on a personal path."""
    braking: Array
    speeding: Array
    """The acceleration against the path and along it. Either may be negative."""
    turning: Array
    """The size of the acceleration across the path."""
    cornered: bool
    """Whether it has bends that were too sharp for the plan's own run to show."""

    @property
    def acceleration(self) -> Array:
        """The size of the whole acceleration."""
        size: Array = np.hypot(np.maximum(self.braking, self.speeding), self.turning)
        return size


def survey(generator: Generator, run: DryRun) -> Survey:
    """Measure a run of `generator`, and repeat it in finer steps if it has corners."""
    curve = generator.curve
    laps = round(run.s[-1] / curve.length)
    velocity = run.motions[:, 2:] @ np.array([1, 1j])
    turn = float(np.abs(np.angle(velocity[1:] * velocity[:-1].conj())).max())
    finer = min(math.ceil(turn / MOST_TURN), MOST_STEPS // len(velocity))
    if finer > 1:
        run = dry_run(generator, laps, float(run.t[1]) / finer)
        velocity = run.motions[:, 2:] @ np.array([1, 1j])
    s, step = run.s[:-1], float(run.t[1])
    middle = (velocity[1:] + velocity[:-1]) / 2
    speed = np.maximum((np.abs(velocity[1:]) + np.abs(velocity[:-1])) / 2, 1e-6)
    acceleration = np.diff(velocity) / step
    along = acceleration * np.exp(-1j * np.angle(middle))
    columns = speed, np.diff(s) / step, -along.real, along.real, np.abs(along.imag)

    count = min(max(round(curve.length / SPACING), FEWEST_NODES), MOST_NODES)
    spacing, passed = curve.length / count, (s[1:] + s[:-1]) / 2
    nodes = np.arange(laps * count + 1) * spacing
    nearest = np.rint(passed / spacing).astype(np.intp)
    by_lap = []
    for column in columns:
        values = np.interp(nodes, passed, column)
        np.maximum.at(values, nearest, column)
        by_lap.append(np.lib.stride_tricks.sliding_window_view(values, count + 1)[::count])
    # A later lap may hurry at any place as much as one of these did at another.
    speeds, progress, *accelerations = by_lap
    usual = speeds.mean(axis=0)
    hurry = usual * (speeds / usual).max() / speeds
    hurried = np.array([speeds * hurry, progress * hurry, *(accelerations * hurry**2)])
    worst = hurried.max(axis=1)
    worst += UNSEEN * (worst - hurried.mean(axis=1))
    if curve.closed:
        worst[:, 0] = worst[:, -1] = np.maximum(worst[:, 0], worst[:, -1])
    return Survey(
        spacing,
        curve.closed,
        worst[0],
        np.maximum(worst[1], 1e-3 * worst[0]),
        worst[2],
        worst[3],
        worst[4],
        turn > MOST_TURN,
    )
