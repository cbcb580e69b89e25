"""What every interaction law takes and gives."""

from typing import NamedTuple, Protocol

from hman_control.control.rig import Gains
from hman_control.control.settings import Settings
from hman_control.learning.generator import Motion
from hman_drivers.robot import State


class Demand(NamedTuple):
    """What a law asks of the motors, before ramps and limits."""

    target: Motion
    stiffness: float
    damping: float
    fx: float
    fy: float
    reference: Motion | None = None
    """What to publish, where the target is not the reference but is tethered to the handle.

    A tethered target, such as the closest point of the curve, moves at the person's own speed.
    Its loop closes through the host even on a robot that renders springs itself.
    """


class Law(Protocol):
    """One way for robot and person to move together."""

    @property
    def s(self) -> float:
        """Progress along the curve in metres, counting laps."""

    @property
    def finished(self) -> bool:
        """Whether the end of an open curve has been reached."""

    def demand(
        self, state: State, dt: float, drive: float, gains: Gains, settings: Settings
    ) -> Demand:
        """Advance by `dt`. `drive` ramps the reference's tempo in from 0 and out to 0."""
