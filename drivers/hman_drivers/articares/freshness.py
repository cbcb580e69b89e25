"""Telling frozen data from a handle at rest, with a library that stamps nothing.

Data that changes is fresh. Data that does not change is stale if it says that the handle is moving,
or if the motors are pushing and a small step in their force changes nothing either. Anything else
is taken for rest, which is all that it can be told from.
"""

PROBE_FORCE = 0.1
"""The step in newtons: too small to feel, but a change in the force that the robot reports."""

QUIET_BEFORE_PROBE = 0.008


class Freshness:
    """The latest time at which the library's data is known to have been true."""

    def __init__(self, now: float, pushing_force: float) -> None:
        self.eased = False
        """Whether commands are to be weakened by `PROBE_FORCE`. Each probe flips it."""
        self._pushing_force = pushing_force
        self._changed = self._polled = now
        self._moving = False
        self._probed: float | None = None

    def observe(self, polled: float, changed: bool, moving: bool) -> None:
        """Take in one look at the data. `moving` counts only along with a change."""
        self._polled = polled
        if changed:
            self._changed, self._moving, self._probed = polled, moving, None

    def push(self, now: float, force: float) -> None:
        """Take in the size of the force about to be sent, and start a probe if one is due."""
        if self._probed is not None:
            return
        if force < self._pushing_force:
            self.eased = False
        elif not self._moving and self._polled - self._changed > QUIET_BEFORE_PROBE:
            self.eased, self._probed = not self.eased, now

    @property
    def time(self) -> float:
        """When the data was last vouched for."""
        if self._moving:
            return self._changed
        return self._polled if self._probed is None else min(self._polled, self._probed)
