"""How a simulated robot with an elastic cable behaves after `calibrate`, and without it.

    python scripts/bench_resonance.py [--preset NAME] [KN_PER_M ...]

Each robot runs `lead` and `follow` with an absent, a limp and a tracing person. The exit status is
1 if a calibrated one buzzes, backs off, misses by over 2 mm with a free handle, or works on the
person in `follow`.
"""

import argparse
import json
import math
import sys
import tempfile
from itertools import product
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

import hman_control as hman
from hman_control.control.robot_model import Gains, RobotModel
from hman_control.control.sample import Sample, ServoState
from hman_control.files.trials.metadata import BACKED_OFF, Event
from hman_control.runtime import messages
from hman_control.runtime.simulated_time import SimulatedTime
from hman_drivers.registry import parse_profile
from hman_sim.settings import PersonSettings
from scripts.harness.synthetic import simulated_model

ROUND_TRIPS = 0.005, 0.010, 0.015
PERIOD, SECONDS = 0.01, 6.0


class Result(NamedTuple):
    caps: Gains
    """As they were when the stop began."""
    back_offs: int
    """Until then. A person who goes on against the stopping robot can cause one more."""
    force_change: float
    """Newtons RMS a tick."""
    error: float
    """Metres RMS from the reference to the true handle."""
    work: float
    """Joules that the motors did on the handle."""

    @property
    def good(self):
        quiet = not self.back_offs and self.force_change < 0.5
        return quiet and self.error < 0.002 and self.work < 0.002


def trial(profile, mode, behaviour):
    robot = msgspec.structs.replace(profile, person=PersonSettings(behaviour=behaviour))
    settings, extent = hman.Settings(mode=mode), hman.Extent(SECONDS)
    task = hman.tracing_task(simulated_model(), "eight", settings, extent, robot)
    rows, others, states = [], [], [ServoState.APPROACHING]

    def take(report):
        if not isinstance(report, Sample):
            if states[-1] != ServoState.STOPPING or isinstance(report, messages.Ended):
                others.append(report)
            return
        states.append(report.state_code)
        if report.state_code == ServoState.TRACING:
            world = run.servo.robot.world
            error = math.hypot(world.x - report.ref_x, world.y - report.ref_y)
            power = world.motor_fx * world.vx + world.motor_fy * world.vy
            rows.append((report.fx, report.fy, error, power))

    run = SimulatedTime(messages.Setup(robot, PERIOD, None, False), take, lambda _: None)
    model = RobotModel(robot, run.servo.robot.description, PERIOD)
    run.send(messages.Start(task))
    while not others or not isinstance(others[-1], messages.Ended):
        run.advance()
    steps = [each.text for each in others if isinstance(each, Event) and each.kind == BACKED_OFF]
    caps = Gains(*json.loads(steps[-1]).values()) if steps else model.stable_gains(model.delay)
    if others[-1].ending.outcome == "fault":
        return Result(caps, len(steps), math.inf, math.inf, math.inf)
    fx, fy, error, power = np.array(rows).T
    return Result(caps, len(steps), rms(np.diff(fx + 1j * fy)), rms(error), power.sum() * PERIOD)


def worst(profile):
    """Return the worst of each figure. The error is a free handle's, and the work is `follow`'s."""
    cases = list(product(("lead", "follow"), ("absent", "limp", "tracing")))
    results = {case: trial(profile, *case) for case in cases}
    return Result(
        min(result.caps for result in results.values()),
        max(result.back_offs for result in results.values()),
        max(result.force_change for result in results.values()),
        results["lead", "absent"].error,
        max(results[case].work for case in cases if case[0] == "follow"),
    )


def rms(values):
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))


def shown(result):
    return (
        f"{result.caps.stiffness:4.0f} N/m {result.caps.damping:4.1f} N·s/m, "
        f"{result.back_offs} back-offs, {result.force_change:.2f} N a tick, "
        f"{1e3 * result.error:.1f} mm, {1e3 * result.work:.1f} mJ"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cables", nargs="*", type=float, default=[3, 5, 10, 20])
    parser.add_argument("--preset", default="realistic")
    arguments = parser.parse_args()
    met = True
    for cable, delay in product(arguments.cables, ROUND_TRIPS):
        plant = {"preset": arguments.preset, "cable_n_per_m": 1e3 * cable}
        robot = parse_profile({"driver": "sim", "plant": plant, "link_delay_s": delay})
        with tempfile.TemporaryDirectory() as folder:
            measured = hman.calibrate(robot, Path(folder, "robot.toml"), simulated_time=True)
        result = worst(measured)
        met &= result.good
        print(f"{cable:g} kN/m, {1e3 * delay:.0f} ms: {measured.dynamics.resonance_hz} Hz")
        print(f"  calibrated   {shown(result)}\n  uncalibrated {shown(worst(robot))}", flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
