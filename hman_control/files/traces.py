"""Traces from users' files, arrays and tables, all under the same checks."""

import csv
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hman_control.arrays import Array
from hman_control.curves.trace import Trace
from hman_control.files.columns import column_in_si, find_columns, positions_in_si
from hman_control.files.matlab import read_matlab
from hman_control.files.reading import require_not_json
from hman_control.files.tables import BLOCK_LINES, NumericTable, inert, read_table
from hman_control.files.writing import PathLike, atomic_path, is_trial_metadata
from hman_drivers.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

TraceSource: TypeAlias = "Trace | PathLike | Mapping[str, ArrayLike] | DataFrame | ArrayLike"

FARTHEST = 3.0
"""Metres: beyond any arm's reach, and beyond the paper's largest offline curve."""
SHORTEST_PERIOD, LONGEST_PERIOD = 5e-5, 0.45
"""Seconds between samples. Milliseconds at 2 kHz, taken for seconds, would give 0.5."""


def read_trace(
    source: TraceSource,
    *,
    columns: str | Sequence[str | int] | None = None,
    time_unit: str | None = None,
    length_unit: str | None = None,
) -> Trace:
    """Return the trace in a CSV, TSV or MATLAB file, a table of columns, or rows of t, x, y.

    `columns` names time, x and y, or numbers them from 1. It and the units are needed only
    where the header does not say. Rows with no time or no position are gaps, and are left out.
    """
    if isinstance(source, Trace):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        name, table = path.stem, _file_table(path)
    else:
        name, table = "trace", _memory_table(source)
    found = find_columns(table, "txy", columns)
    t, stated_time = column_in_si(table, found[0], "t", time_unit)
    xy, stated_length = positions_in_si(table, found[1], found[2], length_unit)
    rows, t = _timed_rows(table, t, xy)
    xy = xy[rows]
    _check_lengths(table.source, xy, stated_length)
    _check_times(table.source, t, stated_time)
    further = {
        heading: column[rows]
        for index, (heading, column) in enumerate(zip(table.names, table.columns, strict=True))
        if heading and index not in found and heading not in ("t", "x", "y")
        if index not in table.text or np.isfinite(column).mean() > 0.5
    }
    return Trace(t, xy, name, further)


def write_trace(trace: Trace, path: PathLike, force: bool = False) -> None:
    """Write t, x, y and any further columns as CSV, to the nanosecond and the nanometre."""
    values = np.column_stack([trace.t, trace.xy, *trace.columns.values()])
    separator = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    row = separator.join(["%.9f"] * 3 + ["%.12g"] * len(trace.columns)) + "\n"
    names = [*"txy", *map(inert, trace.columns)]
    with atomic_path(path, force) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, lineterminator="\n").writerow(names)
        for start in range(0, len(values), BLOCK_LINES):
            block = values[start : start + BLOCK_LINES]
            file.write(row * len(block) % tuple(block.ravel().tolist()))


def _file_table(path: Path) -> NumericTable:
    require_not_json(path)
    if path.suffix.lower() == ".mat":
        return read_matlab(path)
    is_trial = path.name and is_trial_metadata(path.with_suffix(".json"))
    return read_table(path, appended=True if is_trial else None)


def _memory_table(source: Any) -> NumericTable:
    table = NumericTable("the trace", [], [])
    try:
        if hasattr(source, "reset_index") and source.index.name not in (None, *source):
            source = source.reset_index()
        if hasattr(source, "items"):
            named = [(str(key) if isinstance(key, str) else "", v) for key, v in source.items()]
        elif (array := np.asarray(source)).dtype.names:
            named = [(name, array[name]) for name in array.dtype.names]
        else:
            is_by_row = isinstance(source, tuple) or array.shape[0] == 3 < array.shape[1]
            named = [("", column) for column in (array if is_by_row else array.T)]
        for index, (name, values) in enumerate(named):
            table.names.append(name)
            try:
                table.columns.append(_numbers(np.asarray(values)))
            except (TypeError, ValueError):
                table.columns.append(np.full(len(values), np.nan))
                table.text[index] = f"column {name or index + 1} has text"
        (_length,) = {column.shape for column in table.columns}.pop()
        if all(column.shape == (_length,) for column in table.columns):
            return table
    except (TypeError, ValueError, LookupError):
        pass
    raise InputError("a trace must be a file, rows of t, x, y, or equally long named columns")


def _numbers(values: NDArray[Any]) -> Array:
    if values.dtype.kind in "mM":
        values = (values - values[~np.isnat(values)][0]) / np.timedelta64(1, "s")
    return values.astype(float)


def _timed_rows(table: NumericTable, t: Array, xy: Array) -> tuple[NDArray[np.intp], Array]:
    """Return the rows to keep, and strictly increasing times for them."""
    samples = np.column_stack([t, xy])
    if (huge := np.abs(samples) > 1e20).any():
        where = table.where(int(huge.any(axis=1).argmax()))
        raise InputError(f"{table.source}: {where} has an infinite or huge time or position")
    rows = np.flatnonzero(~np.isnan(samples).any(axis=1))
    changes = np.diff(samples[rows], axis=0, prepend=-np.inf)
    if (changes[:, 0] < 0).any():
        at = int(np.argmax(changes[:, 0] < 0))
        raise InputError(
            f"{table.source}: time runs backwards at {table.where(rows[at])}, from "
            f"{t[rows[at - 1]]:.12g} to {t[rows[at]]:.12g} s. Keep one trial per file, in order"
        )
    rows = rows[changes.any(axis=1)]
    stamps, first, counts = np.unique(t[rows], return_index=True, return_counts=True)
    if len(stamps) < 2:
        raise InputError(f"{table.source} needs positions at two or more different times")
    if len(rows) < 2 * len(stamps):
        return rows[first], stamps
    # The clock is coarser than the sampling, so each tick's samples are spread over that tick.
    ticks = np.diff(stamps, append=np.inf)
    periods = np.minimum(ticks, np.median(ticks[:-1])) / counts
    within = np.arange(len(rows)) - np.repeat(first, counts)
    return rows, t[rows] + within * np.repeat(periods, counts)


def _check_lengths(source: str, xy: Array, unit: str | None) -> None:
    across = float(np.ptp(xy, axis=0).max())
    reach = max(across, float(np.abs(xy).max()))
    if reach > FARTHEST:
        fix = "correct the unit" if unit else "give --length-unit mm (or cm, if they are in that)"
        raise InputError(
            f"{source}: positions span or reach {reach:.4g} m, more than an arm can. "
            f"They look like millimetres taken for metres: {fix}"
        )
    if unit not in (None, "m") and 0 < across < 1e-3:
        raise InputError(f"{source}: the hand moves under 1 mm in all. Is it really in {unit}?")


def _check_times(source: str, t: Array, unit: str | None) -> None:
    period = float(np.median(np.diff(t)))
    if period > (LONGEST_PERIOD if unit is None else 4):
        likely = "ms" if period < 400 else "us" if period < 4e5 else "ns"
        fix = "correct the unit" if unit else f"give --time-unit {likely} (or s, if that is so)"
        raise InputError(f"{source}: samples are {period:.4g} s apart, too slow for a hand: {fix}")
    if period < SHORTEST_PERIOD:
        raise InputError(f"{source}: samples are only {period:.2g} s apart: check the time unit")
