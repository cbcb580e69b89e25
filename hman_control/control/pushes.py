"""The brief pushes that commissioning makes. Each yields a force for every tick, until it is done.

Forces are in the profile's newtons, which are nominal while the force scale is being measured.
"""

import cmath
import math
import random
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

from hman_control.control.ramp import smoothstep
from hman_control.control.robot_model import FRICTION_SPEED, Gains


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
SHAKE_TIME, SHAKE_RADIUS, SHAKE_TURNS, SHAKE_SWELL = 9.0, 0.032, 0.55, 1.0
"""Seconds, metres, turns a second, and the seconds in which the circle swells or shrinks."""
SHAKE_GAINS, SHAKE_SMOOTHING = Gains(40.0, 7.0), 0.025
"""For each kilogram, and the seconds of two low-passes that keep them from feeding a resonance."""
NOISE_MEMORY = 0.012
"""Seconds. The noise falls off above 13 Hz, which keeps it within the limit on slew."""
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


class Load(NamedTuple):
    """A rough mass and Coulomb friction of one axis, with which weak gains can follow a motion."""

    mass: float = 0.0
    coulomb: float = 0.0

    def force_for(self, velocity: float, acceleration: float) -> float:
        """Return the force that this motion takes."""
        return self.mass * acceleration + self.coulomb * math.tanh(velocity / FRICTION_SPEED)


def _circling(radius: float, growth: float, spin: float, t: float) -> tuple[complex, ...]:
    """Return the place, velocity and rough acceleration on a circle that grows slowly."""
    turn = cmath.rect(1.0, spin * t)
    return (
        radius * turn,
        complex(growth, spin * radius) * turn,
        complex(-spin * spin * radius, 2 * spin * growth) * turn,
    )


@dataclass(frozen=True)
class Shake:
    """Add a faint random force while the handle is led round a circle. It needs sound wiring.

    Friction is constant while an axis slides, so it does not pass for the damping of a resonance.
    """

    loads: tuple[Load, Load]
    noise: float
    """The RMS force along each axis."""
    most: float

    def forces(self) -> Forces:
        now = yield 0.0, 0.0
        (along_x, along_y), (stiffness, damping) = self.loads, SHAKE_GAINS
        draw, last = random.Random(0).uniform, 0.0
        smoothed = pull = noise = 0j
        while now.t < SHAKE_TIME and math.hypot(now.x, now.y) < 1.8 * SHAKE_RADIUS:
            dt, last = now.t - last, now.t
            part = min(now.t / SHAKE_SWELL, (SHAKE_TIME - now.t) / SHAKE_SWELL, 1.0)
            size = smoothstep(part)
            growth = math.copysign(6 * part * (1 - part) / SHAKE_SWELL, SHAKE_TIME / 2 - now.t)
            place, velocity, acceleration = _circling(
                SHAKE_RADIUS * size, SHAKE_RADIUS * growth, math.tau * SHAKE_TURNS, now.t
            )
            wanted = stiffness * (place - complex(now.x, now.y))
            wanted += damping * (velocity - complex(now.vx, now.vy))
            weight = dt / (dt + SHAKE_SMOOTHING)
            smoothed += weight * (wanted - smoothed)
            pull += weight * (smoothed - pull)
            kept = math.exp(-dt / NOISE_MEMORY)
            noise = kept * noise + math.sqrt(3 * (1 - kept**2)) * complex(draw(-1, 1), draw(-1, 1))
            acceleration += pull
            now = yield (
                along_x.force_for(velocity.real, acceleration.real)
                + size * self.noise * noise.real,
                along_y.force_for(velocity.imag, acceleration.imag)
                + size * self.noise * noise.imag,
            )


@dataclass(frozen=True)
class Sway:
    """Lead the handle round circles that swell and shrink. It needs sound wiring."""

    gains: tuple[Gains, Gains]
    most: float
    loads: tuple[Load, Load] = Load(), Load()

    def forces(self) -> Forces:
        now = yield 0.0, 0.0
        (kx, bx), (ky, by) = self.gains
        for seconds, largest, frequency in SWAYS:
            began, spin = now.t, math.tau * frequency
            while (t := now.t - began) < seconds:
                swell = math.pi * t / seconds
                radius = largest * math.sin(swell) ** 2
                growth = largest * math.sin(2 * swell) * math.pi / seconds
                place, velocity, acceleration = _circling(radius, growth, spin, t)
                fx = kx * (place.real - now.x) + bx * (velocity.real - now.vx)
                fy = ky * (place.imag - now.y) + by * (velocity.imag - now.vy)
                fx += self.loads[0].force_for(velocity.real, acceleration.real)
                fy += self.loads[1].force_for(velocity.imag, acceleration.imag)
                if math.hypot(fx, fy) > self.most:
                    return
                now = yield fx, fy


@dataclass(frozen=True)
class Pull:
    """Draw the handle slowly toward +x against a load, dwell, and ease back. It needs sound wiring.

    It turns back early once its spring pulls with `strain`, which leaves the damper room in `most`.
    """

    gains: Gains
    most: float
    strain: float

    def forces(self) -> Forces:
        now = yield 0.0, 0.0
        stiffness, damping = self.gains
        target, turned, last = 0.0, math.inf, now.t
        while target >= 0:
            if now.t < turned:
                speed = PULL_SPEED * smoothstep(now.t / 0.3)
                strained = stiffness * (target - now.x) > self.strain
                if strained or now.x > PULL_TRAVEL or now.t > PULL_OUT:
                    turned = now.t
            else:
                since = now.t - turned
                slowing, returning = smoothstep(since / 0.2), smoothstep((since - PULL_DWELL) / 0.2)
                speed = PULL_SPEED * (1 - slowing - returning)
            target, last = target + speed * (now.t - last), now.t
            fx = stiffness * (target - now.x) + damping * (speed - now.vx)
            now = yield fx, -stiffness * now.y / 2 - damping * now.vy / 2


Push = Nudge | Shake | Sway | Pull
