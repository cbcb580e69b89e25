"""The simulated person: how they hold the handle, point with it, and let go."""

import itertools
import math
import random
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from hman_drivers.errors import UnknownNameError, require_range
from hman_sim import arm
from hman_sim.arm import NOTHING, Aim, Arm
from hman_sim.intent import Intent
from hman_sim.mechanism import Mechanism
from hman_sim.settings import Behaviour, PersonSettings
from hman_sim.tracing import DECISION_PERIOD, Decisions, trace

POINTING_ARM = Arm(NOTHING, (90.0, 0.0, 90.0), (2000.0, 0.0, 2000.0))
_EAGERNESS = 40.0
"""The natural frequency, in rad/s, with which the aim chases the pointer."""
_FASTEST, _HARDEST = 0.9, 10.0
"""In m/s and m/s²: a jump of the pointer must not trip the limit on handle speed."""
_STRETCH = 0.015
"""The farthest that the aim gets from the handle, which bounds the spring at 30 N."""


class Pointer:
    """A hand that takes the handle to `target`, promptly and without overshoot."""

    def __init__(self, handle: Mechanism, x: float, y: float) -> None:
        self.target = x, y
        self._handle = handle
        self._aim = Aim(handle.x, handle.y, handle.vx, handle.vy)
        self._nudge_x = self._nudge_y = 0.0

    def decide(self) -> Aim:
        """Return the aim for the next `DECISION_PERIOD` seconds."""
        handle, (to_x, to_y) = self._handle, self.target
        x, y, vx, vy, _, _ = self._aim
        dx, dy = _within(
            x + vx * DECISION_PERIOD - handle.x, y + vy * DECISION_PERIOD - handle.y, _STRETCH
        )
        x, y = handle.x + dx, handle.y + dy
        wish_x, wish_y = _within(_EAGERNESS / 2 * (to_x - x), _EAGERNESS / 2 * (to_y - y), _FASTEST)
        ax, ay = _within(2 * _EAGERNESS * (wish_x - vx), 2 * _EAGERNESS * (wish_y - vy), _HARDEST)
        # Friction would leave the handle short of the place, so the hand leans until it is there.
        (mx, my), (cx, cy) = handle.mechanics.mass_kg, handle.mechanics.coulomb_n
        self._nudge_x = min(max(self._nudge_x + 300 * dx, -cx), cx)
        self._nudge_y = min(max(self._nudge_y + 300 * dy, -cy), cy)
        fx, fy = mx * ax + self._nudge_x, my * ay + self._nudge_y
        self._aim = Aim(x, y, vx + ax * DECISION_PERIOD, vy + ay * DECISION_PERIOD, fx, fy)
        return self._aim


def _within(x: float, y: float, limit: float) -> tuple[float, float]:
    size = math.hypot(x, y)
    return (x * limit / size, y * limit / size) if size > limit else (x, y)


class Person:
    """The simulated person who holds the handle. A change takes effect at the next decision."""

    def __init__(self, handle: Mechanism, settings: PersonSettings, seed: int) -> None:
        self._handle, self._settings, self._noise = handle, settings, random.Random(seed)
        self._behaviour = settings.behaviour
        self._curve: Intent | None = None
        self._replay: Intent | None = None
        if settings.replay:
            rows = np.array(settings.replay)
            self._replay = Intent(rows[:, 0], rows[:, 1:], closed=False)
        self._powered, self._guided = False, True
        self._pointer: Pointer | None = None
        self._start_trial()

    def behave(self, behaviour: Behaviour) -> None:
        """Switch behaviour from now on. "absent" lets go."""
        if behaviour not in get_args(Behaviour):
            raise UnknownNameError("behaviour", behaviour, get_args(Behaviour))
        self._behaviour = behaviour
        self._lets_go = math.inf
        self._decisions = self._plan()

    def cue(self, hands_off: bool) -> None:
        """Let go, or else behave as the settings say, with "auto" tracing even when powered."""
        chosen = self._settings.behaviour
        self.behave("absent" if hands_off else "tracing" if chosen == "auto" else chosen)

    def show(self, points: ArrayLike, closed: bool, powered: bool, guided: bool = True) -> None:
        """Start a trial on a curve, given as rows of x, y. A closed one repeats its first row."""
        law = self._settings.v_c, self._settings.kappa_c
        self._curve, self._powered = Intent.from_power_law(points, closed, *law), powered
        self._guided = guided
        self._start_trial()

    def hide(self) -> None:
        """End the trial."""
        self._curve = None
        self._decisions = self._plan()

    def feel_motors(self) -> None:
        """Learn that the trial shown is a powered one after all."""
        if not self._powered:
            self._powered = True
            self._decisions = self._plan()

    def point_at(self, x: float, y: float) -> None:
        """Take the handle to a place and hold it there, whatever the behaviour, until `let_go`."""
        require_range("x", x, -10, 10, "m")
        require_range("y", y, -10, 10, "m")
        self._pointer = self._pointer or Pointer(self._handle, x, y)
        self._pointer.target = x, y

    def let_go(self) -> None:
        """Undo `point_at`. With the behaviour "auto", whoever pointed is the person from now on."""
        if self._pointer:
            self._pointer = None
            self._behaviour = "absent" if self._behaviour == "auto" else self._behaviour
            self._decisions = self._plan()

    def decide(self) -> tuple[Arm, Aim]:
        """Return the arm and its aim until the next decision."""
        if self._pointer:
            return POINTING_ARM, self._pointer.decide()
        if self._handle.time >= self._lets_go:
            return arm.NO_ARM, Aim(0.0, 0.0)
        return next(self._decisions)

    def _start_trial(self) -> None:
        after = self._settings.let_go_at_s
        self._lets_go = math.inf if after is None else self._handle.time + after
        self._decisions = self._plan()

    def _plan(self) -> Decisions:
        behaviour, curve, handle = self._behaviour, self._curve, self._handle
        if behaviour == "auto":
            behaviour = "tracing" if curve and not self._powered else "absent"
        if behaviour == "tracing" and curve:
            intent = self._replay or curve
            return trace(
                handle, self._settings, intent, curve, self._powered and self._guided, self._noise
            )
        held = {"absent": arm.NO_ARM, "resisting": arm.RESISTING_ARM}.get(behaviour, arm.LIMP_ARM)
        return itertools.repeat((held, Aim(handle.x, handle.y)))
