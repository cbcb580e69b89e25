"""When a trial may start: after its rest, the operator's go-ahead and a whole countdown."""

from typing import Literal, get_args

from hman_control.experiment.plan import Step
from hman_drivers.keys import one_of

VisitState = Literal["working", "resting", "waiting", "countdown", "running", "halted", "done"]
Advance = Literal["trial", "block", "auto"]
"""The operator starts every trial, or every block, or has chosen that countdowns alone do."""

LONGEST_LAPSE = 2.0
"""Seconds without a `look`, after which nobody can be assumed to be ready."""


class Gate:
    """Keeps no clock of its own: the time is passed in."""

    def __init__(self, advance: Advance, countdown: float, simulated: bool) -> None:
        self._advance = one_of("way to advance", advance, get_args(Advance))
        self._countdown, self._unattended = countdown, simulated and self._advance == "auto"
        self.held = False
        self._opened = False
        self._previous: Step | None = None
        self._rest_until = -float("inf")
        self._start_at: float | None = None
        self._seen: float | None = None

    def hold(self) -> None:
        """Need a new go-ahead. It is one assignment, as other threads and signals call it."""
        self.held = True

    def open(self) -> None:
        """Take the operator's go-ahead for the next trial."""
        self.held, self._opened, self._start_at, self._seen = False, True, None, None

    def look(self, now: float) -> None:
        """Note that the program is attending. One that was suspended must not start a trial."""
        if self._seen is not None and now - self._seen > LONGEST_LAPSE and not self._unattended:
            self.hold()
        self._seen = now

    def rest(self, seconds: float, now: float) -> None:
        """Let nothing start for so long. A go-ahead from before the rest no longer counts."""
        self._rest_until, self._opened, self._start_at = now + seconds, False, None

    def passed(self, step: Step, now: float) -> None:
        """Note that a trial has ended, and begin its rest."""
        self._previous = step
        self.rest(step.condition.rest_s if step.condition else 0.0, now)

    def seconds_left(self, now: float) -> float:
        """Return what is left of the rest or the countdown."""
        return max((self._rest_until if self._start_at is None else self._start_at) - now, 0.0)

    def state(self, step: Step, now: float) -> VisitState:
        """Return what holds up a trial, or "running" when it is to start."""
        if now < self._rest_until:
            return "resting"
        if self.held or (not self._opened and self._needs_operator(step)):
            self._start_at = None
            return "waiting"
        if self._start_at is None:
            self._start_at = now + self._countdown
        if now < self._start_at:
            return "countdown"
        self._opened, self._start_at, self._seen = False, None, None
        return "running"

    def _needs_operator(self, step: Step) -> bool:
        previous = self._previous
        if self._unattended:
            return False
        # Only the operator can see that the person has let go, or has taken hold again.
        if any(each and each.condition and each.condition.hands_off for each in (step, previous)):
            return True
        new_block = previous is None or previous.block is not step.block
        return self._advance == "trial" or (self._advance == "block" and new_block)
