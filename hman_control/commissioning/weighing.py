"""The force scale: the robot draws on a cord, against a load that the operator knows."""

from hman_control.commissioning.bench import Bench
from hman_control.commissioning.dialogue import FORCES, WEIGHTS, Question
from hman_control.commissioning.findings import CalibrationError, Finding
from hman_control.commissioning.identification import Axis, Load, Motion, fitted_load
from hman_control.control.pushes import PULL_TRAVEL, Pull
from hman_control.control.rig import Gains
from hman_drivers.errors import InputError

HARDEST = 8.0
"""The pull is held to what would speed the bare handle up by this many m/s²: 12 N for 1.5 kg."""
LOADS = 1.0, 30.0
ATTEMPTS = 3
SET_UP = (
    "With the handle at the centre, tie a cord to it that leads straight to the left, level and "
    "just taut. Either run it over a pulley to a weight of about 500 g that rests on a support, or "
    f"hook it to a fixed spring gauge of 20 N. The robot will slowly draw it up to "
    f"{1e3 * PULL_TRAVEL:g} mm, wait a moment, and ease back: read a gauge at its highest. "
    "Is it set up, with hands clear?"
)


def weigh(bench: Bench, axis: Axis, gains: Gains) -> float:
    """Return the true newtons for each nominal one. `axis` is x, in nominal units."""
    dialogue, rig = bench.dialogue, bench.session.rig
    most = min(HARDEST * axis.mass + axis.coulomb, rig.force_limit)
    problem = ""
    for _ in range(ATTEMPTS):
        if not dialogue.agrees("cord", SET_UP):
            raise InputError("the pull was not agreed to, so no profile was written")
        load = fitted_load(Motion(bench.push(Pull(gains, most)), 0, rig))
        if load is None or load.misfit > 0.03:
            problem = "the pull was short or uneven: take up any slack, or halve the load"
        elif load.force < max(axis.coulomb, 0.3 * axis.mass):
            problem = "the cord carried next to no load: it is slack, or the load is too light"
        elif (newtons := _known_load(bench, load)) is None:
            problem = "the weight did not hang free: it is too heavy, or the cord too stretchy"
        else:
            return newtons / load.force
        dialogue.tell(f"That will not do, as {problem}.")
    raise CalibrationError(Finding("force scale", "failed", problem, "Use another load."))


def _known_load(bench: Bench, load: Load) -> float | None:
    text = "Type the weight's mass or the gauge's highest reading, with its unit (500 g, 4.9 N):"
    newtons, _ = bench.dialogue.quantity(Question("load", text), FORCES | WEIGHTS, LOADS, "N")
    # A weight that never left its support stretches the cord as if that were a gauge.
    question = "The load grew as the handle moved. Was that a spring gauge?"
    return newtons if load.rise < 0.1 or bench.dialogue.agrees("gauge", question) else None
