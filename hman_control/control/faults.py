"""The conditions that cut the motors and latch."""

from hman_drivers.errors import RobotError

WATCHDOG = 0.033
"""Seconds of silence, from either process or the encoders, after which the motors are cut.

It leaves 17 ms for the cut to reach the motors within the 50 ms promised.
"""


class Fault(RobotError):
    """Something unsafe was seen. The message is the reason that is latched."""


class EncoderFault(Fault):
    """The position can no longer be trusted, so only a new connection clears it."""
