"""Checking a robot's link, encoders and motors, in the order that is safe."""

from collections.abc import Iterator

from hman_control.commissioning import link_quality, nudging, ruler
from hman_control.commissioning.closing import closing_finding
from hman_control.commissioning.dialogue import Answer, Dialogue, Tell
from hman_control.commissioning.findings import CheckReport, Finding
from hman_control.commissioning.procedure import Procedure
from hman_control.commissioning.profiles import in_counts
from hman_control.control.settings import require_rate
from hman_control.files.profiles import load_profile
from hman_control.files.writing import PathLike
from hman_drivers.errors import RobotError
from hman_drivers.profile import Profile

ITEMS = (
    *("connection", "round trip", "losses", "rate"),
    *("encoders", "scale", "centre", "motors", "strength", "link closing"),
)
_SIMULATED = "the simulator has no link"
_NOT_REACHED = "not tried, as an earlier item failed"


def check(
    robot: Profile | PathLike,
    *,
    answer: Answer | None = None,
    tell: Tell | None = None,
    rate: float = 100.0,
    confirmed: bool = False,
    centred: bool = False,
    simulated_time: bool = False,
) -> CheckReport:
    """Test the link, then the encoders with the motors off, and only if all is well the motors.

    `answer` is put each `Question`, and `tell` gets instructions and each finding as it is made.
    `confirmed` agrees to the first nudges. `centred` says that the handle is at the centre now.
    """
    require_rate(rate)
    profile, dialogue = load_profile(robot), Dialogue(answer, tell)
    found: dict[str, Finding] = {}
    with Procedure(dialogue, rate, simulated_time) as procedure:
        try:
            for finding in _findings(procedure, profile, confirmed, centred):
                found[finding.item] = finding
                dialogue.tell(str(finding))
        except RobotError as error:
            item = next(item for item in ITEMS if item not in found)
            fix = nudging.NOTHING_PULLS if item == "motors" else ""
            found[item] = Finding(item, "failed", str(error), fix)
    skipped = {item: Finding(item, "skipped", _NOT_REACHED) for item in ITEMS}
    return CheckReport(tuple((skipped | found).values()))


def _findings(
    procedure: Procedure, profile: Profile, confirmed: bool, centred: bool
) -> Iterator[Finding]:
    procedure.require_centred(in_counts(profile), centred)
    sound = True
    for finding in _with_motors_off(procedure, profile):
        sound &= finding.status != "failed"
        yield finding
    if not sound:
        return
    if missing := profile.unmeasured():
        seen = f"the profile has no {' or '.join(missing)}"
        yield Finding("motors", "failed", seen, "Run `hman calibrate`.")
        return
    stages = nudging.stages_in_newtons(procedure)
    procedure.require_consent(
        confirmed,
        f"The motors will nudge the handle a few millimetres, with at most {stages[0].words}, and "
        "the link will be cut during the last nudge.",
    )
    nudges = nudging.nudge_both_axes(procedure, stages)
    yield nudges.finding
    if nudges.finding.status == "failed":
        return
    yield (strength := nudging.strength_finding(nudges, procedure.session.rig))
    if profile.simulated:
        yield Finding("link closing", "skipped", _SIMULATED)
    elif strength.status == "passed":
        yield closing_finding(procedure, profile, nudges.most)


def _with_motors_off(procedure: Procedure, profile: Profile) -> Iterator[Finding]:
    """Read in counts until the profile's scale has proved right, and only then connect with it."""
    counting = in_counts(profile)
    if profile.simulated or procedure.simulated_time:
        procedure.connect(counting)
        yield Finding("connection", "passed", procedure.session.rig.description.name)
        yield from (Finding(item, "skipped", _SIMULATED) for item in ("round trip", "losses"))
    else:
        yield from link_quality.time_round_trips(counting, 1 / procedure.rate)
        procedure.connect(counting)
    yield link_quality.count_rate(procedure)
    strokes = ruler.measure_strokes(procedure)
    yield (encoders := strokes.encoders)
    if not strokes.along_axes:
        return
    yield (scale := ruler.scale_finding(strokes, profile))
    if "failed" in (encoders.status, scale.status):
        return
    procedure.scale = strokes.scale
    centre = ruler.centre_finding(procedure)
    if centre.status == "passed" and profile != counting:
        procedure.connect(profile)
        if profile.origin == "home":
            centre = ruler.home_finding(procedure)
    yield centre
