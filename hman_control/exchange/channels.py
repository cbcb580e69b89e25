"""What each number of a sample is, for formats that describe their channels."""

from typing import NamedTuple

from hman_control.control.states import PHASE_NAMES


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
        detail = ", ".join(f"{code} {state}" for code, state in enumerate(PHASE_NAMES))
    elif name.startswith("person_f"):
        detail = person_force or "estimated, unless the robot has a force sensor"
    else:
        return found
    return found._replace(description=f"{found.description}: {detail}")
