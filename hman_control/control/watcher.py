"""One trial with the motors off."""

from hman_control.control.faults import WATCHDOG
from hman_control.control.lap_counter import LapCounter
from hman_control.control.states import Phase
from hman_control.control.tasks import RecordingTask
from hman_drivers.robot import State


class Watcher:
    """Counts seconds and laps. It has no way to give a command."""

    phase = Phase.RECORDING

    def __init__(self, task: RecordingTask) -> None:
        self._extent, self._counter = task.extent, LapCounter(task.curve)
        self.elapsed = self.laps = 0.0
        self._over = False

    def finish(self) -> None:
        """End at the next tick."""
        self._over = True

    def goes_on(self, state: State, dt: float) -> bool:
        """Count a tick, and tell whether the trial has more."""
        over = self._over or self._extent.reached(self.elapsed, self.laps)
        self.elapsed += min(dt, WATCHDOG)  # A stall must not stand in for samples.
        self.laps = self._counter.update(state.x, state.y)
        return not over
