"""The servo in simulated time, inside the caller's process."""

from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from hman_control.runtime import messages
from hman_control.runtime.servo import Servo
from hman_control.runtime.sockets import Stream
from hman_drivers.errors import InputError

STRIDE = 0.1
"""Simulated seconds that one `pump` covers."""


class SimulatedTime:
    """Stands in for a `Supervisor`. Time passes only in `pump` and `advance`."""

    def __init__(
        self,
        setup: messages.Setup,
        deliver: Callable[[messages.Report], None],
        review: Callable[[float], None],
    ) -> None:
        if not setup.profile.simulated:
            raise InputError("only the simulator can run in simulated time: use the robot 'sim'")
        self._period, self._deliver, self._review = setup.period, deliver, review
        self._orders: deque[messages.Command] = deque()
        self.now = 0.0
        self._stream = Stream(setup.publish, setup.keys) if setup.publish else None
        robot = setup.profile.connect(setup.period, self._clock)
        self.servo = Servo(setup, robot, self._stream, self._clock, deliver)
        self._open = True
        endpoint = self._stream.endpoint if self._stream else None
        deliver(messages.Connected(robot.description, endpoint, realtime=False))

    def send(self, order: messages.Command) -> None:
        """Queue an order for before the next tick."""
        self._orders.append(order)

    def guarding_trial(self) -> AbstractContextManager[None]:
        """Return a block that does nothing, as simulated time has no watchdog."""
        return nullcontext()

    def advance(self, late: float = 0.0) -> None:
        """Take one tick, `late` seconds after it is due."""
        if not self._open:
            return
        while self._orders:
            self.servo.obey(self._orders.popleft())
        self.now += self._period + late
        self.servo.tick(late)
        if self.servo.gone:
            self.close()

    def pump(self) -> None:
        """Let a little time pass."""
        for _ in range(round(STRIDE / self._period)):
            self.advance()
        self._review(0.0)

    def close(self) -> None:
        """Let go of the robot."""
        if self._open:
            self._open = False
            self.servo.robot.close()
            if self._stream is not None:
                self._stream.close()
            self._deliver(messages.Gone(self.servo.gone or "the session was closed"))

    def _clock(self) -> float:
        return self.now
