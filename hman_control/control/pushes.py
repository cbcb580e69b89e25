"""The brief pushes that commissioning makes. Each yields a force for every tick, until it is done.

Forces are in the profile's newtons, which are nominal while the force scale is being measured.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

from hman_control.control.ramp import smoothstep
from hman_control.control.robot_model import Gains


class Moment(NamedTuple):
    """Seconds since the push began, and the handle's travel since then and its velocity."""

    t: float
    x: float
    y: float
    vx: float
    vy: float


Forces = Generator[tuple[float, float], Moment]
"""It is started with `next`, and then sent each moment."""

NUDGE_TRAVEL, NUDGE_SPEED, NUDGE_GROWTH = 0.003, 0.04, 1.5
SWAYS = ((4.5, 0.042, 0.7), (2.0, 0.013, -1.6))
"""Seconds, largest radius and turns a second. Slow shows friction and quick shows mass.

Only by turning both ways can unequal motors be told from either.
"""
PULL_TRAVEL, PULL_SPEED, PULL_DWELL, PULL_OUT = 0.04, 0.03, 0.8, 5.0


@dataclass(frozen=True)
class Nudge:
    """Grow a force along one axis until the handle just moves, whichever way. It is open-loop."""

    axis: int
    most: float
    hold: float = 0.0
    """Seconds for which the force then stays as it is."""
    sign: int = 1

    def forces(self) -> Forces:
        now = yield 0.0, 0.0
        force = 0.0, 0.0
        while (
            now.t < NUDGE_GROWTH
            and math.hypot(now.x, now.y) < NUDGE_TRAVEL
            and math.hypot(now.vx, now.vy) < NUDGE_SPEED
        ):
            size = self.sign * self.most * now.t / NUDGE_GROWTH
            force = (0.0, size) if self.axis else (size, 0.0)
            now = yield force
        until = now.t + self.hold
        while now.t < until:
            now = yield force


@dataclass(frozen=True)
class Sway:
    """Lead the handle round circles that swell and shrink. It needs sound wiring."""

    gains: tuple[Gains, Gains]
    most: float

    def forces(self) -> Forces:
        now = yield 0.0, 0.0
        (kx, bx), (ky, by) = self.gains
        for seconds, largest, frequency in SWAYS:
            began, spin = now.t, math.tau * frequency
            while (t := now.t - began) < seconds:
                swell = math.pi * t / seconds
                radius = largest * math.sin(swell) ** 2
                growth = largest * math.sin(2 * swell) * math.pi / seconds
                turn = complex(math.cos(spin * t), math.sin(spin * t))
                place, velocity = radius * turn, complex(growth, spin * radius) * turn
                fx = kx * (place.real - now.x) + bx * (velocity.real - now.vx)
                fy = ky * (place.imag - now.y) + by * (velocity.imag - now.vy)
                if math.hypot(fx, fy) > self.most:
                    return
                now = yield fx, fy


@dataclass(frozen=True)
class Pull:
    """Draw the handle slowly toward +x against a load, dwell, and ease back. It needs sound wiring.

    It turns back early rather than pull with more than `most`.
    """

    gains: Gains
    most: float

    def forces(self) -> Forces:
        now = yield 0.0, 0.0
        stiffness, damping = self.gains
        target, turned, last = 0.0, math.inf, now.t
        while target >= 0:
            if now.t < turned:
                speed = PULL_SPEED * smoothstep(now.t / 0.3)
                strained = stiffness * (target - now.x) > 0.8 * self.most
                if strained or now.x > PULL_TRAVEL or now.t > PULL_OUT:
                    turned = now.t
            else:
                since = now.t - turned
                slowing, returning = smoothstep(since / 0.2), smoothstep((since - PULL_DWELL) / 0.2)
                speed = PULL_SPEED * (1 - slowing - returning)
            target, last = target + speed * (now.t - last), now.t
            fx = stiffness * (target - now.x) + damping * (speed - now.vx)
            now = yield fx, -stiffness * now.y / 2 - damping * now.vy / 2


Push = Nudge | Sway | Pull
