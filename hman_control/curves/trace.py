"""A movement of the hand through time."""

from dataclasses import dataclass, field

from hman_control.arrays import Array


@dataclass(frozen=True, eq=False)
class Trace:
    """A movement of the hand through time.

    Times are in seconds, strictly increasing but maybe uneven, and positions in metres.
    """

    t: Array
    xy: Array
    name: str = "trace"
    columns: dict[str, Array] = field(default_factory=dict)
    """Any further numeric columns by name, such as a trial's `ref_x` and `fx`."""

    @property
    def duration(self) -> float:
        """Seconds from the first sample to the last."""
        return float(self.t[-1] - self.t[0])
