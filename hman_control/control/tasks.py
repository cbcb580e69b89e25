"""The two kinds of trial that the servo can be given."""

from dataclasses import dataclass

from hman_control.control.plan import Plan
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


Task = RecordingTask | TracingTask
