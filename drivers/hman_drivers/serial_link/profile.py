"""The profile of a robot behind the serial link."""

import math
import time
from contextlib import ExitStack, closing, suppress
from typing import Annotated

from msgspec import Meta

from hman_drivers.errors import InputError, LinkError
from hman_drivers.link.handshake import Greeter, stop_device
from hman_drivers.link.messages import Report, Setpoint
from hman_drivers.link.profile import LinkProfile, state_period
from hman_drivers.link.robot import LinkRobot
from hman_drivers.robot import Clock
from hman_drivers.scales import MetresPerCount, NewtonsAtFullDrive, length_scale, unmeasured_scales
from hman_drivers.serial_link.frames import frame_size
from hman_drivers.serial_link.port import PortInUseError, SerialChannel

BITS_PER_BYTE = 10
USABLE_SHARE = 0.75
"""Of the line's capacity. The rest lets a queue drain after a late tick."""


class SerialProfile(LinkProfile, frozen=True, kw_only=True):
    """A lab's own electronics, running the device side of the link."""

    driver: str = "serial"
    port: Annotated[str, Meta(min_length=1, max_length=255)]
    """Such as "/dev/ttyACM0", "COM3" or "socket://HOST:PORT"."""
    baud: Annotated[int, Meta(ge=115_200, le=12_000_000)] = 921_600
    metres_per_count: MetresPerCount | None = None
    newtons_at_full_drive: NewtonsAtFullDrive | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        scheme, is_url, _ = self.port.partition("://")
        if is_url and scheme.lower() != "socket":
            raise InputError(f"port must be a device's name or socket://HOST:PORT: {self.port!r}")

    def unmeasured(self) -> list[str]:
        """Name the scales that are missing."""
        return unmeasured_scales(self)

    def connect(self, period: float, clock: Clock) -> LinkRobot:
        """Open the port, greet the device and test the link."""
        scales = length_scale(self), self.newtons_at_full_drive or 0.0
        capacity = USABLE_SHARE * self.baud / BITS_PER_BYTE
        if frame_size(Setpoint) / period > capacity:
            needed = math.ceil(self.baud * frame_size(Setpoint) / period / capacity)
            raise InputError(
                f"{1 / period:.0f} Hz needs at least {needed} baud, and the profile has {self.baud}"
            )
        every = max(state_period(period), math.ceil(1000 * frame_size(Report) / capacity) / 1000)
        with ExitStack() as on_failure:
            channel = on_failure.enter_context(closing(SerialChannel(self.port, self.baud)))
            channel.request_low_latency()
            greeter = Greeter(channel, every, scales)
            _refuse_latency_timer(greeter)
            robot = LinkRobot(self, greeter, clock)
            on_failure.pop_all()
        return robot

    def make_safe(self) -> None:
        """Send a stop as the very first frame, and wait for the device to confirm it."""
        with closing(self._open_once_free()) as channel:
            stop_device(channel)

    def _open_once_free(self) -> SerialChannel:
        # A process that is being killed keeps its lock for a moment.
        deadline = time.perf_counter() + 0.5
        while time.perf_counter() < deadline:
            with suppress(PortInUseError):
                return SerialChannel(self.port, self.baud)
            time.sleep(0.0005)
        return SerialChannel(self.port, self.baud)


def _refuse_latency_timer(greeter: Greeter) -> None:
    """Go by the median of three measurements, since a busy host can upset any one."""
    held = [_held_back(greeter), _held_back(greeter)]
    held.append(_held_back(greeter) if any(held) else 0.0)
    if seconds := sorted(held)[1]:
        raise LinkError(
            f"the USB adapter of {greeter.channel.name} holds data back for {seconds * 1000:.0f} "
            "ms: set its latency timer to 1 ms (Windows: the port's advanced settings in Device "
            "Manager; Linux: /sys/bus/usb-serial/devices/*/latency_timer)"
        )


def _held_back(greeter: Greeter) -> float:
    """Return the period of a timer of over 10 ms that short replies wait for, or zero.

    Behind such a timer, a question that is asked later is answered no later. Behind a plain
    delay, it is.
    """
    at_once = greeter.round_trips(4)[1]
    if at_once > 0.01 and greeter.round_trips(4, pause=at_once / 2)[1] < 0.7 * at_once:
        return at_once
    return 0.0
