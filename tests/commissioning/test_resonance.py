import math

import msgspec
import pytest

from hman_control import InputError, calibrate
from hman_control.commissioning.calibrating import _resonance_keys
from hman_control.commissioning.resonance import Resonance
from hman_control.control.robot_model import RobotModel
from hman_drivers.registry import parse_profile
from hman_drivers.robot import Description
from hman_sim.profile import SimProfile
from scripts.bench_resonance import worst
from scripts.harness.lab_member import LabMember, hidden_plant
from tests.commissioning.counting_robot import CountingRig
from tests.commissioning.test_calibrate import assert_recovered, calibrated

IDEAL = {"preset": "ideal"}


def measured(folder, plant, told=None, **keys):
    robot = parse_profile({"driver": "sim", "plant": plant, **keys})
    tell = None if told is None else told.append
    return calibrate(robot, folder / "robot.toml", tell=tell, simulated_time=True)


def hertz(cable, masses=(1.5, 2.2)):
    return [math.sqrt(cable / (0.3 * 0.7 * mass)) / math.tau for mass in masses]


@pytest.mark.parametrize("cable", [3000, 12000, 50000])
def test_the_resonance_is_found_on_either_side_of_50_hz(cable, tmp_path):
    profile = measured(tmp_path, IDEAL | {"cable_n_per_m": cable})
    assert profile.dynamics.resonance_hz == pytest.approx(hertz(cable), rel=0.02)
    assert profile.dynamics.motor_mass_share == pytest.approx((0.3, 0.3), abs=0.03)
    true = {"mass_kg": [1.5, 2.2], "viscous_n_s_per_m": [3, 3], "coulomb_n": [0.6, 0.6]}
    assert_recovered(profile, true, "ideal")


@pytest.mark.parametrize(
    "plant",
    [IDEAL, IDEAL | {"motor_lag_s": 0.008}, {"cable_n_per_m": 0, "backlash_m": 0}],
)
def test_a_rigid_robot_has_none_and_loses_an_old_one(plant, tmp_path):
    (tmp_path / "old").mkdir()
    old = msgspec.to_builtins(measured(tmp_path / "old", {"cable_n_per_m": 5000}).dynamics)
    told = []
    profile = measured(tmp_path, plant, told, dynamics=old)
    assert "none found" in "".join(told)
    assert len(old.keys() - msgspec.to_builtins(profile.dynamics).keys()) == 5


@pytest.mark.parametrize("seed", range(4))
def test_the_scales_are_recovered_gently_through_a_cable(seed, tmp_path):
    plant = hidden_plant(seed)
    rig = CountingRig(plant | IDEAL | {"cable_n_per_m": 5000}, link_delay_s=0.005 * seed)
    profile = calibrated(LabMember(rig, ("gauge", 150) if seed % 2 else ("hang", 0.5)), tmp_path)
    assert_recovered(profile, plant, "ideal")
    assert profile.dynamics.resonance_hz == pytest.approx(hertz(5000, plant["mass_kg"]), rel=0.02)
    assert rig.peak_speed < 0.3


def test_a_link_that_refuses_the_rate_is_measured_at_100_hz(tmp_path, monkeypatch):
    connect, told = SimProfile.connect, []

    def slow(profile, period, clock):
        if period < 0.01:
            raise InputError("too fast")
        return connect(profile, period, clock)

    monkeypatch.setattr(SimProfile, "connect", slow)
    profile = measured(tmp_path, IDEAL | {"cable_n_per_m": 5000}, told)
    assert "alias" in "".join(told)
    assert profile.dynamics.resonance_hz == pytest.approx(hertz(5000), rel=0.02)


@pytest.mark.parametrize(
    ("preset", "cable", "least"),
    [("ideal", 5000, 200), ("realistic", 5000, 200), ("realistic", 20000, 450)],
)
@pytest.mark.parametrize("delay", [0.005, 0.015])
def test_a_calibrated_robot_is_quiet_close_and_passive(preset, cable, least, delay, tmp_path):
    profile = measured(tmp_path, {"preset": preset, "cable_n_per_m": cable}, link_delay_s=delay)
    result = worst(profile)
    assert result.back_offs == 0
    assert result.force_change < 0.5
    assert result.error < 0.002
    assert result.work < 0.002
    assert result.caps.stiffness > least


def test_the_safe_gains_do_not_soften_a_spring_that_the_robot_renders():
    link = Description("", 30.0, 0.01, spring_delay=0.003)
    mechanics = {"mass_kg": [1.5, 2.2], "viscous_n_s_per_m": [3, 3], "coulomb_n": [0.6, 0.6]}
    found = [Resonance(33.0, 0.03, 0.3)] * 2
    keys = mechanics | _resonance_keys(mechanics, found, RobotModel(SimProfile(), link, 0.004))

    def caps(dynamics):
        model = RobotModel(parse_profile({"driver": "sim", "dynamics": dynamics}), link, 0.01)
        return *model.stable_gains(model.delay), *model.stable_gains(model.spring_delay)

    uncapped = {key: value for key, value in keys.items() if not key.startswith("safe_")}
    assert caps(keys) == pytest.approx(caps(uncapped), rel=0.01)
