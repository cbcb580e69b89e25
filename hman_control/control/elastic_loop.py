"""The gains at which a delayed, sampled loop stays stable on a robot with an elastic cable.

The encoders and the motors are on one side of the cable, and the handle is on the other. A damper
that acts over a quarter of the resonance's period late feeds it, and only the cable's own damping
takes that out. At 20 Hz and 14 ms, that leaves about a tenth of a rigid robot's damping, unless
the damper averages the velocity over about one period of the resonance.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from hman_control.arrays import Array
from hman_drivers import velocity
from hman_drivers.profile import Dynamics

Response = NDArray[np.complex128]

GAIN_MARGIN = 1.4
"""A wall adds up to 30% to a mode's gains, and the rest is for errors of measurement."""
DELAY_ERRORS = -0.002, 0.002
"""Seconds by which the true delay may differ from the one measured."""
TAUT = 1.2
"""The factor by which a resonance may rise once a large swing takes up the backlash."""
HANDS = (0.0, 0.0, 0.0), (1.0, 8.0, 100.0), (4.0, 30.0, 1000.0)
"""The mass, damping and stiffness on the handle: none, a light touch and a firm arm."""
_FREQUENCIES, _RAYS = 500, 9


class ElasticAxis(NamedTuple):
    """One axis as two masses, by what can be measured of it with a free handle."""

    mass: float
    viscous: float
    frequency: float
    """Of the resonance, in hertz."""
    damping_ratio: float
    motor_share: float

    def compliance(self, s: Response, hand: tuple[float, float, float]) -> Response:
        """Return the motors' travel for each newton that they give, at complex frequencies."""
        share, spin = self.motor_share, math.tau * self.frequency
        # Viscous friction is shared as the mass is, and is a part of the measured damping.
        decay = max(2 * self.damping_ratio * spin - self.viscous / self.mass, 0.002 * spin)
        cable = share * (1 - share) * self.mass * (spin**2 + decay * s)
        whole = (self.mass * s + self.viscous) * s
        handle = (1 - share) * whole + (hand[0] * s + hand[1]) * s + hand[2]
        response: Response = 1 / (share * whole + cable * handle / (cable + handle))
        return response


def elastic_axes(dynamics: Dynamics, mass: tuple[float, float]) -> tuple[ElasticAxis, ...]:
    """Return the axes for which a profile gives a resonance."""
    hertz, ratio = dynamics.resonance_hz, dynamics.resonance_damping_ratio
    if hertz is UNSET or ratio is UNSET or (share := dynamics.motor_mass_share) is UNSET:
        return ()
    axes = map(ElasticAxis, mass, dynamics.viscous_n_s_per_m, hertz, ratio, share)
    return tuple(axis for axis in axes if axis.frequency > 0)


@lru_cache(maxsize=32)
def safe_gains(
    axes: tuple[ElasticAxis, ...],
    delay: float,
    period: float,
    motor_lag: float,
    most: tuple[float, float],
    averaged: int = 1,
) -> tuple[float, float]:
    """Return caps on stiffness and damping, within `most`, that keep `GAIN_MARGIN` with any hand.

    `delay` is the whole of it, as in `RobotModel.delay`. The damper averages the velocity of
    `averaged` ticks. The answer is kept, since a mode asks again as it begins, within a tick.
    """
    axes += tuple(
        axis._replace(frequency=TAUT * axis.frequency, damping_ratio=axis.damping_ratio / TAUT)
        for axis in axes
    )
    nyquist = math.pi / period
    spins = _spins(axes, nyquist)
    transport = max(delay - period / 2 - motor_lag - velocity.LAG, 0.0)
    plants = _sampled_plants(axes, spins, period, transport, motor_lag)
    derivative = velocity_response(spins, period)
    derivative *= np.exp(-1j * period * np.outer(np.arange(averaged), spins)).mean(axis=0)
    delay = max(delay, 0.004)
    # Each ray is a ratio of stiffness to damping. A cap on damping must suit every softer spring.
    ratios = np.linspace(0, 1 / delay, _RAYS)
    limits = np.array([_gain_limit(plants * (ratio + derivative)) for ratio in ratios])
    dampings = np.minimum(np.minimum.accumulate(limits) / GAIN_MARGIN, most[1])
    # `held_stable` lets the damping fall to 2 × delay × stiffness, which is the middle ray.
    stiffnesses = np.minimum(ratios * dampings, most[0])
    for ray in range(_RAYS // 2):
        steeper = slice(ray + 1, _RAYS // 2 + 1)
        stiffnesses[ray] = min(stiffnesses[ray], *(ratios * limits)[steeper] / GAIN_MARGIN)
    viscous = min(axis.viscous for axis in axes)
    stiffnesses = np.minimum(stiffnesses, (dampings + viscous) / (2 * delay))
    best = np.argmax(stiffnesses * dampings)
    return float(stiffnesses[best]), float(dampings[best])


def velocity_response(spins: Array, period: float) -> Response:
    """Return what `VelocityEstimator` makes of a sampled sine. An ideal one gives 1j × `spins`."""
    kept = math.exp(-period / velocity.MEMORY)
    to_velocity, to_acceleration = 1.5 * (1 - kept) ** 2 * (1 + kept), (1 - kept) ** 3
    back = np.exp(-1j * spins * period)
    slope = to_velocity * (1 - back) + to_acceleration * back
    response: Response = (1 - back) * slope / (1 - kept * back) ** 3 / period
    return response


def _spins(axes: tuple[ElasticAxis, ...], nyquist: float) -> Array:
    """Return rad/s up to the Nyquist frequency, closest where a hand can put a resonance."""
    parts = [np.geomspace(1.0, nyquist, _FREQUENCIES // 2)]
    for axis in axes:
        held = math.sqrt(1 - axis.motor_share)
        band = math.tau * axis.frequency * np.linspace(0.9 * held, 1.1, _FREQUENCIES // 4)
        parts.append(np.abs((band + nyquist) % (2 * nyquist) - nyquist))
    spins = np.sort(np.concatenate(parts))
    return spins[spins >= 1.0]


def _sampled_plants(
    axes: tuple[ElasticAxis, ...], spins: Array, period: float, transport: float, motor_lag: float
) -> Response:
    """Return a row for each case: the sampled position for a held force, with its aliases."""
    folds = math.ceil(max(axis.frequency for axis in axes) * period) + 1
    s = 1j * (spins + math.tau / period * np.arange(-folds, folds + 1)[:, None])
    held = (1 - np.exp(-s * period)) / (s * period * (1 + s * motor_lag))
    drives = [held * np.exp(-s * max(transport + error, 0.0)) for error in (0.0, *DELAY_ERRORS)]
    compliances = [axis.compliance(s, hand) for axis in axes for hand in HANDS]
    return np.array([(drive * each).sum(axis=0) for each in compliances for drive in drives])


def _gain_limit(loops: Response) -> float:
    """Return the least gain at which any of these open loops passes through -1."""
    real, imaginary = loops.real, loops.imag
    rows, before = np.nonzero(imaginary[:, :-1] * imaginary[:, 1:] < 0)
    part = imaginary[rows, before] / (imaginary[rows, before] - imaginary[rows, before + 1])
    crossings = (1 - part) * real[rows, before] + part * real[rows, before + 1]
    # A sampled loop is real at the Nyquist frequency, so that is a crossing too.
    return 1 / max(-float(np.concatenate([crossings, real[:, -1]]).min()), 1e-9)
