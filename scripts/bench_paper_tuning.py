"""Time the paper's method: its tuning objective, its reference step, and an hour-long trace.

    python scripts/bench_paper_tuning.py [TRACE_OF_THE_EIGHT]

Everything runs on one thread and is timed in CPU seconds. The exit status is 1 if the fast and
the plain objective disagree. The step's peer needs `pip install hman-control[bench]`.
"""

import argparse
import sys
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np
from movement_primitives.dmp import DMP
from paper.plain_objective import plain_objective
from threadpoolctl import threadpool_limits

from hman_control.api import analyze
from hman_control.curves.builtin import builtin_curve
from hman_control.curves.trace import Trace
from hman_control.files.traces import read_trace
from hman_control.learning.paper.samples import samples
from hman_control.learning.paper.training import train as train_paper
from hman_control.learning.paper.tuning import ForecastError
from hman_drivers.errors import InputError

EIGHT = builtin_curve("eight")
SETTINGS = (0.1, 10.0), (1.0, 0.01), (4.269, 21.65)
AGREEMENT = 0.005


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def compare_objectives(trace):
    """Print both objectives side by side, and return whether they agree."""
    shown = samples([trace], [EIGHT])
    objective = ForecastError(shown)
    print(f"Tuning objective on {trace.name}, {len(objective.starts)} windows")
    print("     c  lambda     plain      fast  plain s  fast s  ratio")
    differences = []
    for settings in SETTINGS:
        plain, slow = timed(plain_objective, shown, *settings)
        fast, quick = sorted(timed(objective, *settings) for _ in range(5))[2]
        differences.append(abs(fast / plain - 1))
        print(f"{settings[0]:6g} {settings[1]:7g} {plain:9.5f} {fast:9.5f}", end="")
        print(f" {slow:8.2f} {quick:7.3f} {slow / quick:5.0f}x")
    print(f"They differ by at most {max(differences):.3%} (limit {AGREEMENT:.1%}).")
    return max(differences) <= AGREEMENT


def compare_steps(trace):
    model, seconds = timed(train_paper, [trace], [EIGHT])
    print(f"\nTraining with tuning: {seconds:.1f} s")
    generator = model.generator(EIGHT)
    peer = DMP(n_dims=2, execution_time=1000.0, dt=0.01, n_weights_per_dim=100)
    position, velocity = np.zeros(2), np.zeros(2)
    steps = {
        "DMP.step, 100 weights": lambda: peer.step(position, velocity),
        "paper step at 100 Hz": lambda: generator.step(0.01),
        "paper step at 1000 Hz": lambda: generator.step(0.001),
    }
    rounds = [[timeit.timeit(step, number=1000) for step in steps.values()] for _ in range(30)]
    best = np.min(rounds, axis=0)
    for name, seconds in zip(steps, best, strict=True):
        print(f"{name:22} {1e3 * seconds:5.1f} us  {seconds / best[0]:.2f} of the peer")
    return model


def time_long_traces(model):
    print("\nMinutes  job       CPU s  peak MB allocated")
    generator = model.generator(EIGHT)
    xy = np.array([generator.step(0.01)[:2] for _ in range(360_000)])
    xy += np.random.default_rng(0).normal(0, 1e-5, xy.shape)
    for minutes in (6, 60):
        trace = Trace(np.arange(6000 * minutes) / 100, xy[: 6000 * minutes])
        jobs = {"analysis": (analyze, trace, EIGHT), "training": (train_paper, [trace], [EIGHT])}
        for name, job in jobs.items():
            tracemalloc.start()
            seconds = timed(*job)[1]
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"{minutes:7}  {name} {seconds:6.1f} {peak / 1e6:8.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[2] / "shared" / "data" / "eight" / "s08.csv"
    parser.add_argument("trace", nargs="?", default=default)
    try:
        demonstration = read_trace(parser.parse_args().trace)
    except InputError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    with threadpool_limits(1):
        agree = compare_objectives(demonstration)
        time_long_traces(compare_steps(demonstration))
    sys.exit(0 if agree else 1)
