"""Hosts that power an emulated robot, in this process or in one that a test may kill."""

import json
import subprocess
import sys
import time
from contextlib import closing, contextmanager

from hman_drivers.registry import parse_profile
from scripts.harness.waiting import eventually
from tests.drivers.ticking import Ticker, spring

HOST = """
import json, sys, time
from hman_drivers.registry import parse_profile
from hman_drivers.robot import Impedance
robot = parse_profile(json.loads(sys.argv[1])).connect(0.01, time.perf_counter)
while True:
    robot.read()
    robot.command(Impedance(0, 0, 0, 0, 300, 25, 2, 0, 20))
    time.sleep(0.01)
"""


def connect(emulator, period=0.01):
    return closing(parse_profile(emulator.profile).connect(period, time.perf_counter))


def powered(emulator):
    return emulator.do("truth")["zero_since"] is None


def power(robot, emulator, period=0.01):
    ticker = Ticker(robot, period)
    ticker.impedance = spring(0.0, 0.0, fx=2.0)
    ticker.until(lambda: powered(emulator))
    return ticker


@contextmanager
def powering_process(emulator):
    with subprocess.Popen([sys.executable, "-c", HOST, json.dumps(emulator.profile)]) as process:
        try:
            eventually(lambda: powered(emulator))
            yield process
        finally:
            process.kill()
