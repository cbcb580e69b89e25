"""What the controller needs of a learned model: a reference that it can step."""

from typing import Literal, Protocol

from hman_control.curves.curve import Curve

PathKind = Literal["exact", "personal"]

Motion = tuple[float, float, float, float]
"""x, y, vx, vy."""


class Generator(Protocol):
    """A self-looped motion along one curve, in the curve's direction.

    The servo unpickles it and steps it every tick, so it needs NumPy alone, holds no closures,
    and allocates nothing that outlives a step.
    """

    curve: Curve
    s: float
    """Progress along `curve` in metres. On a closed curve it keeps growing, lap after lap."""

    def seek(self, s: float) -> Motion:
        """Jump to progress `s`, into the motion that a run passing there would have."""

    def step(self, dt: float) -> Motion:
        """Advance by `dt` seconds, which may be zero and may differ from call to call.

        At the end of an open curve `s` stays at the curve's length and the position holds.
        """

    def velocity_at(self, s: float, x: float, y: float) -> tuple[float, float]:
        """Return the ELM's velocity for a hand at (x, y), whose closest point is at `s`."""


class Model(Protocol):
    """A person's learned way of tracing."""

    def generator(
        self, curve: Curve, path: PathKind = "exact", variability_seed: int | None = None
    ) -> Generator:
        """Return a generator at the start of `curve`. A seed adds lap-to-lap variability."""
