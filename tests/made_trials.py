"""Simulated trials and a small visit, made once and copied for each test that wants them."""

import json
import shutil
import tempfile
from functools import cache
from pathlib import Path

import hman_control as hman
from tests.experiment.protocols import RECORDINGS, rehearsal, stepping, until

NASTY = '=1+1\t"<script>alert(1)</script>" $\\frac$\nü 手 😀'
UNSEEN = {"simulated_time": True, "publish": None}


@cache
def _made():
    keeper = tempfile.TemporaryDirectory()
    folder = Path(keeper.name)
    curve = hman.load_curve("ellipse", scale=0.9, rotate_deg=20, move_m=(0.01, 0))
    shown = hman.record(
        curve, folder / "shown.csv", robot="sim", laps=4, participant="P01", hand="left", **UNSEEN
    )
    model = hman.train(shown, curve)
    hman.save_model(model, folder / "model.json")
    with hman.Session("sim", **UNSEEN) as session:
        task = hman.tracing_task(model, curve, hman.Settings(), hman.Extent(16), session.profile)
        session.start(task, folder / "paused.csv", hman.Labels(participant="P01", notes=NASTY))
        for at, act in (
            (5, lambda: session.mark(NASTY)),
            (10, session.pause),
            (14, session.resume),
        ):
            _run_until(session, at)
            act()
        session.wait()
        began = session.latest.t
        session.start(task, folder / "stopped.csv", hman.Labels(participant="P01"))
        _run_until(session, began + 0.5)
        session.stop("a cable snagged")
        while session.poll() is None:
            session.pump()
    return keeper


def _run_until(session, t):
    while session.latest is None or session.latest.t < t:
        session.pump()


def trials(folder):
    """Copy shown, paused (powered, with a mark), stopped (during its approach) and model.json."""
    return Path(shutil.copytree(_made().name, folder / "trials"))


def visit(folder):
    """Rehearse two recordings of "first", the first of them twice, and stop there."""
    text = RECORDINGS.replace("circle", "ellipse").replace("duration_s = 0.3", "laps = 2")
    with stepping(rehearsal(folder, text, code="P07"), folder / "visit", "trial") as running:
        for attempt in range(3):
            if attempt == 1:
                running.redo("<i>sneezed</i>")
            until(running, "waiting")
            running.proceed()
            until(running, "running")
            until(running, "waiting")
    return folder / "visit"


def relabel(trial, **changes):
    sidecar = trial.with_suffix(".json")
    sidecar.write_text(json.dumps(json.loads(sidecar.read_bytes()) | changes))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
