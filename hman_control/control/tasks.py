"""The kinds of trial that the servo can be given."""

from collections.abc import Iterable
from dataclasses import dataclass

from hman_control.control.plan import Plan
from hman_control.control.pushes import Push
from hman_control.control.rig import Rig
from hman_control.control.settings import Extent, Settings
from hman_control.curves.curve import Curve


@dataclass(frozen=True)
class RecordingTask:
    """Watch a person trace a curve, with the motors off."""

    curve: Curve
    extent: Extent


@dataclass(frozen=True)
class TracingTask:
    """Trace a planned curve together."""

    plan: Plan
    settings: Settings
    extent: Extent

    @property
    def curve(self) -> Curve:
        """The curve that is traced."""
        return self.plan.generator.curve


@dataclass(frozen=True)
class ProbeTask:
    """Give one brief push for commissioning, with nobody holding the handle."""

    push: Push
    curve = None


Task = RecordingTask | TracingTask | ProbeTask


def common_slowdown(tasks: Iterable[TracingTask], rig: Rig) -> float:
    """Return the one factor, at most 1, on every task's tempo that keeps all within the limits.

    Slowing each only as far as it needs would undo their equal lap times.
    """
    needs = [
        # Rounding must not leave a slowed tempo a hair over its limit.
        task.plan.fastest_tempo(rig) / task.settings.tempo * (1 - 1e-12)
        for task in tasks
        if task.settings.mode != "follow"
    ]
    return min([1.0, *needs])
