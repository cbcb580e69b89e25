"""The section on one trace, or on the trials of one condition."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hman_control.analysis.by_place import by_place, has_places
from hman_control.analysis.power_law import FEWEST_SAMPLES
from hman_control.analysis.summary import Examination
from hman_control.analysis.tables import measures_table
from hman_control.analyzing import Study
from hman_control.arrays import Array
from hman_control.figures.course import events_figure, forces_figure, timing_figure
from hman_control.figures.marks import MOST_POINTS
from hman_control.figures.path import MOST_SEGMENTS, path_figure
from hman_control.figures.power_law import bends_of, power_law_figure
from hman_control.figures.speed import against_model_figure, speed_by_place_figure
from hman_control.figures.velocity_field import velocity_field_figure
from hman_control.learning.generator import Model
from hman_control.recordings.metadata import Metadata
from hman_control.reports import tables
from hman_control.reports.blocks import Picture, Section, Table
from hman_control.reports.modelling import modelled
from hman_drivers.errors import InputError

BANDS = "Lines are medians over the laps, and bands run from the 10th to the 90th percentile."
LONG = "Through time, the line is the local mean and the band holds every value."
TIMING = "Time between samples, less its median, on a scale that is logarithmic either way."
INTERVALS = "Brackets hold 95% confidence intervals."
MANY_EVENTS = 20


def details(title: str, studies: Sequence[Study], model: Model | None) -> Section:
    """Return all that can be shown of traces that follow one curve in one direction."""
    trials = {each.name: each.source.trial.metadata for each in studies if each.source.trial}
    found = [each.found for each in studies if each.found]
    section = Section(title, any(each.robot.get("simulated") for each in trials.values()))
    for study in studies:
        prefix = f"{study.name}: " if len(studies) > 1 else ""
        section.notes += [prefix + note for note in _notes(study, trials.get(study.name))]
    section.blocks.append(
        Table("Trials" if len(trials) > 1 else "Trial", tables.trials_table(trials))
    )
    if found:
        measures = measures_table([each.analysis for each in found])
        steady = " Only the steady part of a trial counts." if trials else ""
        section.blocks.append(Table("Measures", measures, INTERVALS + steady))
        _add_style(section, studies, found)
        _add_model(section, studies, found, model)
    _add_course(section, studies, trials)
    return section


def _notes(study: Study, metadata: Metadata | None) -> list[str]:
    notes = list(study.found.analysis.notes) if study.found else [f"Not measured: {study.problem}"]
    if metadata and (ended := metadata.ended).outcome != "completed":
        notes.insert(0, ": ".join(filter(None, (ended.outcome.capitalize(), ended.reason))))
    return notes + ([f"Notes: {metadata.notes}"] if metadata and metadata.notes else [])


def _add_style(section: Section, studies: Sequence[Study], found: list[Examination]) -> None:
    draw = partial(path_figure, found, studies[0].curve)
    thinned = sum(len(each.motion.t) for each in found) >= MOST_SEGMENTS
    caption = "Stretches from all through the movement." if thinned else "All of the movement."
    section.blocks.append(Picture("path", "Path, coloured by speed", caption, draw))
    if has_places(found[0]):
        caption = "Places count from the start marked on the path. κ is the curvature there."
        draw = partial(speed_by_place_figure, found)
        section.blocks.append(Picture("speed-by-place", "Speed by place", caption, draw))
    if len(bends_of(found)[0]) >= FEWEST_SAMPLES:
        caption = "κ is the curvature of the hand's own path, and grey dots are samples."
        if any(each.analysis.knee_identified for each in found):
            caption += " The upright band is the knee's 95% confidence interval."
        else:
            caption += " The dashed line is a guide, not a fit."
        draw = partial(power_law_figure, found)
        section.blocks.append(Picture("power-law", "Power law", caption, draw))


def _add_model(
    section: Section, studies: Sequence[Study], found: list[Examination], model: Model | None
) -> None:
    if studies[0].generated:
        return
    if (alignment := found[0].alignment) is None:
        need = "a trace that follows its curve" if studies[0].curve else "the curve, from --curve"
        section.notes.append(f"No model is shown: that needs {need}.")
        return
    try:
        generator, runs, origin = modelled(studies, alignment.curve, model)
    except InputError as error:
        section.notes.append(f"No model is shown: {error}.")
        return
    field = partial(velocity_field_figure, generator)
    against = partial(against_model_figure, found, runs, _reference_speeds(studies))
    section.blocks += [
        Picture(
            "velocity-field",
            "Velocity field",
            "What the model asks of a hand near the curve.",
            field,
        ),
        Picture("person-against-model", "Person against model", f"{origin} {BANDS}", against),
    ]


def _reference_speeds(studies: Sequence[Study]) -> Array | None:
    rows = []
    for study in studies:
        trace, columns = study.source.trace, study.source.trace.columns
        if study.found and {"ref_vx", "ref_vy"} <= columns.keys():
            speed = np.hypot(columns["ref_vx"], columns["ref_vy"])
            rows.append(by_place(study.found, np.interp(study.found.motion.t, trace.t, speed)))
    return np.concatenate(rows) if rows else None


def _add_course(section: Section, studies: Sequence[Study], trials: tables.Trials) -> None:
    sources, found = [each.source for each in studies], [each.found for each in studies]
    robot = next(iter(trials.values())).robot if trials else {}
    long = LONG if any(len(each.trace.t) > MOST_POINTS for each in sources) else ""
    if trials:
        how = "measured" if robot.get("person_force") == "measured" else "estimated"
        caption = f"{long} By place, lines are medians over the laps, in bands of 10 to 90%."
        if how == "estimated":
            caption += (
                " The estimate rests on a model of the robot, whose error can be as large as the "
                "force. No hands-off baseline is subtracted here."
            )
        draw = partial(forces_figure, sources, found, how)
        section.blocks.append(Picture("forces", "Forces", caption, draw))
    title = "Speed and events" if trials else "Speed through time"
    events = tables.events_table(trials)
    clock = " This ran in simulated time, where no tick is late." * bool(
        robot.get("simulated_time")
    )
    section.blocks += [
        Picture("events", title, long, partial(events_figure, sources, found)),
        Table(
            f"Events ({len(events) - 1})",
            events,
            folded=len(events) > MANY_EVENTS or len(trials) > 1,
        ),
        Picture(
            "timing",
            "Timing",
            f"{TIMING} {long}{clock}",
            partial(timing_figure, sources),
        ),
        Table("The loop", tables.timing_table(trials), "Median / 99th percentile / maximum."),
        Table("Settings", tables.settings_table(trials), folded=True),
    ]
