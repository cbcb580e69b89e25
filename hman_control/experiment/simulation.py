"""The simulator's part in a visit: standing in for a robot, and a person who does as told."""

from hman_control.control.tasks import RecordingTask, TracingTask
from hman_control.runtime.session import Session
from hman_control.runtime.simulated_time import SimulatedTime
from hman_drivers.errors import InputError
from hman_drivers.profile import FORCE_SCALE, Profile
from hman_sim.profile import SimProfile
from hman_sim.settings import Plant

STALL_TIMEOUT, HEADWAY = 60.0, 0.02
"""Simulated seconds in which a trial must gain so many laps, unless it ends by the clock."""


def stand_in_for(robot: Profile) -> Profile:
    """Return a simulator that is like `robot` as far as its profile tells."""
    if robot.simulated:
        return robot
    strength = robot.scale_keys().get(FORCE_SCALE)
    return SimProfile(
        workspace_m=robot.workspace_m,
        limits=robot.limits,
        dynamics=robot.dynamics,
        force_sensor=robot.has_force_sensor(),
        plant=Plant(newtons_at_full_drive=strength) if strength else Plant(),
    )


def require_simulated_hands(robot: Profile) -> None:
    """Refuse a simulated person who would hold on through a hands-off trial on the wall clock."""
    if (behaviour := robot.person_behaviour()) not in (None, "auto", "absent"):
        raise InputError(
            f"a simulated person who is {behaviour} lets go for a hands-off trial "
            "only in simulated time: use --rehearse"
        )


def cue_person(session: Session, hands_off: bool) -> None:
    """In simulated time, have the person take hold of the handle for a trial, or let go."""
    backend = session.backend
    if isinstance(backend, SimulatedTime) and backend.servo.simulation:
        backend.servo.simulation.cue(hands_off)


class StallCheck:
    """A check that stops a rehearsed trial whose laps would never be reached."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._since: float | None = None
        self._laps = 0.0

    def check(self) -> None:
        """Look at the running trial."""
        session = self._session
        sample, task = session.latest, session.task
        by_laps = isinstance(task, RecordingTask | TracingTask) and not task.extent.duration
        if not (session.simulated_time and sample and by_laps):
            return
        if self._since is None or abs(sample.laps - self._laps) > HEADWAY:
            self._since, self._laps = sample.clock, sample.laps
        elif sample.clock - self._since > STALL_TIMEOUT:
            reason = f"the simulated person gets no further than {sample.laps:.2f} laps"
            session.stop(f"{reason}: give the trial a duration_s", "fault")
