"""A cord from the handle to the left, tied to a spring gauge or over a pulley to a weight."""

from dataclasses import dataclass

GRAVITY = 9.81
CORD_STIFFNESS = 3000.0


@dataclass
class Cord:
    """It pulls toward -x once the handle is beyond `taut_at`. A weight's inertia is left out."""

    taut_at: float
    stiffness: float
    most: float
    """The tension at which the weight leaves its support."""
    highest: float = 0.0
    """The highest tension so far, as the gauge's drag pointer shows."""

    def tension(self, x: float) -> float:
        """Return the pull with the handle at `x`."""
        pull = min(max(self.stiffness * (x - self.taut_at), 0.0), self.most)
        self.highest = max(self.highest, pull)
        return pull
