"""The steps with the motors off: a hand moves the handle along a ruler."""

import math
from typing import NamedTuple

from hman_control.commissioning.findings import Finding, encoder_finding, heading, judged
from hman_control.commissioning.procedure import NEAR_CENTRE, Procedure
from hman_control.commissioning.profiles import FINEST_STEP
from hman_drivers.errors import RobotError
from hman_drivers.profile import LENGTH_SCALE, Profile

TOLERANCE = 0.02
"""Two millimetres at each end of a 200 mm stroke."""
HOME_TOLERANCE = 0.015
SHORTEST = 0.45
"""The share of the workspace that a stroke must cover, for a ruler to be exact enough."""
_STROKES = (
    ("left", "near the middle of the left edge", "right", "straight to the right"),
    ("near", "near the middle of the edge closest to you", "away", "straight away from you"),
)


class Strokes(NamedTuple):
    """One stroke to the right and one away from the person."""

    read: tuple[complex, complex]
    measured: tuple[float, float]

    @property
    def encoders(self) -> Finding:
        """Whether the encoders are wired as they should be."""
        return encoder_finding(self.read)

    @property
    def along_axes(self) -> bool:
        """Whether each was read along some axis, without which there is no telling the scale."""
        return all(move and heading(move) != "diagonally" for move in self.read)

    @property
    def scales(self) -> tuple[float, float]:
        """True metres for each metre read, along x and y, whichever way the encoders are wired."""
        x, y = (max(abs(move.real), abs(move.imag)) for move in self.read)
        return self.measured[0] / x, self.measured[1] / y

    @property
    def scale(self) -> float:
        """The mean of `scales`."""
        return sum(self.scales) / 2


def measure_strokes(procedure: Procedure) -> Strokes:
    """Guide the operator through both strokes."""
    if not procedure.rehearsing:
        procedure.dialogue.tell(
            "The motors are off. Stand where the person will sit, with a ruler."
        )
    (right, across), (away, deep) = _stroke(procedure, 0), _stroke(procedure, 1)
    return Strokes((right, away), (across, deep))


def scale_finding(strokes: Strokes, profile: Profile) -> Finding:
    """Judge a profile's length scale, by strokes that were read `in_counts`."""
    if (mismatch := axes_finding(strokes)).status == "failed":
        return mismatch
    believed, fix = 1.0, "Correct the length scale in the robot's own controller."
    if LENGTH_SCALE in (scales := profile.scale_keys()):
        believed = (scales[LENGTH_SCALE] or math.nan) / FINEST_STEP
        fix = f"{LENGTH_SCALE} is about {FINEST_STEP * strokes.scale:.4g}: run `hman calibrate`."
    x, y = (100 * believed / scale for scale in strokes.scales)
    seen = f"100 mm reads as {x:.1f} mm along x, and {y:.1f} mm along y"
    if math.isnan(believed):
        seen = f"the profile has no {LENGTH_SCALE}"
    return judged("scale", abs(believed / strokes.scale - 1) <= TOLERANCE, seen, fix)


def axes_finding(strokes: Strokes) -> Finding:
    """Judge whether the two axes have one scale, as they must with one cable."""
    x, y = strokes.scales
    apart = abs(x - y) / strokes.scale
    fix = "Measure again. If they still differ, look for a slipping cable or pulley."
    return judged("scale", apart <= 1.5 * TOLERANCE, f"x and y differ by {apart:.1%}", fix)


def centre_finding(procedure: Procedure) -> Finding:
    """Have the handle put back at the centre, and judge where it is read to be."""
    place = procedure.recentre()
    if place is not None and abs(place) > NEAR_CENTRE:
        procedure.dialogue.tell(f"It reads {1e3 * abs(place):.0f} mm from the centre. Look again.")
        place = procedure.recentre()
    return _at_centre(place, "It was not centred at first, or counts were lost. Start again.")


def home_finding(procedure: Procedure) -> Finding:
    """Judge where a centred handle is read to be by a robot that has been homed."""
    fix = "Home the robot. If it is homed, add that reading to home_to_centre_m."
    return _at_centre(procedure.resting_place(), fix, HOME_TOLERANCE)


def _at_centre(place: complex | None, fix: str, within: float = NEAR_CENTRE) -> Finding:
    if place is None:
        return Finding("centre", "failed", "the handle does not come to rest", "Level the robot.")
    seen = f"the centre reads ({place.real:+z.3f}, {place.imag:+z.3f}) m"
    return judged("centre", abs(place) <= within, seen, fix)


def _stroke(procedure: Procedure, axis: int) -> tuple[complex, float]:
    size = procedure.session.profile.workspace_m[axis]
    if procedure.rehearsing:
        end = 0.35 * size * (1, 1j)[axis]
        procedure.place_by_simulated_hand(-end)
        first = _reading(procedure)
        procedure.place_by_simulated_hand(end)
        return _reading(procedure) - first, 2 * abs(end)
    start_topic, start, end_topic, way = _STROKES[axis]
    procedure.dialogue.wait(
        start_topic, f"Put the handle {start}, and note its place on the ruler."
    )
    first = _reading(procedure)
    text = (
        f"Move it {way} by about {round(75 * size) * 10} mm, and leave it there. "
        "Exactly how far did it move?"
    )
    measured = procedure.dialogue.length(end_topic, text, SHORTEST * size, 2 * size)
    return _reading(procedure) - first, measured


def _reading(procedure: Procedure) -> complex:
    if (place := procedure.resting_place()) is None:
        raise RobotError("the reading does not come to rest: keep the handle still when you answer")
    return place
