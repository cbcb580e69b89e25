import pickle
import tomllib
from pathlib import Path

import msgspec
import numpy as np
import pytest
import tomlkit

import hman_control as hman
from hman_control.control.robot_model import RobotModel
from hman_control.control.settings import MODES
from hman_control.experiment.simulation import stand_in_for
from hman_drivers.registry import parse_profile
from hman_drivers.robot import Description
from tests.control.together import Together, model

LIGHT = {"driver": "sim", "plant": {"mass_kg": [0.5, 0.5]}}
REAL = [
    {"driver": "imperial", "address": "127.0.0.1:1"},
    {"driver": "articares", "address": "127.0.0.1:1", "library": str(Path("none.dll").resolve())},
    {"driver": "serial", "port": "none"},
    {"driver": "zmq", "address": "tcp://127.0.0.1:1"},
]


def believed(profile):
    robot = RobotModel(profile, Description("", 30.0, 0.007), 0.01)
    return robot.stable_gains(robot.delay), robot.gains(100, None), robot.force_for(0, 0, 1, 1)


@pytest.mark.parametrize("table", [*REAL, LIGHT], ids=lambda table: table["driver"])
def test_a_profile_without_a_mass_is_driven_as_the_lightest(table):
    lightest = believed(parse_profile(table | {"dynamics": {"mass_kg": [0.5, 0.5]}}))
    profile = parse_profile(table | {"dynamics": {"motor_lag_s": 0.002}})
    assert profile.dynamics.mass_kg == (1.5, 2.2)
    for copy in (profile, pickle.loads(pickle.dumps(profile)), stand_in_for(profile)):
        assert believed(copy) == lightest


@pytest.mark.parametrize(
    "table", [{"driver": "sim"}, REAL[0] | {"dynamics": {"mass_kg": [1.5, 2.2]}}]
)
def test_the_plain_simulator_and_a_typed_mass_are_believed(table):
    assert believed(parse_profile(table))[2] == (1.5, 2.2)


def test_dynamics_are_stored_with_the_keys_of_older_releases():
    stored = tomllib.loads(tomlkit.dumps(msgspec.to_builtins(parse_profile(LIGHT).dynamics)))
    assert list(stored) == ["mass_kg", "viscous_n_s_per_m", "coulomb_n", "motor_lag_s"]
    assert stored["mass_kg"] == [1.5, 2.2]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("delay", [0.005, 0.015])
@pytest.mark.parametrize("behaviour", ["absent", "tracing"])
def test_a_light_robot_is_calm_at_the_stiffest_setting(mode, delay, behaviour):
    robot = parse_profile(LIGHT | {"link_delay_s": delay, "person": {"behaviour": behaviour}})
    trial = Together(robot, mode=mode, stiffness_n_per_m=5000)
    trial.run(1.5)
    trial.world.push(2, 2, 0.05)
    trial.run(1)
    run = trial.run(3)
    assert np.sqrt(np.mean(np.abs(np.diff(run.force)) ** 2)) < 0.3
    assert np.abs(run.true_v).max() < 0.45


@pytest.mark.parametrize(("table", "warnings"), [(LIGHT, 1), ({"driver": "sim"}, 0)])
def test_a_trace_warns_once_and_records_it(table, warnings, tmp_path, caplog):
    options = {"duration": 0.1, "simulated_time": True, "publish": None}
    trial = hman.trace(model(), "eight", tmp_path / "t.csv", robot=parse_profile(table), **options)
    assert caplog.text.count("`hman calibrate` measures it") == warnings
    assert trial.metadata.robot["mass_known"] == (not warnings)


def test_the_warning_comes_before_the_question_of_power(tmp_path, caplog):
    heard = []
    options = {"robot": parse_profile(REAL[3]), "ask": lambda _: heard.append(caplog.text)}
    with pytest.raises(hman.InputError, match="needs confirmation"):
        hman.trace(model(), "eight", tmp_path / "t.csv", duration=1, publish=None, **options)
    assert "mass is unmeasured" in heard[0]


def test_a_session_warns_once_for_all_its_trials(tmp_path, caplog):
    robot = parse_profile(LIGHT)
    task = hman.tracing_task(model(), "eight", hman.Settings(), hman.Extent(0.1), robot)
    with hman.Session(robot, publish=None, simulated_time=True) as session:
        for name in "ab":
            session.run(task, tmp_path / f"{name}.csv")
    assert caplog.text.count("mass is unmeasured") == 1
