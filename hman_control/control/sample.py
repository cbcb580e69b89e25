"""One tick, as it is published, recorded and exported."""

from enum import IntEnum
from typing import NamedTuple

import msgspec


class ServoState(IntEnum):
    """The servo's state. The stream and trials carry both its lower-case name and its number."""

    IDLE = 0
    RECORDING = 1
    APPROACHING = 2
    TRACING = 3
    PAUSED = 4
    FAULT = 5
    STOPPING = 6


STATE_NAMES = tuple(phase.name.lower() for phase in ServoState)


class Sample(msgspec.Struct, gc=False):
    """The stream's message. While the motors are off, the reference is the handle at rest."""

    seq: int
    t: float
    x: float
    y: float
    vx: float
    vy: float
    ref_x: float
    ref_y: float
    ref_vx: float
    ref_vy: float
    fx: float
    fy: float
    desired_fx: float
    desired_fy: float
    person_fx: float
    person_fy: float
    laps: float
    ramp: float
    help: float
    sync: int
    age: float
    late: float
    work: float
    clock: float
    state: str
    state_code: int


_FINE, _COARSE = "%.7f", "%.4f"
_REFERENCE = {"ref_x": _FINE, "ref_y": _FINE, "ref_vx": "%.5f", "ref_vy": "%.5f"}
_DESIRED = {"desired_fx": _COARSE, "desired_fy": _COARSE, "ramp": "%.3f", "help": "%.3g"}

TRACING_COLUMNS = {
    "t": "%.6f",
    "x": _FINE,
    "y": _FINE,
    "vx": "%.5f",
    "vy": "%.5f",
    **_REFERENCE,
    "fx": _COARSE,
    "fy": _COARSE,
    **_DESIRED,
    "person_fx": "%.3f",
    "person_fy": "%.3f",
    "laps": "%.5f",
    "sync": "%d",
    "age": "%.5f",
    "late": "%.6f",
    "seq": "%d",
    "state": "%s",
    "state_code": "%d",
}
"""A trial's columns in order, each with its format."""
RECORDING_COLUMNS = {
    name: form for name, form in TRACING_COLUMNS.items() if name not in _REFERENCE | _DESIRED
}


class Channel(NamedTuple):
    """In the terms of BIDS-Motion, which has no type for force."""

    description: str
    units: str = "n/a"
    type: str = "MISC"
    component: str = "n/a"
    tracked_point: str = "n/a"


def _pair(name: str, description: str, units: str, kind: str, point: str) -> dict[str, Channel]:
    return {f"{name}{axis}": Channel(description, units, kind, axis, point) for axis in "xy"}


CHANNELS = {
    "t": Channel("Time since the first sample", "s", "LATENCY"),
    **_pair("", "Position of the handle", "m", "POS", "handle"),
    **_pair("v", "Velocity of the handle", "m/s", "VEL", "handle"),
    **_pair("ref_", "Position of the reference", "m", "POS", "reference"),
    **_pair("ref_v", "Velocity of the reference", "m/s", "VEL", "reference"),
    **_pair("f", "Motor force as applied", "N", "MISC", "handle"),
    **_pair("desired_f", "Motor force before the safety limits", "N", "MISC", "handle"),
    **_pair("person_f", "Force of the person on the handle", "N", "MISC", "handle"),
    "laps": Channel("Progress along the curve, in laps"),
    "ramp": Channel("How far the robot has ramped in, from 0 to 1"),
    "help": Channel("The share of its help that assist mode gives, from 0 to 1"),
    "sync": Channel("The robot's sync input"),
    "age": Channel("Age of the position when it was read", "s"),
    "late": Channel("Lateness of the tick", "s"),
    "seq": Channel("Number of the tick"),
    "state_code": Channel("The robot's state"),
}


def channel(name: str, person_force: str | None = None) -> Channel:
    """Describe a column. `person_force` is "measured" or "estimated", where that is known."""
    found = CHANNELS.get(name, Channel("A further column of the trial"))
    if name == "state_code":
        detail = ", ".join(f"{code} {state}" for code, state in enumerate(STATE_NAMES))
    elif name.startswith("person_f"):
        detail = person_force or "estimated, unless the robot has a force sensor"
    else:
        return found
    return found._replace(description=f"{found.description}: {detail}")
