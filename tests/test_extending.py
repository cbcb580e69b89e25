"""docs/extending.md, run as it is printed. Its driver is run by drivers/test_third_party.py."""

import os
import shutil

import numpy as np
import pytest

from hman_control import load_trial, read_trace
from tests.support import ROOT, example, hman

OFFLINE = "--simulated-time", "--publish", "tcp://127.0.0.1:*"


def run(folder, words, *more):
    done = hman(*words.split(), *more, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the package that `hman` then runs, to be added to."""
    copy = tmp_path / "copy" / "hman_control"
    shutil.copytree(ROOT / "hman_control", copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setenv("PYTHONPATH", str(copy.parent), prepend=os.pathsep)
    return copy


def edit(path, before, addition):
    text = path.read_text(encoding="utf-8")
    assert text.count(before) == 1
    path.write_text(text.replace(before, addition + before), encoding="utf-8")


def test_a_field(tmp_path):
    (tmp_path / "drag.py").write_text(example("# drag.py"))
    (tmp_path / "robot.toml").write_text('driver = "sim"\n[person]\nbehaviour = "tracing"\n')
    run(tmp_path, example("hman trace --mode free")[5:], "--robot", "robot.toml", *OFFLINE)
    columns = load_trial(tmp_path / "t.csv").trace.columns
    steady = columns["ramp"] == 1
    assert np.abs(columns["vx"][steady]).max() > 0.1
    assert columns["fx"][steady] == pytest.approx(-5 * columns["vx"][steady], abs=1e-3)


def test_a_model(tmp_path):
    (tmp_path / "steady.py").write_text(example("# steady.py"))
    run(tmp_path, example("hman trace steady.py")[5:], *OFFLINE)
    trial = load_trial(tmp_path / "t.csv")
    assert trial.metadata.settings["planned_lap_s"] == pytest.approx(10 * trial.curve.length, 0.01)
    assert trial.summary.laps == pytest.approx(1, abs=0.01)


def test_a_method_is_one_folder(tmp_path, package):
    (folder := package / "learning" / "mean").mkdir()
    (folder / "__init__.py").touch()
    (folder / "steady.py").write_text(example("# steady.py"))
    for name in ("model.py", "training.py"):
        (folder / name).write_text(example(f"# mean/{name}"))
    run(tmp_path, "record --robot sim --curve eight --laps 3 --out shown.csv", *OFFLINE)
    assert "shown.csv" in run(tmp_path, "train shown.csv --method mean --out mean.json")
    run(tmp_path, "generate mean.json --curve ellipse --out run.csv")
    run(tmp_path, "trace mean.json --curve ellipse --laps 1 --out t.csv", *OFFLINE)
    stored, made = load_trial(tmp_path / "t.csv").metadata.model, read_trace(tmp_path / "run.csv")
    assert stored["method"] == "mean"
    assert np.hypot(made.columns["vx"], made.columns["vy"]) == pytest.approx(stored["speed"], 1e-3)


def test_a_mode_is_one_file_and_one_line(tmp_path, package):
    code = example("# hold.py")
    (package / "control/modes/hold.py").write_text(code)
    line = code[code.index('"hold"') : code.index(" in MODES")]
    edit(package / "control/settings.py", '    "free": "', f"    {line},\n")
    run(tmp_path, "trace --mode hold --lap-s 4 --curve ellipse --duration 2 --out t.csv", *OFFLINE)
    trial = load_trial(tmp_path / "t.csv")
    assert trial.trace.xy[-1] == pytest.approx(trial.curve.points[0], abs=0.002)
    assert "follow|hold|free" in run(tmp_path, "trace --help")


def test_a_setting_and_a_column_are_each_declared_once(tmp_path, package):
    setting = '    lean_n: Annotated[float, Meta(ge=0, le=2), Help("A lean.")] = 0.0\n'
    edit(package / "control/settings.py", "    adapt: Annotated", setting)
    column = '    grip: Annotated[float, Column("Grip", "N", "%.1f")] = 1.5\n'
    edit(package / "control/sample.py", "    work: Annotated", column)
    (tmp_path / "study.toml").write_text(
        '[[block]]\ndo = "trace"\ncurve = "circle"\nlaps = 1\nlap_s = 4\nprofile = "constant"\n'
        "lean_n = 0.5\n"
    )
    run(tmp_path, "run study.toml --rehearse --out visit")
    assert ",lean_n," in (tmp_path / "visit/results.csv").read_text(encoding="utf-8")
    words = "trace --mode free --lap-s 4 --curve circle --duration 1 --lean-n 1 --out t.csv"
    run(tmp_path, words, *OFFLINE)
    trial = load_trial(tmp_path / "t.csv")
    assert (trial.metadata.settings["lean_n"], trial.trace.columns["grip"][0]) == (1, 1.5)
    run(tmp_path, "export t.csv --out bids --subject 01")
    (channels,) = (tmp_path / "bids").rglob("*_channels.tsv")
    assert "grip\tn/a\tMISC\tn/a\tN\tn/a\tGrip" in channels.read_text()
