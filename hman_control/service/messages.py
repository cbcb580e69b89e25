"""What the supervisor and the servo say to each other."""

from dataclasses import dataclass

from hman_control.control.settings import Settings
from hman_control.control.tasks import Task
from hman_control.learning.generator import Model
from hman_control.recordings.metadata import Ending, Event, Outcome
from hman_control.recordings.sample import Sample
from hman_control.service.keys import ServerKeys
from hman_drivers.profile import Profile
from hman_drivers.robot import Description


@dataclass(frozen=True)
class Setup:
    """The first order, on which the servo connects."""

    profile: Profile
    period: float
    publish: str | None
    publish_idle: bool
    keys: ServerKeys | None = None


@dataclass(frozen=True)
class Start:
    """Begin a trial."""

    task: Task


@dataclass(frozen=True)
class Pause:
    """Ramp down to damping alone or, with `on` false, approach the curve again and go on."""

    on: bool


@dataclass(frozen=True)
class Finish:
    """Ramp out, and end the trial."""

    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class Stop:
    """Cut the motors at once, and latch."""

    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class Reset:
    """Clear a latched fault."""


@dataclass(frozen=True)
class Adjust:
    """Change the running trial's settings."""

    settings: Settings


@dataclass(frozen=True)
class Mark:
    """Stamp an event with the servo's time."""

    text: str


@dataclass(frozen=True)
class Point:
    """On the simulator, have a hand take the handle to a place. None lets go."""

    place: tuple[float, float] | None


Order = Start | Pause | Finish | Stop | Reset | Adjust | Mark | Point


@dataclass(frozen=True)
class Connected:
    """The robot is readable and unpowered."""

    description: Description
    endpoint: str | None
    realtime: bool


@dataclass(frozen=True)
class Began:
    """The samples that follow are the trial's. It is sent before any force is."""

    powered: bool


@dataclass(frozen=True)
class Releasing:
    """Zero force has been sent, and the robot's confirmation is awaited."""


@dataclass(frozen=True)
class Ended:
    """The trial's last sample has been sent."""

    ending: Ending
    adapted_model: Model | None = None


@dataclass(frozen=True)
class Latched:
    """The reason of the fault that is now latched, or None after a reset."""

    reason: str | None


@dataclass(frozen=True)
class Gone:
    """The servo has let go of the robot for good."""

    reason: str
    bad_input: bool = False


Report = Sample | Event | Connected | Began | Releasing | Ended | Latched | Gone
