"""Measuring traces, and comparing generated runs with the people they imitate."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import Any, overload

from msgspec.structs import replace

from hman_control.analysis.comparison import compared
from hman_control.analysis.results import Analysis
from hman_control.analysis.summary import analyze_trace
from hman_control.curves.curve import Curve
from hman_control.files.curves import load_curve
from hman_control.files.traces import TraceSource, read_trace
from hman_control.files.writing import PathLike
from hman_control.traces.trace import Trace
from hman_drivers.errors import InputError


@overload
def analyze(
    traces: Trace | PathLike,
    curve: Curve | PathLike | None = None,
    *,
    columns: str | Sequence[str | int] | None = None,
    time_unit: str | None = None,
    length_unit: str | None = None,
) -> Analysis: ...


@overload
def analyze(
    traces: list[Any],
    curve: Curve | PathLike | None = None,
    *,
    generated: Sequence[TraceSource] = (),
    columns: str | Sequence[str | int] | None = None,
    time_unit: str | None = None,
    length_unit: str | None = None,
) -> list[Analysis]: ...


def analyze(
    traces: "TraceSource | list[TraceSource]",
    curve: Curve | PathLike | None = None,
    *,
    generated: Sequence[TraceSource] = (),
    columns: str | Sequence[str | int] | None = None,
    time_unit: str | None = None,
    length_unit: str | None = None,
) -> Analysis | list[Analysis]:
    """Return the analysis of one trace, or a list of analyses for a list of traces.

    Each trace after the first is compared with the first. If `generated` runs are given, they
    follow in the result, and each is compared with the person in the same position instead, or
    with the only person. `columns` and the units apply to `traces` alone.
    """
    people = traces if isinstance(traces, list) else [traces]
    if not people:
        raise InputError("name at least one trace")
    if generated and len(people) not in (1, len(generated)):
        raise InputError(
            f"{len(generated)} generated runs cannot be paired with {len(people)} people: "
            "give one run for each person, in the same order, or name one person"
        )
    template = None if curve is None else load_curve(curve)
    results = [
        analyze_trace(
            read_trace(source, columns=columns, time_unit=time_unit, length_unit=length_unit),
            template,
        )
        for source in people
    ]
    results += [analyze_trace(read_trace(source), template) for source in generated]
    results = _told_apart(results, [*people, *generated])
    if generated:
        shown, made = results[: len(people)], results[len(people) :]
        return shown + [compared(run, shown[i % len(shown)]) for i, run in enumerate(made)]
    if isinstance(traces, list):
        return results[:1] + [compared(other, results[0]) for other in results[1:]]
    return results[0]


def _told_apart(results: list[Analysis], sources: list[TraceSource]) -> list[Analysis]:
    """Name traces by their whole path, or number them, where their own names are the same."""
    uses = Counter(result.name for result in results)
    return [
        result
        if uses[result.name] == 1
        else replace(
            result,
            name=str(source) if isinstance(source, str | os.PathLike) else f"{result.name} {i}",
        )
        for i, (result, source) in enumerate(zip(results, sources, strict=True), start=1)
    ]
