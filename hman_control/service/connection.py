"""A robot that is kept open: connecting, stopping, resetting and connecting anew."""

from collections.abc import Callable
from dataclasses import replace

from hman_control.control.rig import Rig
from hman_control.recordings.metadata import Event, Outcome
from hman_control.recordings.sample import Sample
from hman_control.service import messages
from hman_control.service.consent import require_centred
from hman_control.service.inbox import Inbox
from hman_control.service.rehearsal import Rehearsal
from hman_control.service.supervisor import Supervisor
from hman_drivers.errors import InputError, RobotError
from hman_drivers.profile import Profile


class Connection:
    """The part of a `Session` that knows nothing of trials."""

    def __init__(self, setup: messages.Setup, centred: bool, simulated_time: bool) -> None:
        self._setup, self.simulated_time = setup, simulated_time
        self.latest: Sample | None = None
        self.on_event: Callable[[Event], None] | None = None
        """Called with every event, on the watchdog's thread, so it must not wait."""
        self.on_sample: Callable[[Sample], None] | None = None
        """Likewise with every sample."""
        self._released: bool | None = True
        self._stop_order: messages.Stop | None = None
        self._connect(centred)

    @property
    def profile(self) -> Profile:
        """The robot's profile."""
        return self._setup.profile

    @property
    def connected(self) -> bool:
        """False once the robot or the servo is lost, until `reset`."""
        return self._inbox.gone is None

    @property
    def fault(self) -> str | None:
        """The latched reason that keeps trials from starting."""
        return self._inbox.fault

    @property
    def motors_released(self) -> bool | None:
        """None during a powered trial, and then whether the robot confirmed zero force."""
        ending = self._inbox.ending
        return ending.motors_released if ending and self._released is None else self._released

    @property
    def state(self) -> str:
        """The name of the servo's state. It follows a fault or a reset ahead of the next sample."""
        if self.fault is not None:
            return "fault"
        state = self.latest.state if self.latest else "idle"
        return "idle" if state == "fault" else state

    def stop(self, reason: str = "emergency stop", outcome: Outcome = "stopped") -> None:
        """Cut the motors at once. Nothing runs again before `reset`."""
        self._stop_order = order = messages.Stop(outcome, reason)
        self.backend.send(order)

    def _clear_fault(self, centred: bool) -> None:
        self._stop_order = None
        if self.connected:
            resets = self._inbox.resets
            self.backend.send(messages.Reset())
            while self._inbox.resets == resets and self.connected:
                self.backend.pump()
        if not self.connected:
            self._reconnect(self.profile, self._setup.period, centred)

    def _reconnect(self, profile: Profile, period: float, centred: bool) -> None:
        require_centred(profile, centred)
        self.backend.close()
        self._setup = replace(self._setup, profile=profile, period=period, publish=self.endpoint)
        self._connect(centred)

    def _connect(self, centred: bool) -> None:
        require_centred(self.profile, centred)
        self._inbox = inbox = Inbox(self._observe)
        kind = Rehearsal if self.simulated_time else Supervisor
        self.backend: Rehearsal | Supervisor = kind(self._setup, inbox.take, self._review)
        try:
            while inbox.hello is None:
                if inbox.gone is not None:
                    raise (InputError if inbox.gone.bad_input else RobotError)(inbox.gone.reason)
                self.backend.pump()
        except BaseException:
            self.backend.close()
            raise
        self._released = True  # Every driver has the robot confirm zero force on connecting.
        self.rig: Rig = Rig(self.profile, inbox.hello.description, self._setup.period)
        self.endpoint: str | None = inbox.hello.endpoint
        self.realtime: bool = inbox.hello.realtime
        if self._stop_order is not None:  # It came while there was no servo to take it.
            self.backend.send(self._stop_order)

    def _observe(self, report: Sample | Event) -> None:
        if isinstance(report, Sample):
            self.latest = report
            if on_sample := self.on_sample:
                on_sample(report)
        elif on_event := self.on_event:
            on_event(report)

    def _review(self, awake_since: float) -> None:
        """Look after a running trial, on each beat of the watchdog."""
