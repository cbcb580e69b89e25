"""What a session needs of the serial port or the socket beneath it."""

import time
from collections.abc import Callable, Iterator
from typing import Protocol

from hman_drivers.errors import RobotError
from hman_drivers.link.messages import ToDevice, ToHost


class Channel(Protocol):
    """Carries whole messages, and never waits. A dropped link raises `LinkError`."""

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
