"""Run the real `hman calibrate` against emulators with hidden parameters, and score the profiles.

    python scripts/bench_calibration.py [--seeds N] [DRIVER ...]

A scripted lab member answers on standard input, reading a ruler to 1 mm and a gauge to 0.05 N. Even
seeds hang 500 g and odd ones use a spring gauge. The exit status is 1 if the length scale is off by
over 1%, the force scale by 2.5%, a mass or viscosity by 15%, or Coulomb friction by 20%.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from hman_control.files.profiles import load_profile
from scripts.harness.lab_member import (
    LabMember,
    allowed_error,
    bare_profile,
    errors_of,
    guided,
    hidden_plant,
)
from scripts.harness.processes import EmulatorProcess

LOADS = ("hang", 0.5), ("gauge", 150)
ROUND_TRIPS = 0.002, 0.005, 0.012


def calibration_errors(driver, seed):
    """Return each key's error, or the message with which the command failed."""
    plant = hidden_plant(seed)
    with tempfile.TemporaryDirectory() as name:
        folder, delay = Path(name), ROUND_TRIPS[seed % 3]
        with EmulatorProcess(driver, folder, plant=plant, link_delay_s=delay) as emulator:
            start, out = bare_profile(emulator, folder), folder / "measured.toml"
            member = LabMember(emulator, LOADS[seed % 2])
            status, _, said = guided(member, "calibrate", "--robot", start, "--out", out)
            return said.splitlines()[-1] if status else errors_of(load_profile(out), plant)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drivers", nargs="*", default=["imperial", "serial", "zmq", "articares"])
    parser.add_argument("--seeds", type=int, default=6)
    arguments = parser.parse_args()
    met = True
    for driver in arguments.drivers:
        worst = {}
        for seed in range(arguments.seeds):
            began = time.perf_counter()
            errors = calibration_errors(driver, seed)
            if isinstance(errors, str):
                print(f"{driver} seed {seed}: {errors}", flush=True)
                met = False
                continue
            print(f"{driver} seed {seed}: {shown(errors)}; {time.perf_counter() - began:.0f} s")
            worst = {key: max(error, worst.get(key, 0)) for key, error in errors.items()}
        print(f"{driver} at worst: {shown(worst)}", flush=True)
        met &= all(error <= allowed_error(key) for key, error in worst.items())
    return 0 if met else 1


def shown(errors):
    return ", ".join(f"{key} {error:.2%}" for key, error in errors.items())


if __name__ == "__main__":
    sys.exit(main())
