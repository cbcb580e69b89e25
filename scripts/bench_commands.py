"""Time each command, start-up included, and its Python call, on a usual input and ten times it."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir

import numpy as np

import hman_control as hman

QUIET = {"simulated_time": True, "publish": None, "force": True}
SIMULATED = "--simulated-time --publish tcp://127.0.0.1:* --force"


def jobs(seconds):
    """Return each job's command line and call, for a trial of so many seconds."""
    t, size = f"trial{seconds}.csv", f"--duration {seconds}"
    points = f"points{seconds}.csv"
    p = np.linspace(0, 2 * np.pi, 30 * seconds)
    rows = 0.01 * (10 + 2 * np.cos(5 * p))[:, None] * np.column_stack([np.cos(p), np.sin(p)])
    np.savetxt(points, rows, delimiter=",", header="x,y", comments="")
    return {
        "--help": ("--help", None),
        "curves": (f"curves {points}", lambda: hman.describe_curves([points])),
        "record": (
            f"record --robot sim --curve limacon {size} --out {t} {SIMULATED}",
            lambda: hman.record("limacon", t, robot="sim", duration=seconds, **QUIET),
        ),
        "train, paper": (
            f"train {t} --method paper --out m.json --force",
            lambda: hman.train(t, method="paper"),
        ),
        "train": (f"train {t} --out m.json --force", lambda: hman.train(t)),
        "generate": (
            f"generate m.json --curve {points} {size} --out g.csv --force",
            lambda: hman.generate("m.json", points, duration=seconds),
        ),
        "trace": (
            f"trace m.json --curve {points} {size} --out l.csv {SIMULATED}",
            lambda: hman.trace("m.json", points, "l.csv", duration=seconds, **QUIET),
        ),
        "force": ("force l.csv", lambda: hman.interaction_force("l.csv")),
        "analyze": (f"analyze {t}", lambda: hman.analyze(t)),
        "analyze --report": ("analyze l.csv --report r.html --force", lambda: hman.report("l.csv")),
        "export": (
            "export l.csv --out l.mat --force",
            lambda: hman.export("l.csv", "l.mat", force=True),
        ),
    }


def best_of_two(job):
    times = []
    for _ in range(2):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def main():
    table = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for seconds in (60, 600):
            for name, (words, call) in jobs(seconds).items():
                command = [sys.executable, "-m", "hman_control", *words.split()]
                cli = best_of_two(
                    lambda c=command: subprocess.run(c, check=True, capture_output=True)
                )
                table.setdefault(name, []).extend([cli, best_of_two(call) if call else np.nan])
    print(f"{'Seconds':<18}{'command':>9}{'Python':>9}{'10×: command':>14}{'Python':>9}")
    for name, (a, b, c, d) in table.items():
        print(f"{name:<18}{a:>9.2f}{b:>9.2f}{c:>14.2f}{d:>9.2f}")
    print(f"Largest process: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
