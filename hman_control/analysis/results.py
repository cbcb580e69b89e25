"""What the analysis of a trace reports, in SI units: its measures, comparisons and tables."""

import math
from collections.abc import Sequence
from statistics import fmean

import msgspec
from msgspec.structs import replace

Interval = tuple[float, float]
"""95% confidence."""

Rows = list[list[str]]
"""The first row is the header, and the first column names what is in each row."""
UNKNOWN = "-"


class Laps(msgspec.Struct, frozen=True):
    """The whole laps of a trace, in seconds."""

    times_s: tuple[float, ...]
    mean_s: float
    sd_s: float | None


class Distance(msgspec.Struct, frozen=True):
    """The hand's distance from the curve."""

    rms_m: float
    max_m: float


class Comparison(msgspec.Struct, frozen=True):
    """The differences of a trace from another, in per cent of that other."""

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


def measures_table(analyses: Sequence[Analysis]) -> Rows:
    """Return a row per trace. A column that no trace fills is left out."""
    header = ["trace", "v_c (m/s)", "kappa_c (1/m)", "exponent", "whole steady laps"]
    rows = [[*header, "lap time (s)", "off curve (mm)", "SPARC"]]
    for each in analyses:
        laps, distance = each.laps, each.distance
        spread = f" sd {laps.sd_s:.2f}" if laps and laps.sd_s is not None else ""
        rows.append(
            [
                each.name,
                _estimate(each.v_c, each.v_c_interval, ".3f"),
                _estimate(each.kappa_c, each.kappa_c_interval, ".1f")
                if each.kappa_c
                else "no knee",
                _estimate(each.exponent, each.exponent_interval, "z.2f"),
                str(len(laps.times_s)) if laps else UNKNOWN,
                f"{laps.mean_s:.2f}{spread}" if laps else UNKNOWN,
                f"{1e3 * distance.rms_m:.1f} max {1e3 * distance.max_m:.1f}"
                if distance
                else UNKNOWN,
                _number(each.sparc, ".2f"),
            ]
        )
    return without_empty_columns(rows)


def comparisons_table(analyses: Sequence[Analysis]) -> Rows:
    """Return a row of differences per compared trace, or nothing if none is compared."""
    labels, differences = [], []
    for each in analyses:
        if found := each.comparison:
            labels.append(f"{each.name} against {found.against}")
            law = found.v_c_percent, found.kappa_c_percent
            differences.append((*law, found.lap_time_percent, found.speed_by_place_percent))
    if not labels:
        return []
    rows = [["difference (%)", "v_c", "kappa_c", "lap time", "speed by place (RMS)"]]
    for label, (*signed, by_place) in zip(labels, differences, strict=True):
        rows.append([label, *(_number(value, "+z.1f") for value in signed), _number(by_place)])
    if len(labels) > 1:
        columns = zip(*differences, strict=True)
        sizes = [[abs(value) for value in column if value is not None] for column in columns]
        rows.append(["mean size", *(_number(fmean(size) if size else None) for size in sizes)])
    return without_empty_columns(rows)


def _number(value: float | None, form: str = ".1f") -> str:
    return UNKNOWN if value is None else format(value, form)


def _estimate(value: float | None, interval: Interval | None, form: str) -> str:
    span = f" [{interval[0]:{form}}, {interval[1]:{form}}]" if interval else ""
    return _number(value, form) + span


def without_empty_columns(rows: Rows) -> Rows:
    """Return a table without the columns in which nothing is known."""
    filled = [any(cell != UNKNOWN for cell in column[1:]) for column in zip(*rows, strict=True)]
    return [[cell for cell, keep in zip(row, filled, strict=True) if keep] for row in rows]
