"""Mass, friction and a load, from the force and the motion of a push. It is pure arithmetic."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from hman_control.arrays import Array
from hman_control.control.robot_model import RobotModel
from hman_control.control.sample import Sample

STEP = 0.002
BLUR = 0.03
"""Seconds. Both sides of F = m·a + b·v + c·sign(v) are blurred alike, which leaves it true."""
SLIDING = 0.004
"""The speed in m/s below which an axis may be stuck, and its friction is then unknown."""
BROKEN_AWAY, SHORTEST_SLIDE = 0.3, 0.06
"""The share of a nudge's top speed above which friction is steady, and the seconds needed of it."""
DELAY_ERRORS = np.arange(-0.012, 0.0201, 0.001)


class AxisFit(NamedTuple):
    """The fitted mass and friction of one axis."""

    mass: float
    viscous: float
    coulomb: float
    misfit: float
    """The share of the force that they leave unexplained."""
    imbalance: float = 0.0
    """Motor 0's strength less motor 1's, over their sum. So much of a force leaks across axes."""


class LoadFit(NamedTuple):
    """The fitted pull of the cord, with the handle at its farthest."""

    force: float
    rise: float
    """The share of it that built up over the outer half of the travel. For a weight, none does."""
    misfit: float


class AxisResponse:
    """The force and motion along one axis during a push, on an even grid of time."""

    def __init__(self, samples: list[Sample], axis: int, robot_model: RobotModel) -> None:
        rows = [(s.clock, s.age, (s.x, s.y)[axis], (s.fx, s.fy)[axis]) for s in samples]
        commanded, age, place, force = np.array(rows).T
        sampled = np.maximum.accumulate(commanded - age)
        self.t = np.arange(sampled[0], sampled[-1], STEP)
        self.x = np.interp(self.t, sampled, place - place[0])
        # A reading's age is about the time that a command takes the other way.
        self._acting = commanded + np.median(age) + robot_model.profile.dynamics.motor_lag_s
        self._impulse = np.concatenate([[0.0], np.cumsum(force[:-1] * np.diff(commanded))])
        self.v = np.gradient(_blurred(self.x), STEP)
        self.a = np.gradient(self.v, STEP)
        sharp = np.gradient(gaussian_filter1d(self.x, 0.012 / STEP, mode="nearest"), STEP)
        self.sliding = np.abs(_blurred(np.sign(sharp) * (np.abs(sharp) > SLIDING))) > 0.985

    def force(self, later: float = 0.0) -> Array:
        """Return the force on the grid, if it acts so many seconds later than was assumed."""
        pushed: Array = np.gradient(np.interp(self.t - later, self._acting, self._impulse), STEP)
        return pushed


def rough_axis(motion: AxisResponse, viscous: float) -> AxisFit:
    """Fit mass and Coulomb friction to a nudge, well enough to choose gains.

    Only the quick part is used, where sticking and backlash are over. The mass shows in how the
    acceleration changes as the force ends.
    """
    speed = np.gradient(gaussian_filter1d(motion.x, 0.012 / STEP, mode="nearest"), STEP)
    rows = speed > BROKEN_AWAY * speed.max()
    t, x = motion.t[rows] - motion.t[rows][0], motion.x[rows]
    impulse = np.cumsum(motion.force()) * STEP - viscous * motion.x
    terms = np.column_stack([np.cumsum(impulse)[rows] * STEP, -(t**2) / 2, t, np.ones_like(t)])
    solution = np.linalg.lstsq(terms, x)[0]
    mobility, slowing = map(float, solution[:2])
    if mobility <= 0 or t[-1] < SHORTEST_SLIDE:
        return _from_rest(motion, viscous)
    misfit = float(np.linalg.norm(terms @ solution - x) / np.linalg.norm(x))
    return AxisFit(1 / mobility, viscous, max(slowing / mobility, 0.0), misfit)


def _from_rest(motion: AxisResponse, viscous: float) -> AxisFit:
    """Fit the whole of a nudge that slid too briefly, as if the axis did not stick."""
    force = motion.force() - viscous * motion.v
    frictions = np.linspace(0, 0.99, 199)[:, None] * force.max()
    gained = np.cumsum(force - frictions, axis=1) * STEP
    # Friction stops the handle, but never sends it back.
    momentum = gained - np.minimum(np.minimum.accumulate(gained, axis=1), 0)
    shapes = np.cumsum(momentum, axis=1) * STEP
    mobility = shapes @ motion.x / (shapes**2).sum(axis=1)
    misfits = np.linalg.norm(mobility[:, None] * shapes - motion.x, axis=1)
    best = misfits.argmin()
    misfit = misfits[best] / np.linalg.norm(motion.x)
    return AxisFit(float(1 / mobility[best]), viscous, float(frictions[best, 0]), float(misfit))


def fitted_axis(motion: AxisResponse, across: AxisResponse) -> AxisFit | None:
    """Fit all three to a sway. The delay is fitted too, as an error in it passes for viscosity."""
    rows = motion.sliding
    if rows.sum() * STEP < 1.5:
        return None
    terms = np.column_stack([motion.a, motion.v, np.sign(motion.v), _blurred(across.force())])[rows]
    fits = [_robust_fit(terms, _blurred(motion.force(later))[rows]) for later in DELAY_ERRORS]
    solution, misfit = min(fits, key=lambda fit: fit[1])
    mass, viscous, coulomb, imbalance = map(float, solution)
    return AxisFit(mass, max(viscous, 0.0), max(coulomb, 0.0), misfit, imbalance)


def fitted_load(motion: AxisResponse) -> LoadFit | None:
    """Fit a pull. Friction, the pulley's too, changes sign on the way back, and so drops out."""
    farthest = motion.x.max()
    rows = motion.sliding & (motion.x > farthest / 2)
    outward = motion.v[rows] > 0
    if farthest < 0.008 or min(outward.sum(), (~outward).sum()) * STEP < 0.1:
        return None
    short_by = (_blurred(motion.x) - farthest) / (farthest / 2)
    terms = np.column_stack(
        [np.ones_like(short_by), short_by, motion.a, motion.v, np.sign(motion.v)]
    )
    (force, rise, *_), misfit = _robust_fit(terms[rows], _blurred(motion.force())[rows])
    return LoadFit(float(force), float(rise / force), misfit) if force > 0 else None


def _blurred(values: Array) -> Array:
    blurred: Array = gaussian_filter1d(values.astype(float), BLUR / STEP, mode="nearest")
    return blurred


def _robust_fit(terms: Array, force: Array) -> tuple[Array, float]:
    """Least squares that discounts outliers, such as the readings around a late tick."""
    weights = np.ones_like(force)
    for _ in range(5):
        solution = np.linalg.lstsq(terms * weights[:, None], force * weights)[0]
        errors = np.abs(terms @ solution - force)
        weights = 1 / np.hypot(1, errors / (2 * np.median(errors) + 1e-12))
    return solution.astype(float), float(np.mean(errors) / np.mean(np.abs(force)))
