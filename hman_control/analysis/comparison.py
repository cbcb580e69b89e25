"""How one trace's measures differ from another's."""

import math

from msgspec.structs import replace

from hman_control.analysis.results import Analysis, Comparison


def compared(analysis: Analysis, reference: Analysis) -> Analysis:
    """Return `analysis` with its differences from `reference`, which is usually the person's."""
    places = zip(analysis.speed_by_place or (), reference.speed_by_place or (), strict=False)
    errors = [error for pair in places if (error := _percent(*pair)) is not None]
    laps = (each.laps.mean_s if each.laps else None for each in (analysis, reference))
    comparison = Comparison(
        against=reference.name,
        v_c_percent=_percent(analysis.v_c, reference.v_c),
        kappa_c_percent=_percent(analysis.kappa_c, reference.kappa_c),
        lap_time_percent=_percent(*laps),
        speed_by_place_percent=math.hypot(*errors) / math.sqrt(len(errors)) if errors else None,
    )
    return replace(analysis, comparison=comparison)


def _percent(value: float | None, reference: float | None) -> float | None:
    return None if value is None or not reference else 100 * (value / reference - 1)
