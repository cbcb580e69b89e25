"""A trial brings its own curve, counts only where it is steady, and is never written over."""

import os

import numpy as np
import pytest

import hman_control as hman
from hman_control.cli.main import require_inputs_spared
from hman_control.files.writing import write_atomically
from tests import made_trials
from tests.support import hman as run


@pytest.fixture
def folder(tmp_path):
    return made_trials.trials(tmp_path)


def test_a_trials_own_placed_curve_is_the_default_and_a_named_one_wins(folder):
    trial = hman.load_trial(folder / "shown.csv")
    assert hman.analyze(trial.path).distance.rms_m < 0.003
    assert hman.analyze(trial.path, "ellipse").distance.rms_m > 0.006
    assert hman.train(trial.path).v_c == hman.train(trial.path, trial.curve).v_c


def test_the_approach_ramps_and_a_pause_bias_nothing(folder):
    trial, model = hman.load_trial(folder / "paused.csv"), hman.load_model(folder / "model.json")
    assert "paused" in [event.text for event in trial.metadata.events]
    offline = hman.generate(model, trial.curve, laps=5)
    expected, found = hman.analyze(offline, trial.curve), hman.analyze(trial)
    assert len(found.laps.times_s) >= 3
    assert found.laps.times_s == pytest.approx(
        [expected.laps.mean_s] * len(found.laps.times_s), 0.005
    )
    assert found.mean_speed == pytest.approx(expected.mean_speed, rel=0.01)
    assert found.v_c == pytest.approx(expected.v_c, rel=0.01)
    for method in ("style", "paper"):
        again = hman.generate(hman.train(trial, method=method), trial.curve, laps=5)
        assert again.duration == pytest.approx(offline.duration, rel=0.04)


def test_traces_of_different_curves_are_not_compared_lap_for_lap(folder):
    other = hman.record("eight", folder / "eight.csv", robot="sim", laps=2, **made_trials.UNSEEN)
    _, same, different = hman.analyze([folder / "shown.csv", folder / "paused.csv", other])
    assert same.comparison.speed_by_place_percent < 10
    assert different.comparison.speed_by_place_percent is None
    assert different.comparison.lap_time_percent is None
    assert different.comparison.v_c_percent is not None


def test_what_has_no_curve_or_no_steady_part_is_refused_by_name(folder):
    for call in (hman.analyze, hman.train):
        with pytest.raises(hman.InputError, match="stopped ended before any steady tracing"):
            call(folder / "stopped.csv")
    assert [each.name for each in hman.analyze(folder)] == ["paused", "shown"]
    run_of_eight = hman.generate(folder / "model.json", "eight", laps=2)
    (folder / "shown.csv").unlink()
    hman.write_trace(run_of_eight, folder / "shown.csv")
    with pytest.raises(hman.InputError, match=r"shown is not a trial.*--curve"):
        hman.train(folder / "shown.csv")


def test_no_command_replaces_a_trials_metadata_or_its_own_input(folder):
    before = made_trials.contents(folder)
    for command, reason in (
        ("train shown.csv --out shown.json", "trial's metadata"),
        ("analyze shown.csv --report paused.json", "trial's metadata"),
        ("generate model.json --curve eight --out ./model.json", "also an input"),
    ):
        done = run(*command.split(), "--force", cwd=folder)
        assert (done.returncode, reason in done.stderr) == (2, True), done.stderr
    with pytest.raises(hman.InputError, match="trial's metadata"):
        hman.save_model(hman.load_model(folder / "model.json"), folder / "shown.json", force=True)
    with pytest.raises(hman.InputError, match="trial's metadata"):
        write_atomically(
            folder / "shown.json", b'{"notes": "\\"format\\": \\"hman-trial\\""}', True
        )
    assert made_trials.contents(folder) == before


def test_an_input_is_known_under_any_name_and_as_any_argument(tmp_path):
    own, link = tmp_path / "own.svg", tmp_path / "link.svg"
    np.savetxt(own, [1])
    os.link(own, link)
    for inputs in ({"traces": [link]}, {"curve": f"{own}#path"}, {"names": [str(own)]}):
        for output in ("out", "report", "save_adapted"):
            with pytest.raises(hman.InputError, match="also an input"):
                require_inputs_spared({output: own, **inputs})
    require_inputs_spared({"out": own, "notes": str(own), "curve": "eight\0" * 100})
