import math

import numpy as np
import pytest

from hman_control import InputError
from hman_control.control.elastic_loop import velocity_response
from hman_control.control.robot_model import RobotModel, held_stable, rigid_gains
from hman_drivers.registry import parse_profile
from hman_drivers.robot import Description, Impedance
from hman_drivers.velocity import VelocityEstimator

FRICTIONLESS = {"mass_kg": [1.5, 1.5], "coulomb_n": [0, 0]}


@pytest.mark.parametrize("period", [0.01, 0.001])
def test_the_model_of_the_velocity_estimate_is_exact(period):
    estimator, spin = VelocityEstimator(0.0, 1.0, 0.0), 150.0
    for t in period * np.arange(1, 400):
        estimate = estimator.update(t, math.cos(spin * t), math.sin(spin * t))
    expected = velocity_response(np.array([spin]), period)[0] * np.exp(1j * spin * t)
    assert complex(*estimate) == pytest.approx(expected)


def swing_left(cable, delay, period, factor):
    """Return the late swing over the early one, for a simulated robot at a multiple of its caps."""
    spin = math.sqrt(cable / (0.21 * 1.5))
    resonance = {
        "resonance_hz": [spin / math.tau] * 2,
        "resonance_damping_ratio": [0.05 + 1 / spin] * 2,
        "motor_mass_share": [0.3] * 2,
    }
    keys = {"link_delay_s": delay, "dynamics": FRICTIONLESS | resonance}
    plant = {"preset": "ideal", "cable_n_per_m": cable, "metres_per_count": 1e-7}
    profile, now, speeds = parse_profile({"driver": "sim", "plant": plant, **keys}), 0.0, []
    robot = profile.connect(period, lambda: now)
    model = RobotModel(profile, robot.description, period)
    gains = held_stable(5000, 200, model.stable_gains(model.delay, averaged=1), model.delay)
    robot.world.push(2, 0, 0.01)
    while (now := now + period) < 3:
        speeds.append(abs(robot.read().vx))
        robot.command(Impedance(0, 0, 0, 0, *(factor * gain for gain in gains), 0, 0, 20))
    return max(speeds[-len(speeds) // 6 :]) / max(speeds[: round(0.1 / period)])


@pytest.mark.parametrize("cable", [2000, 6000, 15000, 40000])
@pytest.mark.parametrize("delay", [0.003, 0.009, 0.02])
@pytest.mark.parametrize("period", [0.01, 0.002])
def test_the_caps_keep_their_margin_on_the_simulator(cable, delay, period):
    assert swing_left(cable, delay, period, 1.35) < 0.3


def test_the_caps_are_not_needlessly_low():
    assert swing_left(5000, 0.015, 0.01, 4) > 1


def caps(**dynamics):
    profile = parse_profile({"driver": "sim", "dynamics": dynamics})
    return RobotModel(profile, Description("", 30.0, 0.007), 0.01).stable_gains(0.014)


def test_the_safe_gains_only_ever_lower_the_caps():
    assert caps(safe_stiffness_n_per_m=200, safe_damping_n_s_per_m=9) == (200, 9)
    assert caps(safe_stiffness_n_per_m=1e5, safe_damping_n_s_per_m=1e4) == rigid_gains(1.5, 0.014)
    assert caps(safe_damping_n_s_per_m=4) == pytest.approx((250, 4))


def test_a_resonance_needs_all_its_keys():
    with pytest.raises(InputError, match="go together"):
        caps(resonance_hz=[20, 17])
