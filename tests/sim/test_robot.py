import math

import pytest

from hman_drivers.errors import InputError, LinkError
from hman_drivers.registry import parse_profile
from tests.drivers.ticking import spring

approx = pytest.approx


class Run:
    """A simulated robot on a simulated clock."""

    def __init__(self, **keys):
        self.now = 100.0
        self.robot = parse_profile({"driver": "sim"} | keys).connect(0.01, lambda: self.now)
        self.world = self.robot.world

    def after(self, seconds):
        for _ in range(round(seconds / 0.001)):
            self.now += 0.001
            state = self.robot.read()
        return state


def test_half_the_round_trip_ages_a_reading_and_half_delays_a_command():
    run = Run(link_delay_s=0.014, plant={"preset": "ideal"})
    run.world.shove(0.5, 0, 1)
    state = run.after(0.1)
    assert (state.age, run.world.x - state.x, state.vx) == approx((0.007, 0.0035, 0.5), rel=0.01)
    run.robot.command(spring(0, 0))
    run.after(0.006)
    assert not any(run.world.cables)
    run.after(0.002)
    assert all(run.world.cables)


def test_saturation_keeps_the_direction():
    run = Run(plant={"newtons_at_full_drive": 4.0})
    assert run.robot.command(spring(0, 0, fx=9, fy=3)) == approx((6, 2))


def test_the_force_sensor_reads_the_person():
    run = Run(force_sensor=True)
    run.world.push(0.3, -0.4, 1)
    assert run.after(0.01)[5:7] == approx((0.3, -0.4), abs=0.2)


@pytest.mark.parametrize(
    ("fault", "read"),
    [
        ("reversed_encoder_0", (0.02, 0.03)),
        ("reversed_encoder_1", (0.0, -0.03)),
        ("swapped_encoders", (0.04, -0.01)),
        ("frozen_encoder_0", (0.03, 0.02)),
        ("frozen_encoders", (0.01, 0.0)),
        ("encoder_jump", (0.015, 0.035)),
    ],
)
def test_encoder_faults(fault, read):
    run = Run(plant={"start_m": (0.01, 0.0)})
    run.robot.inject(fault)
    run.world.place(0.04, 0.01)
    assert run.after(0.01)[:2] == approx(read)


@pytest.mark.parametrize(
    ("fault", "force"),
    [("reversed_motor_0", (1, 3)), ("reversed_motor_1", (-1, -3)), ("swapped_motors", (3, -1))],
)
def test_motor_faults(fault, force):
    run = Run(plant={"preset": "ideal", "faults": [fault]})
    run.robot.command(spring(0, 0, fx=3, fy=1))
    run.after(0.04)
    assert (run.world.motor_fx, run.world.motor_fy) == approx(force)


def test_link_faults():
    run = Run(link_jitter_s=0)
    run.robot.inject("added_delay", 0.04)
    assert run.after(0.1).age == approx(0.0225)
    run.robot.inject("silence", 0.1)
    assert run.after(0.09).age == approx(0.1125)
    assert run.after(0.02).age == approx(0.0225)
    run.robot.inject("nan_reading")
    assert math.isnan(run.after(0.001).x)
    run.robot.command(spring(0.05, 0))
    run.robot.inject("link_loss")
    with pytest.raises(LinkError):
        run.after(0.1)
    run.world.advance(run.now + 1)
    assert run.world.x == 0


@pytest.mark.parametrize(
    "keys",
    [
        {"link_delay_s": math.nan},
        {"seed": -1},
        {"plant": {"mass": 1}},
        {"person": {"behaviour": "asleep"}},
        {"person": {"replay": [[0, 0, 0]]}},
    ],
)
def test_a_bad_profile_is_refused(keys):
    with pytest.raises(InputError):
        Run(**keys)


@pytest.mark.parametrize("behaviour", ["auto", "resisting"])
def test_a_cued_person_lets_go_and_takes_hold_again(behaviour):
    keys = {"person": {"behaviour": behaviour}}
    run, profile = Run(**keys), parse_profile({"driver": "sim"} | keys)
    assert profile.person_behaviour() == behaviour
    run.world.shove(0.05, 0, 1)
    for hands_off in (True, False):
        profile.simulation(run.robot).cue(hands_off)
        run.after(0.1)
        assert any(run.world.person_force) != hands_off
