"""Measuring traces, and comparing generated runs with the people they imitate."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeGuard

import msgspec

from hman_control.analysis.results import Analysis, compared
from hman_control.analysis.summary import Examination, examine
from hman_control.curves.curve import Curve
from hman_control.curves.trace import Trace
from hman_control.files.curves import load_curve
from hman_control.files.traces import TraceSource
from hman_control.files.trials.sources import Source, open_source
from hman_control.files.visits import kept_trials_in
from hman_control.files.writing import PathLike
from hman_drivers.errors import InputError

log = logging.getLogger("hman_control")


@dataclass(frozen=True, eq=False)
class AnalyzedTrace:
    """One trace with all that was found in it."""

    name: str
    source: Source
    curve: Curve | None
    found: Examination | None
    problem: str = ""
    """Why nothing was found, as when a fault ended a trial during its approach."""
    generated: bool = False


def analyses(
    traces: Sequence[TraceSource],
    curve: Curve | PathLike | None,
    generated: Sequence[TraceSource],
    reading: tuple[str | Sequence[str | int] | None, str | None, str | None],
) -> list[Analysis]:
    """Return the analysis of each trace. One of a folder's that has none is left out."""
    results = []
    for each in analyzed_traces(traces, curve, generated, reading):
        if each.found:
            results.append(each.found.analysis)
        elif any(map(is_folder, traces)):
            log.warning("Left out: %s", each.problem)
        else:
            raise InputError(each.problem)
    if not results:
        raise InputError("none of these trials has any steady tracing to measure")
    return results


def analyzed_traces(
    traces: Sequence[TraceSource],
    curve: Curve | PathLike | None,
    generated: Sequence[TraceSource],
    reading: tuple[str | Sequence[str | int] | None, str | None, str | None],
) -> Iterator[AnalyzedTrace]:
    """Yield what `analyze` finds, trace by trace. `reading` is its columns and two units."""
    people: list[TraceSource] = []
    for given in traces:
        people += kept_trials_in(Path(given)) if is_folder(given) else [given]
    if not people:
        raise InputError("name at least one trace")
    if generated and len(people) not in (1, len(generated)):
        raise InputError(
            f"{len(generated)} generated runs cannot be paired with {len(people)} people: "
            "give one run for each person, in the same order, or name one person"
        )
    template = None if curve is None else load_curve(curve)
    names = _told_apart([*people, *generated])
    references: list[tuple[Analysis | None, Curve | None]] = []
    for name, given in zip(names, people, strict=False):
        analyzed = _analyzed(name, open_source(given, *reading), template)
        if generated or (analyzed.found and not references):
            references.append((analyzed.found.analysis if analyzed.found else None, analyzed.curve))
            yield analyzed
        else:
            yield _against(analyzed, *references[0]) if references else analyzed
    for index, (name, run) in enumerate(zip(names[len(people) :], generated, strict=True)):
        person, traced = references[index % len(people)]
        source = open_source(run)
        analyzed = _analyzed(name, source, source.curve(template) or traced)
        yield replace(_against(analyzed, person, traced), generated=True)


def is_folder(source: object) -> TypeGuard[PathLike]:
    """Say whether what was given as a trace is a folder."""
    return isinstance(source, str | os.PathLike) and Path(source).is_dir()


def _analyzed(name: str | None, source: Source, template: Curve | None) -> AnalyzedTrace:
    name, curve = name or source.trace.name, source.curve(template)
    try:
        found = examine(replace(source.steady(), name=name), curve)
    except InputError as error:
        if source.trial is None:
            raise
        return AnalyzedTrace(name, source, curve, None, str(error))
    return AnalyzedTrace(name, source, curve, found)


def _against(
    analyzed: AnalyzedTrace, reference: Analysis | None, traced: Curve | None
) -> AnalyzedTrace:
    if analyzed.found is None or reference is None:
        return analyzed
    if analyzed.curve and traced and not analyzed.curve.same_as(traced):
        # Laps and places of different curves have nothing in common.
        reference = msgspec.structs.replace(reference, laps=None, speed_by_place=None)
    analysis = compared(analyzed.found.analysis, reference)
    return replace(analyzed, found=analyzed.found._replace(analysis=analysis))


def _told_apart(sources: list[TraceSource]) -> list[str | None]:
    """Return the whole path, or a numbered name, for traces whose own names are the same."""
    paths = [os.fspath(each) if isinstance(each, str | os.PathLike) else None for each in sources]
    names = [
        Path(path).stem if path else each.name if isinstance(each, Trace) else "trace"
        for path, each in zip(paths, sources, strict=True)
    ]
    uses = Counter(names)
    return [
        None if uses[name] == 1 else path or f"{name} {number}"
        for number, (name, path) in enumerate(zip(names, paths, strict=True), start=1)
    ]
