"""What training found, kept with the model."""

import msgspec

from hman_drivers.errors import require_range


class TrialReport(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One demonstration. Its file's name is left out, since that may identify the person."""

    curve: str
    reversed: bool
    """Whether it was traced against the curve's own direction."""
    laps: float
    seconds_used: float
    seconds_dropped: float
    """Pauses, false starts, spikes and gaps."""


class Report(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Errors of speed by place, as RMS per cent, on stretches of time that each fit left out."""

    trials: tuple[TrialReport, ...]
    model_error: float
    power_law_error: float
    constant_speed_error: float
    whole_laps: bool
    """False if the demonstrations were too short to hold out anything but parts of a lap."""

    def __post_init__(self) -> None:
        for error in (self.model_error, self.power_law_error, self.constant_speed_error):
            require_range("a held-out error", error, 0, 1e6, "%")
