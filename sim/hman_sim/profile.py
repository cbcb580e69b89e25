"""The profile of the simulated robot."""

from typing import TYPE_CHECKING, ClassVar

from hman_drivers.profile import Profile
from hman_drivers.robot import Clock
from hman_sim.settings import LinkDelay, PersonSettings, Plant, Seed

if TYPE_CHECKING:
    from hman_sim.robot import SimRobot


class SimProfile(Profile, frozen=True, kw_only=True):
    """A simulated H-Man, with a simulated person at it."""

    driver: str = "sim"
    seed: Seed = 0
    link_delay_s: LinkDelay = 0.005
    """The whole round trip: half of it ages each reading, and half delays each command."""
    force_sensor: bool = False
    plant: Plant = Plant()
    person: PersonSettings = PersonSettings()

    simulated: ClassVar[bool] = True

    def connect(self, period: float, clock: Clock) -> "SimRobot":
        """Start a fresh world, which keeps up with `clock`."""
        from hman_sim.robot import SimRobot

        return SimRobot(self, clock)

    def make_safe(self) -> None:
        """Do nothing: the simulated motors ended with the process that held them."""
