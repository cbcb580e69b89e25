"""What a user may choose about a powered trial, and for how long any trial runs."""

from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from hman_control.learning.model import PathKind
from hman_drivers.errors import InputError, require_range
from hman_drivers.keys import checked_table
from hman_drivers.profile import SettingsTable

LOWEST_RATE, HIGHEST_RATE = 100, 2000
"""In Hz."""


def require_rate(rate: float) -> None:
    """Refuse a rate that the loop cannot run at."""
    require_range("the rate", rate, LOWEST_RATE, HIGHEST_RATE, "Hz")


ModeName = Literal["lead", "assist", "follow"]
ProfileName = Literal["learned", "power-law", "constant", "inverse"]

LONGEST_TRIAL = 24 * 3600.0


class Settings(SettingsTable, frozen=True, kw_only=True):
    """How robot and person trace together."""

    mode: ModeName = "lead"
    path: PathKind = "exact"
    profile: ProfileName = "learned"
    """How speed varies along the path. All of them take the learned lap time."""
    exponent: Annotated[float, Meta(ge=-1, le=1)] | None = None
    """β, by default 1/3: speed goes as curvature^-β for "power-law", and ^β for "inverse"."""
    tempo: Annotated[float, Meta(ge=0.01, le=3)] = 1.0
    """A factor on the learned speed."""
    stiffness_n_per_m: Annotated[float, Meta(ge=0, le=5000)] = 1000.0
    """At 1000, a handle 2 mm off the reference is pulled back with 2 N. Capped for stability."""
    damping_n_s_per_m: Annotated[float, Meta(ge=0, le=200)] | None = None
    """By default, what damps the stiffness well for the robot's mass."""
    fixed_timing: bool = False
    """In lead mode, the reference never waits for a person who holds back."""
    variability_seed: Annotated[int, Meta(ge=0)] | None = None
    tunnel_m: Annotated[float, Meta(ge=0, le=0.1)] = 0.008
    """In assist mode, how far to either side of the path the person moves freely."""
    pace_tolerance: Annotated[float, Meta(ge=0, le=0.9)] = 0.3
    """In assist mode, 0.3 leaves the person free from 0.7 of the pace up to 1/0.7 of it."""
    fade: bool = True
    """In assist mode, help fades from lap to lap as the person improves."""
    adapt: bool = False
    """Tempo and phase adapt to the partner, and so does the readout of the learned profile."""
    adapt_readout: bool = True
    """False keeps the learned speed profile and path as they are, while the rest adapts."""

    def __post_init__(self) -> None:
        if self.exponent is not None and self.profile not in ("power-law", "inverse"):
            raise InputError(
                f"the {self.profile} profile has no exponent: choose power-law or inverse"
            )
        if self.variability_seed is not None and self.profile != "learned":
            raise InputError(f"the {self.profile} profile has no variability: leave the seed out")
        if self.adapt and self.fixed_timing:
            raise InputError("timing cannot both be fixed and adapt: choose one of them")

    def changed(self, **changes: object) -> "Settings":
        """Return these settings with changes, all checked."""
        # NumPy's scalars, such as a sweep of exponents yields, are not Python's to msgspec.
        values = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in (msgspec.structs.asdict(self) | changes).items()
        }
        try:
            return msgspec.convert(values, Settings)
        except msgspec.ValidationError:
            # Too slow to come first during a trial, but it words the error for a person.
            return checked_table(values, Settings)


LIVE_SETTINGS = frozenset(
    {"mode", "tempo", "stiffness_n_per_m", "damping_n_s_per_m", "fixed_timing"}
    | {"tunnel_m", "pace_tolerance", "fade"}
)
"""The settings that can change while a trial runs."""


class Extent(SettingsTable, frozen=True):
    """When a trial ends: after some seconds or some laps. Approaches and pauses do not count."""

    duration: float | None = None
    laps: float | None = None

    def __post_init__(self) -> None:
        if self.duration is not None and self.laps is not None:
            raise InputError("give a duration or a number of laps, not both")
        if self.duration is not None:
            require_range("the duration", self.duration, 0.01, LONGEST_TRIAL, "s")
        if self.laps is not None:
            require_range("the number of laps", self.laps, 0.01, 10_000)

    def require_end(self) -> None:
        """Refuse an extent that would never end."""
        if self.duration is None and self.laps is None:
            raise InputError("say when to end: give a duration (--duration) or laps (--laps)")

    def reached(self, elapsed: float, laps: float) -> bool:
        """Tell whether the trial is over."""
        if self.laps is not None and laps >= self.laps:
            return True
        return elapsed >= (self.duration or LONGEST_TRIAL) - 1e-9
