"""`hman run`: a participant's whole visit, from a protocol."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from hman_control.cli import robot_options
from hman_control.service.endpoints import DEFAULT_STREAM
from hman_drivers.errors import InputError


def run(
    protocol: Annotated[Path, Argument(metavar="PROTOCOL.toml", help="The blocks of the visit.")],
    robot: Annotated[
        str | None, Option("--robot", metavar="ROBOT", help="'sim', or a robot's TOML profile.")
    ] = None,
    participant: Annotated[str | None, Option(metavar="CODE", help="A code, never a name.")] = None,
    number: Annotated[
        int | None,
        Option(metavar="N", help="For counterbalancing. By default, the code's last digits."),
    ] = None,
    hand: Annotated[
        str | None, Option(metavar="left|right", help="The hand that holds on.")
    ] = None,
    reach_m: Annotated[
        tuple[float, float] | None,
        Option(metavar="WIDTH DEPTH", help="What this person can reach, about the centre."),
    ] = None,
    force_n: Annotated[float | None, Option(help="The most force for this person.")] = None,
    speed_m_per_s: Annotated[float | None, Option(help="The most speed for this person.")] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The visit's folder, by default hman-data/PROTOCOL/CODE. A visit in it resumes.",
        ),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Only check the protocol, and show the order.")
    ] = False,
    rehearse: Annotated[
        bool,
        Option(
            "--rehearse",
            "--simulated-time",
            help="Run on the simulator in simulated time, with ROBOT's limits if one is given.",
        ),
    ] = False,
    advance: Annotated[
        Literal["block", "trial", "auto"] | None,
        Option(help="You start each block (the default) or each trial, or countdowns do."),
    ] = None,
    publish: robot_options.Publish = DEFAULT_STREAM,
    keys: robot_options.Keys = None,
    page: robot_options.Page = False,
    yes: robot_options.Yes = False,
    centred: robot_options.Centred = False,
) -> None:
    """Run a participant's visit: blocks of trials, rests and training. It can be resumed."""
    if robot is None and not (check or rehearse):
        raise InputError("name the robot with --robot, or try the protocol with --rehearse")
    from hman_control.cli import terminal, visit_text
    from hman_control.cli.visit_terminal import TerminalOperator
    from hman_control.visits.plan import plan_visit
    from hman_control.visits.running import run_visit

    plan = plan_visit(
        protocol,
        robot or "sim",
        rehearse=rehearse or (check and participant is None),
        code=participant,
        number=number,
        hand=hand,
        reach_m=reach_m,
        force_n=force_n,
        speed_m_per_s=speed_m_per_s,
    )
    print(visit_text.plan_text(plan), flush=True)
    if check:
        return
    advance = advance or ("auto" if rehearse else "block")
    unattended = plan.profile.simulated and advance == "auto"
    with TerminalOperator(unattended, beside_page=page) as operator:
        report = run_visit(
            plan,
            out,
            advance=advance,
            operator=operator,
            publish=publish,
            keys=keys,
            confirmed=yes,
            centred=centred,
            ask=terminal.ask,
            page=terminal.await_page if page else None,
        )
    print(visit_text.report_text(report))
    if operator.abandoned and report.left:
        raise KeyboardInterrupt("the visit needs its operator, but the input has ended")
