"""The profile of the simulated robot."""

from typing import ClassVar, cast

from hman_drivers.profile import Profile
from hman_drivers.robot import Clock, Robot, Simulation
from hman_sim.robot import SimRobot
from hman_sim.settings import LinkDelay, PersonSettings, Plant, Seed
from hman_sim.world import World


class SimProfile(Profile, frozen=True, kw_only=True):
    """The profile of a simulated H-Man, with a simulated person at it."""

    driver: str = "sim"
    seed: Seed = 0
    link_delay_s: LinkDelay = 0.005
    """The whole round trip: half of it ages each reading, and half delays each command."""
    force_sensor: bool = False
    plant: Plant = Plant()
    person: PersonSettings = PersonSettings()

    simulated: ClassVar[bool] = True

    def connect(self, period: float, clock: Clock) -> SimRobot:
        """Start a fresh world, which keeps up with `clock`."""
        return SimRobot(self.new_world(clock()), clock, self.link_delay_s, self.force_sensor)

    def new_world(self, time: float) -> World:
        """Return the world that this profile describes, starting at `time`."""
        return World(
            self.plant,
            self.person,
            dynamics=self.dynamics,
            workspace=self.workspace_m,
            seed=self.seed,
            time=time,
        )

    def make_safe(self) -> None:
        """Do nothing: the simulated motors ended with the process that held them."""

    def simulation(self, robot: Robot) -> Simulation:
        """Return the robot itself, which also directs its person."""
        return cast(SimRobot, robot)

    def person_behaviour(self) -> str:
        """Return `[person] behaviour`."""
        return self.person.behaviour
