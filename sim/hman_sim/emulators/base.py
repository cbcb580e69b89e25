"""The base of every emulator: a world on the wall clock, behind some device's protocol."""

import math
import time
from typing import Any, ClassVar, NamedTuple, TextIO

import msgspec
from numpy.typing import ArrayLike

from hman_sim.emulators.loop import EmulatedLink, EventLoop
from hman_sim.profile import SimProfile

LOOPBACK = "127.0.0.1"
LOG_PERIOD = 0.005
RECENTRE_AFTER = 1.0
"""Seconds without a client after which the handle is put back, as an operator would."""


class Truth(NamedTuple):
    """The world at one moment: a row of the log."""

    t: float
    """`time.perf_counter`, which every process on a computer shares."""
    event: str
    """One of sample, drive (f0 or f1 changed), connect, disconnect, or the name of a control."""
    x: float
    y: float
    vx: float
    vy: float
    fx: float
    """The force of the motors on the handle, after their lag."""
    fy: float
    f0: float
    """The cable force asked of a motor. Both are exactly zero once the motors are off."""
    f1: float
    person_fx: float
    person_fy: float


class Emulator:
    """The base of every emulator: a simulated world behind a device's protocol.

    A subclass supplies `open`, `profile_keys`, `send`, `drop_link` and `close`. It passes all
    traffic through `link`, and calls `connected` and `disconnected`. All of that runs in the thread
    of `loop`; other threads go through `loop.call`.
    """

    default_port: ClassVar[int] = 0
    controls: ClassVar[tuple[str, ...]] = ()
    """Methods of the subclass to offer beside the common controls."""

    def __init__(self, settings: SimProfile) -> None:
        self.settings = settings
        self.world = settings.new_world(time.perf_counter())
        self.loop = EventLoop(self.world.advance)
        self.link = EmulatedLink(
            self.loop,
            lambda: self.world.time,
            settings.link_delay_s,
            settings.new_jitter(),
            settings.seed,
        )
        self.curve: tuple[ArrayLike, bool] | None = None
        """The points that the person is shown on each connection, and whether they close."""
        self.recentres = True
        self.has_client = False
        self.zero_since = self.world.time
        """When the motors were last switched off. Infinite while they are on."""
        self.peak_force = 0.0
        """The largest force on the handle that the motors have been asked for."""
        self._log: TextIO | None = None
        self.visits = 0
        """How many times a host has connected."""
        self.world.on_drive = self._on_drive

    def open(self, port: int) -> str:
        """Start listening, on this computer only, and return the address for people to read."""
        raise NotImplementedError

    def profile_keys(self) -> dict[str, Any]:
        """Return `driver` and that driver's own keys for a profile that reaches this emulator."""
        raise NotImplementedError

    def send(self, data: bytes) -> None:
        """Send bytes to the host, through `link.to_host`."""
        raise NotImplementedError

    def drop_link(self) -> None:
        """Close the link under the host."""
        raise NotImplementedError

    def close(self) -> None:
        """Free what `open` took. A subclass extends this."""
        self.loop.close()

    def profile(self) -> dict[str, Any]:
        """Return the tables of a profile that matches this emulator's true world."""
        return {
            "format_version": 1,
            **self.profile_keys(),
            "emulated": True,
            "workspace_m": self.settings.workspace_m,
            "dynamics": msgspec.to_builtins(self.world.mechanics),
        }

    def log_to(self, file: TextIO) -> None:
        """Write rows of `Truth` to `file` from now on, as CSV."""
        self._log = file
        file.write(",".join(Truth._fields) + "\n")
        self._sample()

    def connected(self) -> None:
        """Note that a host has come."""
        self.has_client = True
        self.visits += 1
        self.note("connect")
        if self.curve:
            self.world.person.show(*self.curve, powered=False)

    def disconnected(self) -> None:
        """Note that the host has gone."""
        self.has_client = False
        self.note("disconnect")
        self.world.person.hide()
        visits = self.visits

        def recentre() -> None:
            if self.recentres and visits == self.visits and not any(self.world.cables):
                self.world.place(*self.world.plant.start_m)

        self.loop.at(self.world.time + RECENTRE_AFTER, recentre)

    def truth(self, event: str = "sample") -> Truth:
        """Return the world as it is."""
        world = self.world
        motion = world.x, world.y, world.vx, world.vy
        motors = world.motor_fx, world.motor_fy, *world.cables
        return Truth(world.time, event, *motion, *motors, *world.person_force)

    def note(self, event: str) -> None:
        """Write a row to the log, if there is one."""
        if self._log:
            t, _, *values = self.truth()
            self._log.write(f"{t:.6f},{event},{','.join(f'{value:.6g}' for value in values)}\n")

    def _on_drive(self) -> None:
        if any(self.world.cables):
            self.zero_since = math.inf
            self.peak_force = max(self.peak_force, math.hypot(*self.world.demand))
            self.world.person.feel_motors()
        else:
            self.zero_since = self.world.time
        self.note("drive")

    def _sample(self) -> None:
        busy = self.has_client or any(self.world.cables)
        if busy:
            self.note("sample")
        self.loop.at(self.world.time + (LOG_PERIOD if busy else 4 * LOG_PERIOD), self._sample)
