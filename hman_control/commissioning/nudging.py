"""The first forces: open-loop, and no larger than it takes to move the handle."""

import cmath
from dataclasses import replace
from typing import NamedTuple

from hman_control.commissioning.findings import ASKEW, Finding, judged, motor_finding
from hman_control.commissioning.identification import AxisFit, AxisResponse, rough_axis
from hman_control.commissioning.procedure import Procedure
from hman_control.control.pushes import NUDGE_TRAVEL, Nudge
from hman_control.control.robot_model import RobotModel
from hman_control.control.sample import Sample

DRIVE_STAGES = (0.05, 0.15, 0.4)
STRENGTH_TOLERANCE = 1.5
"""The factor within which a nudge tells the mass."""
NOTHING_PULLS = "Check that nothing pulls the handle and the table is level."


class NudgeStage(NamedTuple):
    """The most force that a nudge may grow to, and its wording for the operator."""

    most: float
    words: str


class Nudges(NamedTuple):
    """The results of a nudge along x and one along y."""

    finding: Finding
    samples: list[list[Sample]]
    most: float
    """The ceiling of the stage that it took."""


def stages_in_newtons(procedure: Procedure) -> list[NudgeStage]:
    """Return the stages for a robot whose force scale is known."""
    robot_model = procedure.session.rig
    first = 2 + 1.5 * max(robot_model.profile.dynamics.coulomb_n)
    sizes = sorted({min(size, robot_model.force_limit) for size in (first, 3 * first)})
    return [NudgeStage(size, f"{size:.1f} N") for size in sizes]


def stages_in_drive(nominal: float) -> list[NudgeStage]:
    """Return them for one whose motors are said to pull with `nominal` newtons, for now."""
    return [NudgeStage(2 * nominal * share, f"{share:.0%} of full drive") for share in DRIVE_STAGES]


def travel_of(samples: list[Sample]) -> complex:
    """Return how the handle was displaced."""
    return complex(samples[-1].x - samples[0].x, samples[-1].y - samples[0].y)


def nudge_both_axes(procedure: Procedure, stages: list[NudgeStage]) -> Nudges:
    """Nudge right and away. A larger stage needs the operator's word that nothing is in the way."""
    stage, larger, moves = stages[0], stages[1:], list[list[Sample]]()
    while len(moves) < 2:
        samples = procedure.push(Nudge(len(moves), stage.most))
        if abs(travel_of(samples)) >= NUDGE_TRAVEL / 2:
            moves.append(samples)
            continue
        seen = f"the handle hardly moved at {stage.words}"
        if not larger or not (procedure.rehearsing or _may_grow(procedure, seen, larger[0])):
            fix = "Free the handle, release the hardware stop, and check the amplifiers' power."
            finding = Finding("motors", "failed", seen, f"{NOTHING_PULLS} {fix}")
            return Nudges(finding, moves, stage.most)
        stage = larger.pop(0)
    moved = travel_of(moves[0]), travel_of(moves[1])
    finding = motor_finding(moved)
    if finding.status == "failed":
        finding = _second_opinion(procedure, finding, moved, stage.most)
    return Nudges(finding, moves, stage.most)


def _second_opinion(
    procedure: Procedure, finding: Finding, moved: tuple[complex, complex], most: float
) -> Finding:
    """Blame the wiring only if opposite pushes move the handle opposite ways."""
    for axis, there in enumerate(moved):
        back = travel_of(procedure.push(Nudge(axis, most, sign=-1)))
        if abs(back) < NUDGE_TRAVEL / 2 or abs(cmath.phase(-back / there)) > 2 * ASKEW:
            seen = "opposite pushes do not move the handle opposite ways: something else acts on it"
            fix = f"{NOTHING_PULLS} Take off any cord or weight, let go, and try again."
            return Finding("motors", "failed", seen, fix)
    return replace(finding, fix=f"{NOTHING_PULLS} {finding.fix}")


def rough_axes(
    nudges: Nudges, robot_model: RobotModel, viscous: tuple[float, float] = (0, 0)
) -> list[AxisFit]:
    """Return what the nudges tell of x and y, given any viscosity that is known."""
    motions = (
        AxisResponse(samples, axis, robot_model) for axis, samples in enumerate(nudges.samples)
    )
    return list(map(rough_axis, motions, viscous))


def strength_finding(nudges: Nudges, robot_model: RobotModel) -> Finding:
    """Judge whether the handle gained about the speed that the profile has it gain."""
    dynamics = robot_model.profile.dynamics
    axes = rough_axes(nudges, robot_model, dynamics.viscous_n_s_per_m)
    x, y = (believed / axis.mass for believed, axis in zip(dynamics.mass_kg, axes, strict=True))
    seen = f"it speeds up {x:.1f} times as fast as the profile says along x, and {y:.1f} along y"
    good = all(1 / STRENGTH_TOLERANCE < ratio < STRENGTH_TOLERANCE for ratio in (x, y))
    fix = "The force scale or the mass is wrong, or the handle was held: run `hman calibrate`."
    return judged("strength", good, seen, f"{NOTHING_PULLS} {fix}")


def _may_grow(procedure: Procedure, seen: str, stage: NudgeStage) -> bool:
    question = f"T{seen[1:]}. Is it free, and may the push grow to {stage.words}?"
    return procedure.dialogue.agrees("stronger", question)
