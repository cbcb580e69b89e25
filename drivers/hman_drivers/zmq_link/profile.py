"""The profile of a robot behind the zmq link."""

import re
from contextlib import ExitStack, closing

from hman_drivers.errors import InputError
from hman_drivers.link.handshake import PATIENCE, Greeter, stop_device
from hman_drivers.link.profile import LinkProfile, state_period
from hman_drivers.link.robot import LinkRobot
from hman_drivers.robot import Clock
from hman_drivers.zmq_link.socket import ZmqChannel


class ZmqProfile(LinkProfile, frozen=True, kw_only=True):
    """Any planar robot behind a lab's own real-time controller, which works in SI units."""

    driver: str = "zmq"
    address: str
    """Where the controller listens: "HOST:PORT", "tcp://HOST:PORT" or "ipc://PATH"."""

    def __post_init__(self) -> None:
        super().__post_init__()
        found = re.fullmatch(r"ipc://.+|tcp://\w[\w.-]*:([0-9]{1,5})", self.endpoint)
        if not found or not 0 < int(found[1] or 1) < 65536:
            raise InputError(
                f"address must be HOST:PORT, tcp://HOST:PORT or ipc://PATH, not {self.address!r}"
            )

    @property
    def endpoint(self) -> str:
        """The address as ZeroMQ spells it."""
        return self.address if "://" in self.address else f"tcp://{self.address}"

    def connect(self, period: float, clock: Clock) -> LinkRobot:
        """Connect, greet the controller and test the link."""
        with ExitStack() as on_failure:
            channel = on_failure.enter_context(closing(ZmqChannel(self.endpoint)))
            channel.wait_for_connection(PATIENCE)
            robot = LinkRobot(self, Greeter(channel, state_period(period)), clock)
            on_failure.pop_all()
        return robot

    def make_safe(self) -> None:
        """Send a stop as the very first message, and wait for the controller to confirm it."""
        with closing(ZmqChannel(self.endpoint)) as channel:
            channel.wait_for_connection(PATIENCE)
            stop_device(channel)
