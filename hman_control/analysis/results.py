"""What the analysis of a trace reports. Units are SI, and what cannot be known is None."""

import msgspec

Interval = tuple[float, float]
"""95% confidence."""


class Laps(msgspec.Struct, frozen=True):
    """The whole laps of a trace, in seconds."""

    times_s: tuple[float, ...]
    mean_s: float
    sd_s: float | None


class Distance(msgspec.Struct, frozen=True):
    """How far the hand was from the curve."""

    rms_m: float
    max_m: float


class Comparison(msgspec.Struct, frozen=True):
    """How a trace differs from another, in per cent of that other."""

    against: str
    v_c_percent: float | None
    kappa_c_percent: float | None
    lap_time_percent: float | None
    speed_by_place_percent: float | None
    """The RMS over places on the curve. The other three are signed."""


class Analysis(msgspec.Struct, frozen=True, kw_only=True):
    """The style of one trace."""

    name: str
    duration_s: float
    """Without the rest before and after the movement."""
    cutoff_hz: float | None
    """The low-pass filter that the trace's noise called for, if any."""
    mean_speed: float
    v_c: float | None = None
    """The plateau's speed. Without a knee, it is the speed on the gentlest bends traced."""
    v_c_interval: Interval | None = None
    kappa_c: float | None = None
    kappa_c_interval: Interval | None = None
    knee_identified: bool = False
    exponent: float | None = None
    """β of v ∝ κ^-β beyond the knee, with both left free. The paper fixes it at 1/3."""
    exponent_interval: Interval | None = None
    laps: Laps | None = None
    distance: Distance | None = None
    speed_by_place: tuple[float | None, ...] | None = None
    """The median speed in equal stretches of the curve as it was given, from its start."""
    sparc: float | None = None
    """Spectral arc length, the mean over laps. Nearer to zero is smoother."""
    notes: tuple[str, ...] = ()
    comparison: Comparison | None = None
