"""The host's record of a session: what it sent and when, and the newest that came back."""

from hman_drivers.errors import LinkError
from hman_drivers.link.channel import attempts
from hman_drivers.link.handshake import Greeter
from hman_drivers.link.messages import Release, Report, Setpoint, Status
from hman_drivers.robot import Clock, Impedance

REMEMBERED_MESSAGES = 4096
CONFIRMATION_TIMEOUT = 0.08


class Session:
    """Numbers the host's messages, and dates the device's states on the host's clock."""

    def __init__(self, greeter: Greeter, one_way_delay: float, clock: Clock) -> None:
        self.channel, self._number, self.seq = greeter.channel, greeter.session, greeter.seq
        self._one_way_delay, self._clock = one_way_delay, clock
        self._sent_at: dict[int, float] = {}
        self.last_sent_at = clock()
        self.newest = Report(self._number, 0, 0, 0, -1.0, 0.0, Status.RELEASED, 0, 0, 0, 0)
        self.sampled_at = -float("inf")
        self.lost_states = 0
        """How many states the device has numbered that never arrived intact."""

    def send_release(self) -> None:
        """Ask for zero force, and for states."""
        self.channel.send(Release(self._number, self._next_seq()))

    def send_setpoint(self, run: int, impedance: Impedance) -> None:
        """Send an impedance, in the device's coordinates, that answers the newest state."""
        self.channel.send(Setpoint(self._number, self._next_seq(), run, self.newest.t, *impedance))

    def collect(self) -> None:
        """Take in what has arrived."""
        previous = self.newest
        for report in self.channel.receive():
            if (
                isinstance(report, Report)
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
            if self.newest.ack >= asked and self.newest.status != Status.POWERED:
                return
        raise LinkError(f"{self.channel.name} did not confirm that its motors are off")

    def _next_seq(self) -> int:
        self.seq += 1
        if self.seq > 0xFFFFFFFF:
            raise LinkError("this session has used up its sequence numbers: connect again")
        self._sent_at[self.seq] = self.last_sent_at = self._clock()
        self._sent_at.pop(self.seq - REMEMBERED_MESSAGES, None)
        return self.seq
