"""Time the simulated robot: a 10 ms tick with a tracing person, a read and a command."""

import time

from hman_control.curves.builtin import builtin_curve
from hman_drivers.robot import Impedance
from hman_sim.profile import SimProfile

TICKS, PERIOD, REPEATS = 6000, 0.01, 7


def seconds_per_tick():
    now, curve = 0.0, builtin_curve("eight")
    robot = SimProfile().connect(PERIOD, lambda: now)
    robot.show(curve.points, curve.closed, powered=False)
    damper = Impedance(0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 20.0)
    start = time.process_time()
    for _ in range(TICKS):
        now += PERIOD
        robot.read()
        robot.command(damper)
    return (time.process_time() - start) / TICKS


if __name__ == "__main__":
    best = min(seconds_per_tick() for _ in range(REPEATS))
    print(f"{best * 1e6:.1f} µs of CPU per tick: {PERIOD / best:.0f} times real time")
