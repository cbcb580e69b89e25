"""One declaration of a trial, behind every entry."""

import inspect

import numpy as np
import pytest

import hman_control as hman
from hman_control.cli import trials
from hman_control.control.settings import RECORD_OPTIONS, TRACE_OPTIONS
from hman_control.experiment.conditions import TRACE_KEYS
from hman_control.server import requests
from tests.control.together import model
from tests.support import ROOT

OFFLINE = {"simulated_time": True, "publish": None}


@pytest.mark.parametrize("name", ["record", "trace"])
def test_the_function_takes_every_option_of_its_command(name, tmp_path):
    parameters = inspect.signature(getattr(trials, name)).parameters
    given = {key: each.default for key, each in parameters.items()} | OFFLINE
    given |= {"curve": "ellipse", "out": tmp_path / "t.csv", "robot": "sim", "duration": 0.5}
    given |= {"scale": 0.5, "rotate_deg": 90, "move_m": (0.01, 0), "reverse": True, "page": None}
    given["confirmed"] = given.pop("yes")
    if name == "trace":
        given |= {"model": model(), "field_parameters": {}}
    curve = getattr(hman, name)(**given).curve
    placed = hman.load_curve("ellipse", scale=0.5, rotate_deg=90, move_m=(0.01, 0), reverse=True)
    assert curve.same_as(placed)


def test_every_option_is_on_the_wire_in_protocols_and_in_the_manual():
    assert TRACE_OPTIONS.keys() <= set(requests.StartTracing.__struct_fields__)
    assert RECORD_OPTIONS.keys() <= set(requests.StartRecording.__struct_fields__)
    by_the_visit = {"duration", *hman.Labels.__struct_fields__}
    assert TRACE_OPTIONS.keys() - TRACE_KEYS.keys() == by_the_visit
    page = (ROOT / "docs/tracing-together.md").read_text(encoding="utf-8")
    assert [name for name in hman.Settings.__struct_fields__ if f"`{name}`" not in page] == []
    assert all(name in hman.trace.__doc__ for name in TRACE_OPTIONS)


@pytest.mark.parametrize(
    ("table", "keys", "says"),
    [
        (hman.Labels, {"participant": 7}, "participant must be text"),
        (hman.Labels, {"hand": "both"}, "left, right, unknown"),
        (hman.Labels, {"notes": "\ud800"}, "notes"),
        (hman.Labels, {"participant": "x" * 101}, "100 characters"),
        (hman.Settings, {"tempo": float("nan")}, "tempo must be a number from"),
        (hman.Settings, {"mode": "asist"}, "did you mean assist"),
        (hman.Settings, {"adapt": "yes"}, "true or false"),
        (hman.Settings, {"field_parameters": {"gain": 1}}, "belong to a field"),
        (hman.Extent, {"laps": "3"}, "laps must be a number"),
        (hman.Extent, {"duration": 1, "laps": 1}, "not both"),
    ],
)
def test_a_bad_value_is_refused_when_it_is_given(table, keys, says, tmp_path):
    with pytest.raises(hman.InputError, match=says):
        table(**keys)
    with pytest.raises(hman.InputError, match=says):
        hman.trace(model(), "spiral", tmp_path / "t.csv", **keys, **OFFLINE)
    assert not list(tmp_path.iterdir())


def test_values_are_taken_as_people_and_numpy_give_them():
    settings = hman.Settings(mode="Assist", profile="Power_Law", tempo=np.float32(0.5), lap_s=4)
    assert settings == hman.Settings(mode="assist", profile="power-law", tempo=0.5, lap_s=4.0)
    assert type(settings.tempo) is type(settings.lap_s) is float
    assert hman.Labels(hand="LEFT").hand == "left"


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"mode": "follow"}, "give --lap-s"),
        ({"lap_s": 4}, "needs a model"),
        ({"lap_s": 4, "mode": "assist"}, "needs a model"),
        ({"lap_s": 4, "mode": "follow", "path": "personal"}, "need a model"),
        ({"lap_s": 4, "profile": "constant", "adapt": True}, "need a model"),
        ({"scael": 2}, "did you mean scale"),
    ],
)
def test_a_trial_without_a_model_says_what_it_lacks(options, says):
    with pytest.raises(hman.InputError, match=says):
        hman.TrialSpec.tracing(None, "eight", laps=1, **options)


def test_a_recording_takes_no_setting(tmp_path):
    with pytest.raises(hman.InputError, match="unknown option 'mode'"):
        hman.record("eight", tmp_path / "t.csv", robot="sim", laps=1, mode="lead", **OFFLINE)
