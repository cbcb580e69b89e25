"""What the robot is doing."""

from enum import IntEnum


class Phase(IntEnum):
    """The servo's state. The stream and trials carry both its lower-case name and its number."""

    IDLE = 0
    RECORDING = 1
    APPROACHING = 2
    TRACING = 3
    PAUSED = 4
    FAULT = 5
    STOPPING = 6


PHASE_NAMES = tuple(phase.name.lower() for phase in Phase)
