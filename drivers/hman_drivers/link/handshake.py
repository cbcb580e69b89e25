"""The exchanges that need no open session: greeting a device, and stopping it."""

import os
import time

from hman_drivers.errors import ProtocolError
from hman_drivers.link.channel import Channel, attempts
from hman_drivers.link.messages import MAX_FORCE, VERSION, Hello, Stop, Stopped, Welcome

# Some boards restart when their port is opened.
PATIENCE = 2.0


def random_number() -> int:
    """Return a session number or token that no earlier message is likely to carry."""
    return int.from_bytes(os.urandom(4)) or 1


class Greeter:
    """Opens a session, and times its round trips."""

    def __init__(
        self, channel: Channel, state_period: float, scales: tuple[float, float] = (0.0, 0.0)
    ) -> None:
        self.channel, self.state_period, self._scales = channel, state_period, scales
        self.session = random_number()
        self.seq = 0
        self.welcome, _ = self._greet()

    def round_trips(self, count: int, pause: float = 0.0) -> list[float]:
        """Time `count` hellos, each sent `pause` seconds after the last answer. Shortest first."""
        times = []
        for _ in range(count):
            time.sleep(pause)
            times.append(self._greet()[1])
        return sorted(times)

    def _greet(self) -> tuple[Welcome, float]:
        sent_at: dict[int, float] = {}

        def ask() -> None:
            self.seq += 1
            sent_at[self.seq] = time.perf_counter()
            hello = Hello(VERSION, self.session, self.seq, self.state_period, *self._scales)
            self.channel.send(hello)

        for _ in attempts(PATIENCE, ask, ask_every=0.05):
            for reply in self.channel.receive():
                if not isinstance(reply, Welcome):
                    continue
                if reply.version != VERSION:
                    raise ProtocolError(
                        f"{self.channel.name} speaks version {reply.version} of the link, "
                        f"and this driver version {VERSION}"
                    )
                if reply.session == self.session and reply.ack in sent_at:
                    self._check(reply)
                    return reply, time.perf_counter() - sent_at[reply.ack]
        raise self.channel.silence()

    def _check(self, welcome: Welcome) -> None:
        for name, value, low, high in (
            ("max_force", welcome.max_force, 0.0, MAX_FORCE),
            ("tick", welcome.tick, 1e-6, 0.0101),
            ("velocity_lag", welcome.velocity_lag, 0.0, 0.05),
        ):
            if not low <= value <= high:
                raise ProtocolError(
                    f"{self.channel.name} gives its {name} as {value:g}, "
                    f"which must be from {low:g} to {high:.2g} in SI units"
                )


def stop_device(channel: Channel) -> None:
    """Switch the motors off, whoever powered them, and wait for the device to confirm it."""
    token = random_number()
    for _ in attempts(PATIENCE, lambda: channel.send(Stop(token)), ask_every=0.005):
        if Stopped(token) in channel.receive():
            return
    raise channel.silence()
