"""The host's side of a session: greeting a device, what was sent and received, and stopping it."""

import os
import time

from hman_drivers.errors import LinkError, ProtocolError
from hman_drivers.link.messages import (
    MAX_FORCE,
    VERSION,
    Hello,
    MotorsStopped,
    MotorStatus,
    Release,
    Setpoint,
    StateReport,
    StopMotors,
    Transport,
    Welcome,
    attempts,
)
from hman_drivers.robot import Clock, Impedance

CONNECT_TIMEOUT = 2.0
"""Seconds to wait for a first answer. Some boards restart when their port is opened."""

REMEMBERED_MESSAGES = 4096
CONFIRMATION_TIMEOUT = 0.08


def random_number() -> int:
    """Return a session number or token that no earlier message is likely to carry."""
    return int.from_bytes(os.urandom(4)) or 1


class Handshake:
    """The exchange of hellos and welcomes that opens a session and times its round trips."""

    def __init__(
        self, transport: Transport, state_period: float, scales: tuple[float, float] = (0.0, 0.0)
    ) -> None:
        self.transport, self.state_period, self._scales = transport, state_period, scales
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
            self.transport.send(hello)

        for _ in attempts(CONNECT_TIMEOUT, ask, ask_every=0.05):
            for reply in self.transport.receive():
                if not isinstance(reply, Welcome):
                    continue
                if reply.version != VERSION:
                    raise ProtocolError(
                        f"{self.transport.name} speaks version {reply.version} of the link, "
                        f"and this driver version {VERSION}"
                    )
                if reply.session == self.session and reply.ack in sent_at:
                    self._check(reply)
                    return reply, time.perf_counter() - sent_at[reply.ack]
        raise self.transport.silence()

    def _check(self, welcome: Welcome) -> None:
        for name, value, low, high in (
            ("max_force", welcome.max_force, 0.0, MAX_FORCE),
            ("tick", welcome.tick, 1e-6, 0.0101),
            ("velocity_lag", welcome.velocity_lag, 0.0, 0.05),
        ):
            if not low <= value <= high:
                raise ProtocolError(
                    f"{self.transport.name} gives its {name} as {value:g}, "
                    f"which must be from {low:g} to {high:.2g} in SI units"
                )


def stop_device(transport: Transport) -> None:
    """Switch the motors off, whoever powered them, and wait for the device to confirm it."""
    token = random_number()
    for _ in attempts(CONNECT_TIMEOUT, lambda: transport.send(StopMotors(token)), ask_every=0.005):
        if MotorsStopped(token) in transport.receive():
            return
    raise transport.silence()


class LinkSession:
    """The host's side of an open session.

    It numbers the host's messages, and dates the device's states on the host's clock.
    """

    def __init__(self, handshake: Handshake, one_way_delay: float, clock: Clock) -> None:
        self.transport, self._number, self.seq = (
            handshake.transport,
            handshake.session,
            handshake.seq,
        )
        self._one_way_delay, self._clock = one_way_delay, clock
        self._sent_at: dict[int, float] = {}
        self.last_sent_at = clock()
        self.newest = StateReport(
            self._number, 0, 0, 0, -1.0, 0.0, MotorStatus.RELEASED, 0, 0, 0, 0
        )
        self.sampled_at = -float("inf")
        self.lost_states = 0
        """How many states the device has numbered that never arrived intact."""

    def send_release(self) -> None:
        """Ask for zero force, and for states."""
        self.transport.send(Release(self._number, self._next_seq()))

    def send_setpoint(self, run: int, impedance: Impedance) -> None:
        """Send an impedance, in the device's coordinates, that answers the newest state."""
        self.transport.send(
            Setpoint(self._number, self._next_seq(), run, self.newest.t, *impedance)
        )

    def collect(self) -> None:
        """Take in what has arrived."""
        previous = self.newest
        for report in self.transport.receive():
            if (
                isinstance(report, StateReport)
                and report.session == self._number
                and report.seq > self.newest.seq
                and report.ack in self._sent_at
            ):
                self.lost_states += report.seq - self.newest.seq - 1
                self.newest = report
        newest = self.newest
        # A controller whose model is paused may keep sending its last sample.
        if newest.t == previous.t:
            return
        # The device's clock is trusted only for the short span since one of the host's messages,
        # so neither its offset nor its drift matters, nor how long the state lay in a queue.
        arrived_at = self._sent_at[newest.ack] + self._one_way_delay
        self.sampled_at = min(arrived_at + newest.since_ack, self._clock())

    def release(self, timeout: float = CONFIRMATION_TIMEOUT) -> None:
        """Ask for zero force, and wait for a state that shows it."""
        asked = self.seq + 1
        for _ in attempts(timeout, self.send_release, ask_every=0.01):
            self.collect()
            if self.newest.ack >= asked and self.newest.status != MotorStatus.POWERED:
                return
        raise LinkError(f"{self.transport.name} did not confirm that its motors are off")

    def _next_seq(self) -> int:
        self.seq += 1
        if self.seq > 0xFFFFFFFF:
            raise LinkError("this session has used up its sequence numbers: connect again")
        self._sent_at[self.seq] = self.last_sent_at = self._clock()
        self._sent_at.pop(self.seq - REMEMBERED_MESSAGES, None)
        return self.seq
