"""Time the reference step against movement_primitives' DMP, then training and large inputs.

    python scripts/bench_learning.py

It needs the `bench` extra. The person is synthetic. Each large job runs in a process of its own,
whose peak memory is read from the `resource` module, so the script needs Linux.
"""

import multiprocessing
import resource
import time

import numpy as np

from hman_control.api import generate, train
from hman_control.curves.tracker import closest_arc
from hman_control.files.curves import load_curve
from scripts.harness.synthetic import lawful

DT, STEPS, ROUNDS = 0.01, 200, 100


def person(seconds, curve="eight"):
    return lawful(curve, seconds, tempo_sd=0.08, wobble_m=0.004)


def dmp_stepper(trace):
    from movement_primitives.dmp import DMP

    lap = slice(STEPS + 1)
    dmp = DMP(n_dims=2, execution_time=STEPS * DT, dt=DT, n_weights_per_dim=50)
    dmp.imitate(trace.t[lap], trace.xy[lap])

    def run():
        dmp.reset()
        position, velocity = trace.xy[0].copy(), np.zeros(2)
        for _ in range(STEPS):
            position, velocity = dmp.step(position, velocity)

    return run


def stepper(generator, search=False):
    def run():
        for _ in range(STEPS):
            generator.step(DT)

    def run_and_search():
        for _ in range(STEPS):
            before = generator.s
            x, y, _, _ = generator.step(DT)
            closest_arc(generator.curve, x, y, before)

    return run_and_search if search else run


def reference_steps():
    """Time all the contenders in turn, round after round, and keep each one's best round."""
    trace, curve = person(60), load_curve("eight")
    style, paper = train(trace, curve), train(trace, curve, method="paper")
    runs = {
        "DMP.step, 100 weights in all": dmp_stepper(trace),
        "style, exact": stepper(style.generator(curve)),
        "style, personal": stepper(style.generator(curve, "personal")),
        "style, personal, varying": stepper(style.generator(curve, "personal", 1)),
        "style, exact, and a closest point": stepper(style.generator(curve), search=True),
        "paper, with its closest point": stepper(paper.generator(curve)),
    }
    best = dict.fromkeys(runs, np.inf)
    for _ in range(ROUNDS):
        for name, run in runs.items():
            start = time.perf_counter()
            run()
            best[name] = min(best[name], (time.perf_counter() - start) / STEPS)
    peer = next(iter(best.values()))
    print(f"{'Reference step':44}{'µs':>8}{'of DMP':>8}")
    for name, seconds in best.items():
        print(f"  {name:42}{1e6 * seconds:8.1f}{seconds / peer:8.2f}")


def training(seconds):
    trace = person(seconds)
    start = time.process_time()
    train(trace, "eight")
    return time.process_time() - start


def generating(seconds):
    model = train(person(20), "eight")
    start = time.process_time()
    generate(model, "eight", duration=seconds, path="personal")
    return time.process_time() - start


def long_curve(points):
    """Load a spiral with a point every 0.2 mm, train on a pass along it, and generate another."""
    length = points * 2e-4
    angle = np.sqrt(np.linspace(20**2, 20**2 + 2 * length / 1e-3, points))
    spiral = 1e-3 * angle[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    trace = lawful(load_curve(spiral), length / 0.2, tempo_sd=0.08, wobble_m=0.0005)
    start = time.process_time()
    curve = load_curve(spiral)
    generate(train(trace, curve), curve, path="personal")
    return time.process_time() - start


def measured(job, size):
    return job(size), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    jobs = {
        "train on {} s": (training, (60, 360, 3600)),
        "generate {} s": (generating, (360, 3600)),
        "load, train and generate on {} points": (long_curve, (10_000, 100_000)),
    }
    reference_steps()
    print(f"\n{'Style method':44}{'CPU s':>8}{'peak MB':>8}")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, (job, sizes) in jobs.items():
            for size in sizes:
                seconds, megabytes = pool.apply(measured, (job, size))
                print(f"  {name.format(size):42}{seconds:8.2f}{megabytes:8.0f}", flush=True)


if __name__ == "__main__":
    main()
