"""Analyses as rows of text, for a terminal or a page to lay out."""

from collections.abc import Sequence
from statistics import fmean

from hman_control.analysis.results import Analysis, Interval

Rows = list[list[str]]
"""The first row is the header, and the first column names what is in each row."""
UNKNOWN = "-"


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
