"""Time the serial and zmq drivers against their emulators: the cost of a tick, and the release.

    python scripts/benchmark_links.py

A release is timed at the emulator, from the signal to zero on both motors. After SIGKILL this
script calls `make_safe`, as the supervisor does. It needs POSIX signals.
"""

import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from hman_drivers.registry import parse_profile
from tests.drivers.link.hosts import connect, power, powered, powering_process
from tests.emulation import EmulatorProcess, eventually

RELEASES = 10


def tick_micros(emulator, rate):
    """Return the median and 99th percentile of one read and one command."""
    costs = []
    with connect(emulator, 1 / rate) as robot:
        impedance = power(robot, emulator, 1 / rate).impedance
        for _ in range(2 * rate):
            time.sleep(1 / rate - time.perf_counter() % (1 / rate))
            start = time.perf_counter()
            robot.read()
            robot.command(impedance)
            costs.append(time.perf_counter() - start)
    return 1e6 * np.percentile(costs, [50, 99])


def release_millis(emulator, how):
    """Return the time from a signal to a powering host until the motors are off."""
    profile = parse_profile(emulator.profile)
    with powering_process(emulator) as host:
        start = time.perf_counter()
        host.send_signal(how)
        if how == signal.SIGKILL:
            host.wait()
            profile.make_safe()
        eventually(lambda: not powered(emulator))
        return 1e3 * (emulator.do("truth")["zero_since"] - start)


def main():
    print("link    round trip | tick µs, median/p99: 100 Hz, 1 kHz | ms, median/max: KILL, STOP")
    for driver in ("serial", "zmq"):
        for delay in (0.005, 0.015):
            with (
                tempfile.TemporaryDirectory() as folder,
                EmulatorProcess(driver, Path(folder), link_delay_s=delay) as emulator,
            ):
                ticks = ["{:.0f}/{:.0f}".format(*tick_micros(emulator, hz)) for hz in (100, 1000)]
                releases = []
                for how in (signal.SIGKILL, signal.SIGSTOP):
                    times = [release_millis(emulator, how) for _ in range(RELEASES)]
                    releases.append(f"{np.median(times):.1f}/{max(times):.1f}")
            print(f"{driver:7} {1e3 * delay:7.0f} ms | {', '.join(ticks)} | {', '.join(releases)}")


if __name__ == "__main__":
    main()
