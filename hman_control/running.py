"""A whole visit in one call."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hman_control.experiment.folder import RESULTS, VisitFolder, default_folder
from hman_control.experiment.plan import VisitPlan
from hman_control.experiment.runner import Advance
from hman_control.experiment.visit import Visit, VisitStatus
from hman_control.files.writing import PathLike
from hman_control.runtime.consent import Ask, require_centred, require_power
from hman_control.runtime.endpoints import DEFAULT_STREAM
from hman_control.runtime.session import Session
from hman_control.runtime.signals import stopping_on_signals
from hman_control.server.web.page import Offer, Page
from hman_drivers.errors import InputError, RobotError

Operator = Callable[[Visit, VisitStatus], bool]
"""Called about forty times a second, so it must not wait. It returns False to leave."""


@dataclass(frozen=True)
class VisitReport:
    """How far a visit has come."""

    folder: Path
    results: Path
    kept: int
    skipped: int
    left: int
    """Trials that are still to be done. Running the visit again resumes with them."""
    slowdown: float | None
    simulated_s: float | None
    """How long a rehearsal would have taken, less the operator's own time."""


def unattended(visit: Visit, status: VisitStatus) -> bool:
    """Leave as soon as the visit is done, or needs somebody."""
    return status.state not in ("done", "waiting", "halted")


def run_visit(
    plan: VisitPlan,
    out: PathLike | None = None,
    *,
    advance: Advance | None = None,
    operator: Operator = unattended,
    publish: str | None = DEFAULT_STREAM,
    keys: PathLike | None = None,
    confirmed: bool = False,
    centred: bool = False,
    ask: Ask | None = None,
    page: Offer | None = None,
) -> VisitReport:
    """Run the visit that `plan_visit` returned in the folder `out`, or resume it there.

    A rehearsal advances by itself and publishes nothing; otherwise the `operator` starts each
    block. Leaving on a fault raises `RobotError`, and on a failed training `InputError`. With
    `page=print`, a web page's address is printed, and it is there that the visit is operated.
    """
    screen = Page(page, publish, keys, plan.rehearsal) if page else None
    if screen and operator is unattended:
        operator = _until_done
    if operator is unattended and not plan.profile.simulated:
        raise InputError("a visit on a real robot needs an operator")
    advance = advance or ("auto" if plan.rehearsal or operator is unattended else "block")
    with VisitFolder(plan, default_folder(plan) if out is None else out) as folder:
        if plan.powered:
            require_power(plan.profile, confirmed, ask)
        require_centred(plan.profile, centred, ask)
        with (
            Session(
                plan.profile,
                rate=plan.protocol.outline.rate_hz,
                publish=None if plan.rehearsal else screen.publish if screen else publish,
                keys=screen.keys if screen else keys,
                confirmed=plan.powered,
                centred=True,
                simulated_time=plan.rehearsal,
            ) as session,
            Visit(folder, session, advance) as visit,
        ):
            if screen is None:
                status = _attend(visit, operator)
            else:
                from hman_control.server.web.page import attended_visit

                with attended_visit(screen, visit, operator) as both:
                    status = _attend(visit, both)
        if status.trouble:
            failure = InputError if status.trouble == "input" else RobotError
            raise failure(f"{status.message}\n{_how_to_resume(folder)}")
        kept = sum(folder.kept(step) is not None for step in plan.trials)
        left = sum(step.condition is not None for step in folder.pending())
        return VisitReport(
            folder.path,
            folder.path / RESULTS,
            kept=kept,
            skipped=len(plan.trials) - kept - left,
            left=left,
            slowdown=folder.journal.slowdown,
            simulated_s=session.latest.clock if plan.rehearsal and session.latest else None,
        )


def _until_done(visit: Visit, status: VisitStatus) -> bool:
    return status.state != "done"


def _attend(visit: Visit, operator: Operator) -> VisitStatus:
    """Step until the operator leaves or a signal comes, and the motors are off."""
    leaving = False

    def leave(reason: str) -> None:
        nonlocal leaving
        leaving = True
        visit.stop(reason, "interrupted")

    try:
        with stopping_on_signals(leave):
            while (status := visit.poll()).state == "running" or not leaving:
                if not leaving and not operator(visit, status):
                    if status.state != "running":
                        break
                    leave("the operator left the visit")
                visit.pump()
    except KeyboardInterrupt:
        said = visit.status.message or "interrupted"
        raise KeyboardInterrupt(f"{said}\n{_how_to_resume(visit.folder)}") from None
    return status


def _how_to_resume(folder: VisitFolder) -> str:
    return f"To resume the visit, run it again with --out {folder.path}"
