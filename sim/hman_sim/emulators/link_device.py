"""The device's side of the serial and zmq links, ticking at 1 kHz, and their emulators' base.

It follows drivers/firmware/hman_link.c rule for rule, so that emulating needs no compiler.
"""

import math
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

from hman_drivers.differential import cable_forces, handle_from_cables
from hman_drivers.link.messages import (
    MAX_FORCE,
    MAX_POSITION,
    MAX_SPEED,
    STREAM_LEASE,
    TARGET_COAST,
    VERSION,
    WATCHDOG,
    Hello,
    Message,
    MotorsStopped,
    MotorStatus,
    Release,
    Setpoint,
    StateReport,
    StopMotors,
    ToHost,
    Welcome,
    in_range,
)
from hman_drivers.robot import Impedance, State
from hman_sim.emulators.base import Emulator
from hman_sim.profile import SimProfile

TICK = 0.001
VELOCITY_FILTER = 0.002


class BoardInputs(NamedTuple):
    """One reading of the board."""

    micros: int
    counts: tuple[int, int]
    sensed: tuple[float, float] = (0.0, 0.0)
    sync: int = 0
    homed: bool = True
    blocked: bool = False


class LinkDevice:
    """The link's device logic: board inputs and messages in, drive levels and replies out."""

    def __init__(self, first: BoardInputs) -> None:
        self.levels = 0.0, 0.0
        """Each motor's drive level, from -1 to 1."""
        self.status = MotorStatus.RELEASED
        self.session = 0
        self._sample, self._count_rates = first, (0.0, 0.0)
        self._ack = self._run = self._state_seq = 0
        self._acked_at = self._commanded_at = self._target_at = self._state_due_at = 0
        self._state_micros, self._streaming = 0, False
        self._metres_per_count = self._newtons_at_full_drive = 0.0
        self._target = Impedance(0, 0, 0, 0, 0, 0, 0, 0, 0)

    def tick(self, sample: BoardInputs, messages: Iterable[Message]) -> list[ToHost]:
        """Obey the messages, set `levels`, and return what is to be sent."""
        self.begin_tick(sample)
        replies = [*map(self.obey, messages), self.end_tick()]
        return [reply for reply in replies if reply is not None]

    def begin_tick(self, sample: BoardInputs) -> None:
        """Take a sample, and run the watchdog before any message is read."""
        self._take(sample)
        if self._since(self._commanded_at) >= WATCHDOG:
            self.switch_off(MotorStatus.EXPIRED)

    def end_tick(self) -> StateReport | None:
        """Set `levels`, and return a state if one is due."""
        sample, scale = self._sample, self._metres_per_count
        x, y = (scale * part for part in handle_from_cables(*sample.counts))
        vx, vy = (scale * part for part in handle_from_cables(*self._count_rates))
        if sample.blocked:
            self.switch_off(MotorStatus.BLOCKED)
        if max(abs(x), abs(y)) > MAX_POSITION or max(abs(vx), abs(vy)) > MAX_SPEED:
            self.switch_off(MotorStatus.REFUSED)
        if self.status == MotorStatus.POWERED:
            self._render(State(x, y, vx, vy))

        if self._since(self._acked_at) >= STREAM_LEASE:
            self._streaming = False
        if self._streaming and self._since(self._state_due_at) >= -TICK / 2:
            self._state_due_at = sample.micros + self._state_micros
            self._state_seq += 1
            numbers = self.session, self._state_seq, self._ack, self._run
            times = sample.micros / 1e6, self._since(self._acked_at)
            handle = x, y, vx, vy, *sample.sensed
            return StateReport(*numbers, *times, self.status, *handle, sample.sync)
        return None

    def switch_off(self, reason: MotorStatus) -> None:
        """Zero the motors. The first reason stands, unless a stop follows it."""
        self.levels = 0.0, 0.0
        if self.status == MotorStatus.POWERED or reason == MotorStatus.STOPPED:
            self.status = reason

    def _since(self, micros: int) -> float:
        return (self._sample.micros - micros) / 1e6

    def _take(self, sample: BoardInputs) -> None:
        last, self._sample = self._sample, sample
        span = VELOCITY_FILTER + self._since(last.micros)
        rate0, rate1 = (
            (rate * VELOCITY_FILTER + count - before) / span
            for rate, count, before in zip(
                self._count_rates, sample.counts, last.counts, strict=True
            )
        )
        self._count_rates = rate0, rate1

    def _render(self, state: State) -> None:
        target, full = self._target, self._newtons_at_full_drive
        coast = min(self._since(self._commanded_at), TARGET_COAST)
        ahead = (self._commanded_at - self._target_at) / 1e6 + coast
        moved = target._replace(x=target.x + target.vx * ahead, y=target.y + target.vy * ahead)
        f0, f1 = cable_forces(*moved.force_on(state), full)
        self.levels = f0 / full, f1 / full

    def obey(self, message: Message) -> ToHost | None:
        """Act on one message, and return its answer if it has one."""
        if isinstance(message, StopMotors):
            self.switch_off(MotorStatus.STOPPED)
            return MotorsStopped(message.token)
        if isinstance(message, Hello):
            return self._on_hello(message)
        if isinstance(message, Release | Setpoint) and message.session == self.session != 0:
            newer = message.seq > self._ack
            if newer:
                self._ack, self._acked_at = message.seq, self._sample.micros
                if not self._streaming:
                    self._state_due_at, self._streaming = self._sample.micros, True
            if isinstance(message, Release):
                self.switch_off(MotorStatus.RELEASED)
            elif newer:
                self._on_setpoint(message)
        return None

    def _on_hello(self, hello: Hello) -> Welcome | None:
        if hello.version != VERSION:
            return self._welcome(0, 0)
        if not (
            hello.session
            and 0 <= hello.state_period <= 0.02
            and 1e-9 <= hello.metres_per_count <= 1
            and 0 <= hello.newtons_at_full_drive <= MAX_FORCE
        ) or (hello.session == self.session and hello.seq <= self._ack):
            return None
        self.switch_off(MotorStatus.RELEASED)
        if hello.session != self.session:
            self.session, self.status = hello.session, MotorStatus.RELEASED
            self._run = self._state_seq = 0
        self._ack, self._streaming = hello.seq, False
        self._state_micros = round(hello.state_period * 1e6)
        self._metres_per_count = hello.metres_per_count
        self._newtons_at_full_drive = hello.newtons_at_full_drive
        return self._welcome(hello.session, hello.seq)

    def _welcome(self, session: int, seq: int) -> Welcome:
        max_force, lag = math.sqrt(2) * self._newtons_at_full_drive, VELOCITY_FILTER + TICK / 2
        homed = self._sample.homed
        return Welcome(
            VERSION, session, seq, max_force, TICK, lag, homed, force_sensor=True, sync_input=True
        )

    def _on_setpoint(self, setpoint: Setpoint) -> None:
        starting = setpoint.run > self._run
        if starting:
            self._run = setpoint.run
            if self.status != MotorStatus.STOPPED:
                self.status = MotorStatus.POWERED
        if self.status != MotorStatus.POWERED or setpoint.run != self._run:
            return
        now = self._sample.micros
        if not (in_range(setpoint) and 0 <= setpoint.t < 1e12 and self._newtons_at_full_drive):
            self.switch_off(MotorStatus.REFUSED)
        # The serial link's clock has 32 bits. A time in the future comes out as very old.
        elif (age := (now - round(setpoint.t * 1e6)) % 2**32) / 1e6 < WATCHDOG:
            self._target = Impedance(*(getattr(setpoint, key) for key in Impedance._fields))
            self._commanded_at, self._target_at = now, now - age
        elif starting:
            self.switch_off(MotorStatus.EXPIRED)


class LinkEmulator(Emulator):
    """The base of the serial and zmq emulators.

    A subclass supplies `tick`. The device's home is the workspace's centre.
    """

    controls: ClassVar[tuple[str, ...]] = ("stop_button",)

    def __init__(self, settings: SimProfile) -> None:
        super().__init__(settings)
        self._started_at, self._ticks, self._blocked = self.world.time, 0, False
        self.loop.at(self._started_at, self._tick)

    def tick(self, sample: BoardInputs) -> tuple[float, float]:
        """Run the device once, and return its drive levels."""
        raise NotImplementedError

    def stop_button(self, pressed: bool) -> None:
        """Press or free the device's own stop input."""
        self._blocked = pressed

    def sample(self) -> BoardInputs:
        """Return what the device's inputs read."""
        world, micros = self.world, round(self._ticks * TICK * 1e6)
        return BoardInputs(
            micros, world.counts(), world.sensed_force(), world.sync, True, self._blocked
        )

    def input_keys(self) -> dict[str, Any]:
        """Return the profile's keys for the force sensor and the sync input."""
        return {"force_sensor": self.settings.force_sensor, "sync_input": True}

    def _tick(self) -> None:
        level0, level1 = self.tick(self.sample())
        full = self.world.plant.newtons_at_full_drive
        self.world.drive(level0 * full, level1 * full)
        self._ticks += 1
        self.loop.at(self._started_at + self._ticks * TICK, self._tick)
