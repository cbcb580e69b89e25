"""A robot's profile: which driver, what was measured of the robot, and its safety limits."""

import time
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import Meta

from hman_drivers.errors import InputError
from hman_drivers.robot import Clock, Robot

DEFAULT_WORKSPACE = 0.34, 0.33

Length = Annotated[float, Meta(ge=0.02, le=2)]
Mass = Annotated[float, Meta(ge=0.2, le=20)]
Viscosity = Annotated[float, Meta(ge=0, le=50)]
Friction = Annotated[float, Meta(ge=0, le=8)]
MotorLag = Annotated[float, Meta(ge=0, le=0.05)]
ForceLimit = Annotated[float, Meta(ge=1, le=60)]
SpeedLimit = Annotated[float, Meta(ge=0.02, le=1.5)]


class Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of settings. An unknown key is refused, so that a misspelt limit is never ignored."""


class Limits(Table, frozen=True, kw_only=True):
    """What every command is held to, and the handle speed that trips a fault while powered."""

    force_n: ForceLimit = 20.0
    force_slew_n_per_s: Annotated[float, Meta(ge=50, le=2000)] = 300.0
    reference_speed_m_per_s: SpeedLimit = 0.7
    reference_acceleration_m_per_s2: Annotated[float, Meta(ge=0.1, le=15)] = 5.0
    handle_speed_m_per_s: Annotated[float, Meta(ge=0.1, le=2.5)] = 1.2
    wall_margin_m: Annotated[float, Meta(ge=0.005, le=0.2)] = 0.015
    """How far inside the workspace's edge the soft walls begin."""
    reach_m: tuple[Length, Length] | None = None
    """The width and depth of a smaller rectangle about the centre, to which the walls move in."""


class Dynamics(Table, frozen=True, kw_only=True):
    """The robot's mechanics along x and y. The defaults are placeholders: none is published."""

    mass_kg: tuple[Mass, Mass] = (1.5, 2.2)
    viscous_n_s_per_m: tuple[Viscosity, Viscosity] = (3.0, 3.0)
    coulomb_n: tuple[Friction, Friction] = (0.6, 0.6)
    motor_lag_s: MotorLag = 0.002


class Profile(Table, frozen=True, kw_only=True):
    """The keys that every driver shares.

    A driver subclasses this with its own keys and `connect`, and names the subclass in the
    `hman.drivers` entry-point group.
    """

    format_version: Literal[1] = 1
    driver: str
    origin: Literal["handle", "home"] = "handle"
    """With "handle", the centre is wherever the handle is on connecting."""
    workspace_m: tuple[Length, Length] = DEFAULT_WORKSPACE
    emulated: bool = False
    """An emulator is at the far end, so trials are labelled simulated. Consent is still asked."""
    limits: Limits = Limits()
    dynamics: Dynamics = Dynamics()

    simulated: ClassVar[bool] = False
    """True only where no hardware can be behind the driver, so that nothing needs consent."""

    def connect(self, period: float, clock: Clock) -> Robot:
        """Open the link, unpowered, for a loop that ticks every `period` seconds."""
        raise NotImplementedError

    def unmeasured(self) -> list[str]:
        """Name the keys that must be measured before this robot may be powered, and are not."""
        return []

    def stand_by(self) -> None:
        """Prepare whatever `make_safe` would be slow to load, without connecting.

        Call it before powering, in the process that would call `make_safe`, and again after each
        `make_safe`. It may take a second, and does nothing if all is still ready.
        """

    def stand_down(self) -> None:
        """Free what `stand_by` prepared, once `make_safe` can no longer be needed."""

    def make_safe(self) -> None:
        """Bring the motors to zero after the process that held the link has died.

        Return only once that is known to be so, and raise `RobotError` otherwise. The default
        connects afresh, which also waits for a robot that serves one client at a time.
        """
        robot = self.connect(0.01, time.perf_counter)
        try:
            robot.release()
        finally:
            robot.close()

    def _require_home_offset(self, home_to_centre_m: tuple[float, float] | None) -> None:
        """For a driver whose robot can be homed, and so has this key."""
        if (self.origin == "home") != (home_to_centre_m is not None):
            raise InputError('origin = "home" and home_to_centre_m = [x, y] go together')
