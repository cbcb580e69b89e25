"""A brisk reach away from the task, and back to it."""

import math
import random
from collections.abc import Iterator

from hman_sim import arm
from hman_sim.arm import DECISION_PERIOD, Aim, Decisions
from hman_sim.mechanism import Mechanism
from hman_sim.traits import Traits

_BRAKING, _DWELL = 0.2, 0.3
"""Seconds in which the person first comes to rest, and for which they stay out there."""
_CLEARANCE = 0.03
"""Metres that a reach keeps from the end stops. It is cut short if no direction has the room."""


def minimum_jerk(
    start: tuple[float, float], end: tuple[float, float], seconds: float
) -> Iterator[tuple[float, float, float, float, float, float]]:
    """Yield x, y, vx, vy, ax, ay at each decision of a straight movement from rest to rest."""
    x, y = start
    dx, dy = end[0] - x, end[1] - y
    steps = round(seconds / DECISION_PERIOD)
    for step in range(steps):
        u, middle = step / steps, (step + 0.5) / steps
        done = u**3 * (10 - 15 * u + 6 * u * u)
        rate = 30 * (u * (1 - u)) ** 2 / (steps * DECISION_PERIOD)
        push = 60 * middle * (1 - middle) * (1 - 2 * middle) / (steps * DECISION_PERIOD) ** 2
        yield x + done * dx, y + done * dy, rate * dx, rate * dy, push * dx, push * dy


def brisk_reach(handle: Mechanism, traits: Traits, chance: random.Random) -> Decisions:
    """Stop, reach out with a firm arm, stay a moment, and come back at half the speed."""
    left = x, y = handle.x, handle.y
    vx, vy = handle.vx, handle.vy
    ax, ay = -vx / _BRAKING, -vy / _BRAKING
    for _ in range(round(_BRAKING / DECISION_PERIOD)):
        yield arm.RESISTING_ARM, _driving(handle, x, y, vx, vy, ax, ay)
        vx, vy = vx + ax * DECISION_PERIOD, vy + ay * DECISION_PERIOD
        x, y = x + vx * DECISION_PERIOD, y + vy * DECISION_PERIOD
    target, lasts = _target(handle, x, y, traits.brisk_reach_m, chance), traits.brisk_reach_s
    for leg in ((x, y), target, lasts), (target, target, _DWELL), (target, left, 2 * lasts):
        for motion in minimum_jerk(*leg):
            yield arm.RESISTING_ARM, _driving(handle, *motion)


def _target(
    handle: Mechanism, x: float, y: float, distance: float, chance: random.Random
) -> tuple[float, float]:
    room_x, room_y = max(handle.stop_x - _CLEARANCE, 0.0), max(handle.stop_y - _CLEARANCE, 0.0)
    angles = [chance.uniform(0, math.tau) for _ in range(32)]
    places = [(x + distance * math.cos(a), y + distance * math.sin(a)) for a in angles]
    x, y = min(places, key=lambda place: max(abs(place[0]) - room_x, abs(place[1]) - room_y, 0))
    return min(max(x, -room_x), room_x), min(max(y, -room_y), room_y)


def _driving(
    handle: Mechanism, x: float, y: float, vx: float, vy: float, ax: float, ay: float
) -> Aim:
    """Return the aim with the force that moves the arm and an unpowered robot so."""
    load = handle.mechanics
    (mx, my), (bx, by), (cx, cy) = load.mass_kg, load.viscous_n_s_per_m, load.coulomb_n
    fx, fy = arm.times(arm.MASS, ax, ay)
    fx += mx * ax + bx * vx + cx * math.tanh(200 * vx)
    fy += my * ay + by * vy + cy * math.tanh(200 * vy)
    # An aim's velocity is held for the whole period, so it is the one half way through.
    return Aim(x, y, vx + ax * DECISION_PERIOD / 2, vy + ay * DECISION_PERIOD / 2, fx, fy)
