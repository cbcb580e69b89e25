"""Trials in simulated time, tick by tick, with the simulator's truth at hand."""

from contextlib import contextmanager

import numpy as np

import hman_control as hman
from hman_drivers.registry import parse_profile
from scripts.harness.synthetic import simulated_model


class Run:
    def __init__(self, session):
        self.session, self.samples = session, []
        self.robot = session.backend.servo.robot
        self.world = self.robot.world

    def tick(self, late=0.0):
        self.session.backend.advance(late)
        self.samples.append(self.session.latest)
        return self.session.latest

    def run(self, seconds):
        """Take ticks, and return their samples."""
        return [self.tick() for _ in range(round(seconds / self.session.rig.period))]

    def until(self, *states, within=40.0):
        for _ in range(round(within / self.session.rig.period)):
            if self.tick().state in states:
                return
        raise AssertionError(f"never {states}: {self.session.fault or self.session.latest.state}")


def vectors(samples, x, y):
    """Return two fields of samples as complex numbers."""
    return np.array([complex(getattr(each, x), getattr(each, y)) for each in samples])


@contextmanager
def tracing(folder, curve="eight", *, robot=None, rate=100, seconds=60, model=None, **settings):
    """Yield a `Run` whose powered trial has been started. `robot` holds a sim profile's keys."""
    profile = parse_profile({"driver": "sim"} | (robot or {}))
    with hman.Session(profile, rate=rate, publish=None, simulated_time=True) as session:
        chosen, extent = hman.Settings(**settings), hman.Extent(seconds)
        task = hman.tracing_task(model or simulated_model(), curve, chosen, extent, profile)
        session.start(task, folder / "trial.csv", force=True)
        yield Run(session)
