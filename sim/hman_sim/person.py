"""The simulated person: what they do with the handle, and when they let go."""

import itertools
import math
import random
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from hman_drivers.errors import UnknownNameError, require_range
from hman_sim import arm, pointer
from hman_sim.arm import Aim, Arm
from hman_sim.intent import Intent
from hman_sim.mechanism import Mechanism
from hman_sim.settings import Behaviour, PersonSettings
from hman_sim.tracing import Decisions, trace


class Person:
    """Decides how to hold the handle. A change takes effect at the next decision."""

    def __init__(self, handle: Mechanism, settings: PersonSettings, seed: int) -> None:
        self._handle, self._settings, self._noise = handle, settings, random.Random(seed)
        self._behaviour = settings.behaviour
        self._curve: Intent | None = None
        self._replay: Intent | None = None
        if settings.replay:
            rows = np.array(settings.replay)
            self._replay = Intent(rows[:, 0], rows[:, 1:], closed=False)
        self._powered = False
        self._pointer: pointer.Pointer | None = None
        self._start_trial()

    def behave(self, behaviour: Behaviour) -> None:
        """Switch behaviour from now on. "absent" lets go."""
        if behaviour not in get_args(Behaviour):
            raise UnknownNameError("behaviour", behaviour, get_args(Behaviour))
        self._behaviour = behaviour
        self._lets_go = math.inf
        self._decisions = self._plan()

    def show(self, points: ArrayLike, closed: bool, powered: bool) -> None:
        """Start a trial on a curve, given as rows of x, y. A closed one repeats its first row."""
        law = self._settings.v_c, self._settings.kappa_c
        self._curve, self._powered = Intent.from_power_law(points, closed, *law), powered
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
        self._pointer = self._pointer or pointer.Pointer(self._handle, x, y)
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
            return pointer.ARM, self._pointer.decide()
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
            return trace(handle, self._settings, intent, curve, self._powered, self._noise)
        held = {"absent": arm.NO_ARM, "resisting": arm.RESISTING_ARM}.get(behaviour, arm.LIMP_ARM)
        return itertools.repeat((held, Aim(handle.x, handle.y)))
