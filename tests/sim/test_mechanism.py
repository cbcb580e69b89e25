"""The plant against closed-form cases."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hman_drivers.differential import cable_forces
from hman_drivers.errors import InputError
from hman_drivers.profile import Dynamics
from hman_sim import arm
from hman_sim.settings import PersonSettings, Plant
from hman_sim.world import World

approx = pytest.approx
IDEAL = {"viscous_n_s_per_m": (0, 0), "coulomb_n": (0, 0), "motor_lag_s": 0, "mass_kg": (1, 2)}


def world_with(force=(0, 0), behaviour="absent", **plant):
    world = World(Plant(preset="ideal", **IDEAL | plant), PersonSettings(behaviour=behaviour))
    world.drive(*cable_forces(*force, math.inf))
    return world


def test_each_axis_accelerates_by_its_own_mass():
    world = world_with((2, -2))
    world.advance(0.2)
    assert (world.x, world.y, world.vx, world.vy) == approx((0.04, -0.02, 0.4, -0.2))


def test_viscous_friction_gives_an_exponential_approach():
    world = world_with((1, 1), viscous_n_s_per_m=(10, 5))
    world.advance(0.3)
    assert world.vx == approx(0.1 * (1 - math.exp(-3)), rel=1e-4)
    assert world.y == approx(0.2 * (0.3 - 0.4 * (1 - math.exp(-0.75))), rel=1e-4)


def test_an_axis_sticks_below_its_friction_and_slides_above():
    world = world_with((0.99, 1.5), coulomb_n=(1, 1))
    world.advance(0.4)
    assert world.x == 0
    assert world.y == approx(0.5 * 0.25 * 0.4**2)


def test_a_coasting_handle_stops_where_friction_has_taken_its_energy_and_stays():
    world = world_with(coulomb_n=(1, 1))
    world.vx = 0.3
    world.advance(1)
    stopped = world.x
    world.advance(5)
    assert (world.x, world.vx) == (stopped, 0)
    assert stopped == approx(0.3**2 / 2, rel=1e-3)


def test_the_motors_lag_by_first_order():
    world = world_with((4, 0), motor_lag_s=0.01)
    world.advance(0.02)
    assert world.motor_fx == approx(4 * (1 - math.exp(-2)))
    assert world.vx == approx(4 * (0.02 - 0.01 * (1 - math.exp(-2))))


@pytest.mark.parametrize(
    ("cables", "force"), [((-99, -99), (20, 0)), ((99, -99), (0, 20)), ((0, -99), (10, 10))]
)
def test_the_reachable_forces_form_a_diamond(cables, force):
    world = world_with(newtons_at_full_drive=10)
    world.drive(*cables)
    world.advance(0.001)
    assert (world.motor_fx, world.motor_fy) == approx(force)


def test_encoders_step_along_the_cables():
    assert world_with(start_m=(0.04, 0.03)).counts() == (-1000, -7000)
    coarse = world_with(start_m=(0.0012, 0.0004), metres_per_count=1e-3)
    assert coarse.encoded_position() == approx((0.0015, 0.0005))


@given(st.lists(st.tuples(st.floats(-40, 40), st.floats(-40, 40)), min_size=1, max_size=6))
def test_nothing_passes_the_end_stops(forces):
    world = world_with(behaviour="limp")
    for force in forces:
        world.push(*force, 0.3)
        world.advance(world.time + 0.3)
        assert abs(world.x) <= 0.17
        assert abs(world.y) <= 0.165


def test_a_device_law_rings_at_the_springs_frequency():
    world = world_with(start_m=(0.01, 0))
    world.set_law(lambda: cable_forces(-400 * world.x, 0, 99), 1e-4)
    world.advance(math.pi / 20)
    assert world.x == approx(-0.01, rel=0.005)


def test_an_order_waits_for_its_time_and_the_past_is_remembered():
    world = world_with()
    world.drive_at(0.0333, *cable_forces(2, 0, 99))
    world.advance(0.1333)
    assert world.x == approx(0.01)
    assert world.position_at(0.1222)[0] == approx(0.0889**2)


def test_an_arm_adds_its_mass_matrix():
    world = world_with((3, 0))
    world.person.decide = lambda: (arm.NO_ARM._replace(mass=arm.MASS), arm.Aim(0, 0))
    world.advance(0.1)
    expected = np.linalg.solve([[2.47, -0.79], [-0.79, 3.47]], [3, 0])
    assert (world.ax, world.ay) == approx(tuple(expected))
    assert world.person_force == approx((expected[0] - 3, 2 * expected[1]))


def test_a_shove_is_irresistible_and_ends():
    world = world_with((-30, 0), "resisting")
    world.shove(1, 0, 0.05)
    world.advance(0.05)
    assert (world.x, world.vx) == approx((0.05, 1), abs=0.002)
    world.advance(0.3)
    assert world.x < 0


def test_the_plant_is_what_the_controller_believes_unless_it_says_otherwise():
    world = World(Plant(preset="ideal", mass_kg=(3, 4)), dynamics=Dynamics(coulomb_n=(1, 2)))
    assert world.mechanics == Dynamics(mass_kg=(3, 4), coulomb_n=(1, 2))


def test_nonsense_is_refused():
    world = World()
    for call in (world.push, world.shove):
        with pytest.raises(InputError):
            call(math.nan, 0, 1)
    with pytest.raises(InputError):
        world.person.point_at(math.inf, 0)
