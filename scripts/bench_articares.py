"""Time how soon the Articares driver zeroes the emulated motors, and what a shove does to force.

    python scripts/bench_articares.py [REPEATS]

All times are taken at the emulator, with its default round trip of 5 ms.
"""

import math
import multiprocessing
import random
import statistics
import sys
import time
from contextlib import closing

import psutil

from hman_drivers.registry import parse_profile
from hman_drivers.robot import Impedance
from hman_sim.emulators.running import RunningEmulator

HOLD = Impedance(0.002, 0.0, 0.0, 0.0, 1000.0, 40.0, 0.0, 0.0, 20.0)


def drive(table, impedance):
    with closing(parse_profile(table).connect(0.01, time.perf_counter)) as robot:
        while True:
            robot.read()
            robot.command(impedance)
            time.sleep(0.01)


def start_driver(emulator, impedance=HOLD):
    """Return a process that pulls on a clamped handle."""
    emulator.do("shove", 0.0, 0.0, 1e6)
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=drive, args=(emulator.profile, impedance))
    process.start()
    while emulator.do("truth")["zero_since"]:
        time.sleep(0.01)
    time.sleep(random.uniform(0.1, 0.2))
    return process


def time_to_zero(emulator, event):
    profile = parse_profile(emulator.profile)
    process = start_driver(emulator)
    driver = psutil.Process(process.pid)
    [bridge] = driver.children()
    if event == "both killed, make_safe after stand_by":
        profile.stand_by()
    start = time.perf_counter()
    if event == "driver frozen":
        driver.suspend()
    elif event == "driver killed":
        driver.kill()
    else:
        bridge.kill()
        driver.kill()
        profile.make_safe()
    time.sleep(0.3)
    zero_since = emulator.do("truth")["zero_since"]
    process.kill()
    process.join()
    return zero_since - start


def peak_force(impedance):
    with RunningEmulator("articares") as emulator:
        process = start_driver(emulator, impedance)
        for step in range(16):
            angle = step // 2 * math.tau / 8 + step % 2 * math.pi
            emulator.do("shove", math.cos(angle), math.sin(angle), 0.1)
            time.sleep(0.1)
            emulator.do("shove", 0.0, 0.0, 1e6)
            time.sleep(0.05)
        process.kill()
        process.join()
        return emulator.do("truth")["peak_force"]


def main():
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    events = (
        "driver killed",
        "driver frozen",
        "both killed, make_safe after stand_by",
        "both killed, make_safe cold",
    )
    with RunningEmulator("articares") as emulator:
        for event in events:
            times = [1e3 * time_to_zero(emulator, event) for _ in range(repeats)]
            print(f"{event}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")
    for name, impedance in {
        "1000 N/m and 40 N·s/m": HOLD,
        "damping alone": HOLD._replace(stiffness=0.0, fx=0.5),
        "20 N of feed-forward": HOLD._replace(stiffness=0.0, damping=0.0, fx=20.0),
    }.items():
        print(f"1 m/s shoves, 20 N limit, {name}: peak {peak_force(impedance):.1f} N")


if __name__ == "__main__":
    main()
