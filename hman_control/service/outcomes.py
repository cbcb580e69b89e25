"""Saying truthfully how a trial ended."""

from hman_control.recordings.trial import Trial
from hman_drivers.errors import RobotError


def account_of(trial: Trial) -> str:
    """Return one message on why a trial ended, the state of the motors, and where its data are."""
    ended, timing = trial.metadata.ended, trial.metadata.timing
    if ended.motors_released:
        motors = "The robot is stopped: its motors are at zero."
    elif trial.metadata.robot["has_watchdog"]:
        motors = "The robot's own watchdog should have cut the motors, but it did not confirm that."
    else:
        motors = "THE MOTORS MAY STILL BE POWERED: use the hardware stop."
    data = f"The trial so far is in {trial.path}." if timing and timing.ticks else ""
    return f"{ended.reason or ended.outcome}. {motors} {data}".rstrip()


class TrialError(RobotError):
    """A fault or an emergency stop ended a trial, which was saved up to then."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(account_of(trial))
        self.trial = trial


class TrialInterrupted(KeyboardInterrupt):
    """Ctrl-C or a termination ended a trial, which was saved up to then."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(account_of(trial))
        self.trial = trial
