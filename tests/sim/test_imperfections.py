"""The cable, backlash, stiction, dead band and jitter against closed-form cases."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from hman_drivers.differential import cable_forces
from hman_drivers.profile import Dynamics
from hman_sim import arm
from hman_sim.cable import STRIBECK_SPEED
from hman_sim.emulators.loop import EmulatedLink
from hman_sim.jitter import Jitter
from hman_sim.presets import PRESETS, Imperfections
from hman_sim.profile import SimProfile
from hman_sim.settings import PersonSettings, Plant
from hman_sim.world import World

approx = pytest.approx
BARE = {"viscous_n_s_per_m": (0, 0), "coulomb_n": (0, 0), "motor_lag_s": 0, "mass_kg": (1, 2)}


def world_with(force=(0, 0), **plant):
    world = World(Plant(preset="ideal", **BARE | plant), PersonSettings(behaviour="absent"))
    world.drive(*cable_forces(*force, math.inf))
    return world


def stretches(world, times):
    """Look back from the end, so that the integrator takes steps of its own choice."""
    world.advance(times[-1])
    return np.array([np.subtract(world.motor_position(t), world.position_at(t)) for t in times])


@pytest.mark.parametrize("stiffness", [5e3, 2e4, 2e5])
@pytest.mark.parametrize("ratio", [0.0, 0.05, 0.2])
@pytest.mark.parametrize(("axis", "mass"), [(0, 1), (1, 2)])
def test_the_cable_rings_and_decays_as_two_masses_on_a_spring(stiffness, ratio, axis, mass):
    natural = math.sqrt(stiffness / (0.3 * 0.7 * mass))
    world = world_with((1, 1), cable_n_per_m=stiffness, cable_damping_ratio=ratio)
    times, step = np.linspace(0, 20 / natural, 21, retstep=True)
    swing = stretches(world, times)[:, axis] - 0.7 / stiffness
    fit = np.linalg.lstsq(np.column_stack([swing[2:-1], swing[1:-2]]), swing[3:], rcond=None)[0]
    pole = np.log(np.roots([1, *-fit])[0]) / step
    assert abs(pole) == approx(natural, rel=0.01)
    assert -pole.real / abs(pole) == approx(ratio, rel=0.03, abs=3e-4)


def test_the_encoders_read_the_stretch_of_a_handle_at_its_end_stop():
    world = world_with((10, 0), cable_n_per_m=5e3, start_m=(0.17, 0))
    world.advance(3)
    assert world.x == 0.17
    assert world.encoded_position() == approx((0.172, 0), abs=1e-5)
    assert world.encoded_position(2.99) == approx((0.172, 0), abs=1e-5)
    world.drive(0, 0)
    world.place(0.01, 0.02)
    assert world.encoded_position() == world.encoded_position(2.99) == approx((0.01, 0.02))


def test_the_two_sides_together_move_as_the_rigid_axis_does():
    plant = {"viscous_n_s_per_m": (3, 3), "coulomb_n": (0.6, 0.6), "motor_lag_s": 0.005}
    rigid, elastic = world_with((2, -2), **plant), world_with((2, -2), cable_n_per_m=2e5, **plant)
    rigid.advance(0.4)
    elastic.advance(0.4)
    assert (elastic.x, elastic.y) == approx((rigid.x, rigid.y), rel=5e-3)


@pytest.mark.parametrize("stiffness", [5e3, 2e5])
def test_an_arms_mass_shifts_the_damping_ratio_by_under_a_thousandth(stiffness):
    world = world_with(cable_n_per_m=stiffness, cable_damping_ratio=0, mass_kg=(1.5, 1.5))
    world.person.decide = lambda: (arm.NO_ARM._replace(mass=arm.MASS), arm.Aim(0, 0))
    world.drive(1, 0)
    world.drive_at(0.002, 0, 0)
    first, last = (abs(stretches(world, np.linspace(t, t + 0.2, 300))).max() for t in (0.01, 2))
    assert abs(math.log(last / first)) / (2 * math.sqrt(stiffness / 0.45)) < 1e-3


@pytest.mark.parametrize("stiffness", [None, 2e4])
def test_the_motors_cross_the_backlash_alone(stiffness):
    world = world_with((0.3, 0), backlash_m=0.002, cable_n_per_m=stiffness)
    world.advance(0.04)
    assert (world.x, world.motor_position()[0]) == (0, approx(0.04**2 / 2))
    world.advance(0.06)
    assert world.x > 0


def test_a_hand_crosses_the_whole_backlash_before_the_encoders_turn_back():
    world = world_with(backlash_m=0.001, coulomb_n=(2, 2))
    for speed in (0.002, -0.002):
        world.shove(speed, 0, 1)
        world.advance(world.time + 1)
        assert world.x - world.motor_position()[0] == approx(speed / 4, abs=1e-5)


@pytest.mark.parametrize("stiffness", [None, 2e4])
def test_an_axis_breaks_away_at_its_stiction_peak(stiffness):
    world = world_with(coulomb_n=(1, 1), stiction_ratio=1.5, cable_n_per_m=stiffness)
    force = 0.0
    while world.x < 1e-6:
        force += 0.002
        world.drive(*cable_forces(force, 0, 99))
        world.advance(world.time + 0.01)
    assert force == approx(1.5, abs=0.015)


@pytest.mark.parametrize("speeds", [0.5, 1, 10])
def test_friction_falls_to_coulombs_with_speed(speeds):
    world = world_with(coulomb_n=(1, 1), stiction_ratio=1.5)
    world.vx = speeds * STRIBECK_SPEED
    world.advance(1e-4)
    assert -world.ax == approx(1 + 0.5 * math.exp(-(speeds**2)))


def test_each_amplifier_has_its_own_dead_band():
    world = world_with(dead_band_n=0.5)
    world.drive(0.4, -0.5)
    assert world.demand == (0, 0)
    world.drive(0.4, -2)
    assert world.demand == approx((1.5, 1.5))


def test_a_preset_fills_in_what_is_left_out():
    assert Plant(preset="ideal").imperfections() == Imperfections()
    plant = Plant(preset="realistic", cable_n_per_m=0, motor_lag_s=0)
    assert plant.imperfections() == PRESETS["realistic"].imperfections._replace(cable_n_per_m=0)
    assert plant.mechanics(Dynamics()).mass_kg == approx((1.725, 1.98))
    assert plant.mechanics(Dynamics()).motor_lag_s == 0
    assert SimProfile(plant=plant).new_jitter().most == 0.002
    assert SimProfile(plant=plant, link_jitter_s=0).new_jitter().most == 0


def jittered_ages(seed):
    now, ages = 0.0, []
    profile = SimProfile(seed=seed, link_jitter_s=0.008, plant=Plant(preset="ideal", **BARE))
    robot = profile.connect(0.002, lambda: now)
    robot.world.shove(0.1, 0, 9)
    for tick in range(10, 500):
        now = tick * 0.002
        state = robot.read()
        assert state.x == approx(0.1 * (now - state.age), abs=1.5e-4)
        assert state.x == approx(robot.world.position_at(now - state.age)[0], abs=1e-5)
        assert not ages or state.age <= ages[-1] + 0.002 + 1e-12
        ages.append(state.age)
    return ages


def test_jitter_is_seeded_and_keeps_readings_in_order_and_their_age_true():
    ages = jittered_ages(1)
    assert (min(ages), max(ages)) == approx((0.0025, 0.0065), abs=3e-4)
    assert ages == jittered_ages(1) != jittered_ages(2)


def test_an_emulators_link_jitters_both_ways_in_order():
    due, now = [], 0.0
    loop = SimpleNamespace(at=lambda moment, _: due.append(moment))
    link = EmulatedLink(loop, lambda: now, 0.004, Jitter(0.01, 0), 0)
    sent = np.arange(1, 400) * 0.002
    for now in sent:
        link.to_device(print, now)
        link.to_host(b"x", print)
    for arrivals in (due[::2], due[1::2]):
        assert arrivals == sorted(arrivals)
        assert (min(arrivals - sent), max(arrivals - sent)) == approx((0.002, 0.007), abs=3e-4)
