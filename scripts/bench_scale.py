"""Time the reading and aligning of long traces and large curves, each in a fresh process.

Run: python scripts/bench_scale.py    (Linux or macOS; the traces are synthetic)
"""

import resource
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

from hman_control.curves.alignment import align
from hman_control.curves.trace import Trace
from hman_control.curves.tracker import closest_arc
from hman_control.files.curves import load_curve
from hman_control.files.traces import read_trace, write_trace


def eight(p):
    return np.column_stack([0.05 * np.sin(2 * p), 0.1 * np.sin(p)])


def hand(minutes):
    """Return a lap of the eight every two seconds, at 100 Hz, wandering off it by centimetres."""
    t = np.arange(6000 * minutes) / 100
    return Trace(t, eight(np.pi * t) * (1.1 + 0.2 * np.sin(t))[:, None])


def measure(curve_path, trace_path):
    times = [time.process_time()]
    curve = load_curve(curve_path)
    times.append(time.process_time())
    trace = read_trace(trace_path)
    times.append(time.process_time())
    align(curve, trace.xy)
    times.append(time.process_time())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    print(*(f"{seconds:8.2f}" for seconds in np.diff(times)), f"{megabytes:8.0f}")


def main():
    print("  points  minutes  curve s   read s  align s  peak MB   (CPU time)")
    with tempfile.TemporaryDirectory() as folder:
        curve_path, trace_path = Path(folder, "curve.csv"), Path(folder, "trace.csv")
        for points, minutes in [(10_000, 6), (100_000, 60), (1_000_000, 600)]:
            p = np.linspace(0, 2 * np.pi, points, endpoint=False)
            np.savetxt(curve_path, eight(p), "%.8f", ",")
            write_trace(hand(minutes), trace_path, force=True)
            print(f"{points:8} {minutes:8} ", end="", flush=True)
            subprocess.run([sys.executable, __file__, curve_path, trace_path], check=True)

    curve = load_curve("eight")
    for label, xy in [("on", eight(np.arange(2000) / 50)), ("off", hand(1).xy)]:
        positions = xy.tolist()

        def follow(positions=positions):
            s = 0.0
            for x, y in positions:
                s = closest_arc(curve, x, y, s)

        best = min(timeit.repeat(follow, number=1, repeat=20)) / len(positions)
        print(f"closest_arc, hand {label} the curve: {best * 1e6:.2f} µs")
    best = min(timeit.repeat(lambda: curve.at(0.3), number=2000, repeat=20)) / 2000
    print(f"Curve.at: {best * 1e6:.2f} µs")


if __name__ == "__main__":
    measure(*sys.argv[1:]) if len(sys.argv) > 1 else main()
