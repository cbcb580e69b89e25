"""Easing the pace for a moment, to find out whether a steady drag is meant."""

import math

DEPTH, DURATION = 0.25, 1.2
"""The share by which the pace dips, and the seconds that the dip takes. It costs 0.15 s."""
ANSWER = 0.8
"""Seconds after a dip in which a change of force still counts as the answer to it."""
FIRST_WAIT, LONGEST_WAIT = 0.5, 8.0
"""Seconds of drag before a dip. The wait doubles after each that is not answered."""


class Easing:
    """A brief dip in pace, made now and then while the robot drags an arm that seems passive.

    At a steady pace, a person who wants to go slower feels just like a damper. In the dip a
    damper's force falls only in proportion, while theirs falls with the lag that they make up.
    """

    def __init__(self) -> None:
        self.rate = 1.0
        """The factor on the pace, which is never above one."""
        self._wait = FIRST_WAIT
        self._t = -FIRST_WAIT

    def answered(self, dragging: bool, active: bool, dt: float) -> bool:
        """Advance by `dt`, and return whether the person is active in answer to a dip."""
        asking = self._t > 0
        if asking or (dragging and not active):
            self._t += dt
        self.rate = 1 - DEPTH * math.sin(math.pi * min(max(self._t / DURATION, 0.0), 1.0)) ** 2
        if active:
            self._wait = FIRST_WAIT / 2
        if self._t > DURATION + ANSWER:
            self._wait = min(2 * self._wait, LONGEST_WAIT)
            self._t = -self._wait
        return asking and active
