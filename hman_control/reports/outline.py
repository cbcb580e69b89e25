"""Which sections a report has: an overview of several traces or of a visit, then the details."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from hman_control.analysis.summary import Examination
from hman_control.analysis.tables import comparisons_table, measures_table
from hman_control.analyzing import Study
from hman_control.curves.curve import Curve
from hman_control.figures.conditions import conditions_figure
from hman_control.figures.speed import LOOKS, speeds_compared_figure
from hman_control.learning.generator import Model
from hman_control.reports.blocks import Picture, Section, Table
from hman_control.reports.details import INTERVALS, details
from hman_control.reports.tables import results_table
from hman_control.visits.contents import Visits

Group = tuple[str, list[Study]]


def outline(studies: Sequence[Study], model: Model | None, by_condition: bool) -> list[Section]:
    """Return the sections. With `by_condition`, a visit's trials of one condition share one."""
    visits = Visits()
    paths = [each.source.trial.path for each in studies if each.source.trial and by_condition]
    folders = list(dict.fromkeys(path.parent for path in paths if visits.of(path)))
    groups = _groups(studies, visits, folders)
    sections = [details(title, group, model) for title, group in groups]
    if len(studies) == 1 and not folders:
        return sections
    overview = Section("Overview", any(section.simulated for section in sections))
    for folder in folders:
        attempts = visits.attempts_in(folder)
        of = f" of {folder.name}" if len(folders) > 1 else ""
        draw = partial(conditions_figure, [each for each in attempts if each.attempt.kept])
        overview.blocks += [
            Picture("conditions", f"Conditions{of}", "A dot is a trial that was kept.", draw),
            Table(f"Results{of}", results_table(attempts), "Figures show only the trials kept."),
        ]
    overview.blocks += _speeds_compared(groups)
    analyses = [each.found.analysis for each in studies if each.found]
    if analyses and not folders:
        overview.blocks += [
            Table("Measures", measures_table(analyses), INTERVALS),
            Table("Differences", comparisons_table(analyses)),
        ]
    return [overview, *sections]


def _groups(studies: Sequence[Study], visits: Visits, folders: list[Path]) -> list[Group]:
    groups: dict[object, Group] = {}
    for study in studies:
        trial, alignment = study.source.trial, study.found and study.found.alignment
        made = visits.of(trial.path) if trial and trial.path.parent in folders else None
        key: object = study
        title = study.name
        if trial and made and alignment:
            key = trial.path.parent, made.condition, alignment.reversed
            title = made.condition + ", reversed" * alignment.reversed
            if len(folders) > 1:
                title = f"{trial.path.parent.name}: {title}"
            study = _renamed(study, f"trial {made.number}")
        groups.setdefault(key, (title, []))[1].append(study)
    return list(groups.values())


def _renamed(study: Study, name: str) -> Study:
    assert study.found is not None
    analysis = msgspec.structs.replace(study.found.analysis, name=name)
    return replace(study, name=name, found=study.found._replace(analysis=analysis))


def _speeds_compared(groups: list[Group]) -> list[Picture]:
    """Return a picture for each curve that several groups traced in the same direction."""
    by_curve: dict[Curve, list[tuple[str, list[Examination]]]] = {}
    for title, studies in groups:
        found = [each.found for each in studies if each.found]
        if found and (alignment := found[0].alignment):
            curve = next(
                (each for each in by_curve if each.same_as(alignment.curve)), alignment.curve
            )
            by_curve.setdefault(curve, []).append((title, found))
    return [
        Picture(
            "speeds-compared",
            f"Speed by place on {curve.name}",
            "Medians over the laps.",
            partial(speeds_compared_figure, sharing[first : first + len(LOOKS)]),
        )
        for curve, sharing in by_curve.items()
        if len(sharing) > 1
        for first in range(0, len(sharing), len(LOOKS))
    ]
