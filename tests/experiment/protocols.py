"""Small protocols, and stepping through them in simulated time."""

import csv
from contextlib import contextmanager

from hman_control import Session, Visit, VisitFolder, plan_visit

STUDY = """
seed = 4

[defaults]
curve = "ellipse"
laps = 2
model = "own"

[conditions]
learned = { profile = "learned" }
inverse = { profile = "inverse" }

[[block]]
name = "alone"
do = "record"
repeats = 2

[[block]]
name = "own"
do = "train"
on = ["alone"]

[[block]]
name = "together"
do = "trace"
conditions = ["learned", "inverse"]
order = "random"
"""

RECORDINGS = """
[defaults]
curve = "circle"
duration_s = 0.3

[[block]]
name = "first"
do = "record"
repeats = 2
rest_s = 2

[[block]]
do = "rest"
duration_s = 4

[[block]]
name = "second"
do = "record"
"""


def written(folder, text):
    path = folder / "study.toml"
    path.write_text(text, encoding="utf-8")
    return path


def rehearsal(folder, text, robot="sim", **participant):
    return plan_visit(written(folder, text), robot, rehearse=True, **participant)


@contextmanager
def stepping(plan, out, advance="auto"):
    with (
        VisitFolder(plan, out) as folder,
        Session(plan.profile, simulated_time=True, publish=None) as session,
        Visit(folder, session, advance) as visit,
    ):
        yield visit


def until(visit, *states, trial=None):
    """Step until one of `states`, failing if the visit comes to rest anywhere else."""
    for _ in range(100_000):
        status = visit.poll()
        if status.state in states and trial in (None, status.trial):
            return status
        assert status.state not in ("waiting", "halted", "done"), status
        visit.pump()
    raise AssertionError(status)


def stays(visit, state, seconds=8):
    """Tell whether nothing happens for longer than any rest and countdown."""
    for _ in range(10 * seconds):
        visit.pump()
        if visit.poll().state != state:
            return False
    return visit.session.task is None


def results(out):
    with (out / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def outline(out):
    return [(int(row["trial"]), int(row["attempt"]), row["status"]) for row in results(out)]
