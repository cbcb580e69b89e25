"""The messages of this project's links, in SI units, and the transport that carries them.

The field names are the keys of the zmq link, and their order is the serial link's.
"""

import math
import time
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import Annotated, Protocol

from msgspec import Meta, Struct

from hman_drivers.errors import RobotError
from hman_drivers.robot import Impedance

VERSION = 1

WATCHDOG = 0.04
"""A device stays powered this long after a valid command, which answers a state no older."""
TARGET_COAST = 0.01
"""A target keeps moving this long after its command arrives: one period of the slowest loop."""
STREAM_LEASE = 0.1
"""A device sends states this long after the host's last message, so that no queue fills."""

MAX_POSITION = 10.0
MAX_SPEED = 50.0
MAX_STIFFNESS = 20_000.0
MAX_DAMPING = 1_000.0
MAX_FORCE = 1_000.0

Number = Annotated[int, Meta(ge=0, le=0xFFFFFFFF)]


class MotorStatus(IntEnum):
    """The state of a device's motors: on, or else what switched them off."""

    RELEASED = 0
    POWERED = 1
    EXPIRED = 2
    REFUSED = 3
    BLOCKED = 4
    STOPPED = 5


class Message(Struct, frozen=True, tag_field="type", tag=str.lower):
    """The base of every message that crosses a link."""


class Hello(Message, frozen=True):
    """The host's opening of a session, unpowered. The two scales are the serial link's alone."""

    version: Number
    session: Number
    seq: Number
    state_period: float
    metres_per_count: float = 0.0
    newtons_at_full_drive: float = 0.0


class Welcome(Message, frozen=True):
    """The device's answer to a hello. One of another version need send only its version."""

    version: Number
    session: Number = 0
    ack: Number = 0
    max_force: float = math.nan
    tick: float = math.nan
    velocity_lag: float = math.nan
    homed: bool = False
    force_sensor: bool = False
    sync_input: bool = False


class Release(Message, frozen=True):
    """The host's order to switch the motors off, repeated while unpowered to keep states coming."""

    session: Number
    seq: Number


class Setpoint(Message, frozen=True):
    """An impedance that answers the state sampled at device time `t`.

    Only the first setpoint with a new `run` number can switch the motors on.
    """

    session: Number
    seq: Number
    run: Number
    t: float
    x: float
    y: float
    vx: float
    vy: float
    stiffness: float
    damping: float
    fx: float
    fy: float
    force_limit: float


class StateReport(Message, frozen=True, tag="state"):
    """The handle's state at device time `t`, which is `since_ack` after message `ack` arrived."""

    session: Number
    seq: Number
    ack: Number
    run: Number
    t: float
    since_ack: float
    status: Annotated[int, Meta(ge=0, le=int(MotorStatus.STOPPED))]
    x: float
    y: float
    vx: float
    vy: float
    sensed_fx: float = math.nan
    sensed_fy: float = math.nan
    sync: Annotated[int, Meta(ge=0, le=255)] = 0


class StopMotors(Message, frozen=True, tag="stop"):
    """An order that switches the motors off for the rest of the session, with no handshake."""

    token: Number


class MotorsStopped(Message, frozen=True, tag="stopped"):
    """The device's confirmation that the stop with this token has been carried out."""

    token: Number


ToDevice = Hello | Release | Setpoint | StopMotors
ToHost = Welcome | StateReport | MotorsStopped


def in_range(target: Impedance | Setpoint) -> bool:
    """Tell whether every value lies within the links' bounds, which NaN never does."""
    return (
        abs(target.x) <= MAX_POSITION
        and abs(target.y) <= MAX_POSITION
        and abs(target.vx) <= MAX_SPEED
        and abs(target.vy) <= MAX_SPEED
        and 0 <= target.stiffness <= MAX_STIFFNESS
        and 0 <= target.damping <= MAX_DAMPING
        and abs(target.fx) <= MAX_FORCE
        and abs(target.fy) <= MAX_FORCE
        and 0 <= target.force_limit <= MAX_FORCE
    )


class Transport(Protocol):
    """A carrier of whole messages that never waits. A dropped link raises `LinkError`."""

    @property
    def name(self) -> str:
        """The far end, as messages to people name it."""

    def send(self, message: ToDevice) -> None:
        """Send a message, or lose it if the link is full."""

    def receive(self) -> list[ToHost]:
        """Return the messages that have arrived, oldest first."""

    def silence(self) -> RobotError:
        """Return the error for a far end from which no usable message comes."""

    def close(self) -> None:
        """Close the link. Never raises."""


def attempts(timeout: float, ask: Callable[[], object], ask_every: float) -> Iterator[None]:
    """Yield about every 0.2 ms until `timeout`, calling `ask` first and then at intervals.

    The last yield comes after the deadline, so that a process that was held up still looks.
    """
    now = next_ask = time.perf_counter()
    deadline = now + timeout
    while now < deadline:
        if now >= next_ask:
            ask()
            next_ask = now + ask_every
        time.sleep(0.0002)
        now = time.perf_counter()
        yield
