"""The commands that run trials: `record`, `trace`, `demo` and `run`."""

import itertools
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from hman_control.cli import options
from hman_control.cli.options import Force, Page
from hman_control.runtime.endpoints import DEFAULT_STREAM
from hman_drivers.errors import InputError


def record(
    curve: options.CurveName,
    out: options.TrialPath,
    robot: options.Robot,
    duration: options.Duration = None,
    laps: options.Laps = None,
    participant: options.Participant = "",
    hand: options.Hand = "unknown",
    notes: options.Notes = "",
    scale: options.Scale = 1.0,
    rotate_deg: options.Rotate = 0.0,
    move_m: options.Move = (0.0, 0.0),
    reverse: options.Reverse = False,
    rate: options.Rate = 100,
    publish: options.Publish = DEFAULT_STREAM,
    keys: options.Keys = None,
    page: options.Page = False,
    simulated_time: options.SimulatedTime = False,
    centred: options.Centred = False,
    yes: options.NeedlessYes = False,
    force: options.Force = False,
) -> None:
    """Record a person tracing a curve, with the motors off."""
    from hman_control import trials
    from hman_control.cli import terminal

    with terminal.advising_options(scale, move_m), terminal.ProgressLine() as progress:
        trial = trials.record(
            options.placed_curve(curve, scale, rotate_deg, move_m, reverse),
            out,
            robot=robot,
            duration=duration,
            laps=laps,
            rate=rate,
            publish=publish,
            keys=keys,
            participant=participant,
            hand=hand,
            notes=notes,
            centred=centred,
            simulated_time=simulated_time,
            force=force,
            ask=terminal.ask,
            progress=progress,
            page=terminal.await_page if page else None,
        )
    print(terminal.trial_text(trial))


def trace(
    model: Annotated[Path, Argument(metavar="MODEL.json", help="A model from `hman train`.")],
    curve: options.CurveName,
    out: options.TrialPath,
    duration: options.Duration = None,
    laps: options.Laps = None,
    robot: options.Robot = "sim",
    mode: Annotated[
        Literal["lead", "assist", "follow"],
        Option(help="The robot guides, helps only outside a tunnel, or just holds to the curve."),
    ] = "lead",
    path: options.PathKind = "exact",
    profile: options.SpeedProfile = "learned",
    exponent: options.Exponent = None,
    tempo: options.Tempo = 1.0,
    stiffness_n_per_m: Annotated[float, Option(help="Capped to what is stable.")] = 1000.0,
    damping_n_s_per_m: Annotated[
        float | None, Option(help="By default, what suits the stiffness.")
    ] = None,
    fixed_timing: Annotated[
        bool, Option("--fixed-timing", help="Never wait for a person who holds back.")
    ] = False,
    variability_seed: options.VariabilitySeed = None,
    tunnel_m: Annotated[
        float, Option(help="Assist: how far from the path the person moves freely.")
    ] = 0.008,
    pace_tolerance: Annotated[
        float, Option(help="Assist: 0.3 is free from 0.7 of the pace up to 1/0.7 of it.")
    ] = 0.3,
    fade: Annotated[bool, Option(help="Assist: help fades as the person improves.")] = True,
    adapt: Annotated[
        bool, Option("--adapt", help="Adapt phase, tempo and readout to the partner.")
    ] = False,
    adapt_readout: Annotated[
        bool, Option(help="With --adapt, change the speed profile and a personal path too.")
    ] = True,
    save_adapted: Annotated[
        Path | None,
        Option(
            parser=options.output_file,
            metavar="MODEL.json",
            help="With --adapt, save the result as a model.",
        ),
    ] = None,
    participant: options.Participant = "",
    hand: options.Hand = "unknown",
    notes: options.Notes = "",
    scale: options.Scale = 1.0,
    rotate_deg: options.Rotate = 0.0,
    move_m: options.Move = (0.0, 0.0),
    reverse: options.Reverse = False,
    rate: options.Rate = 100,
    publish: options.Publish = DEFAULT_STREAM,
    keys: options.Keys = None,
    page: options.Page = False,
    simulated_time: options.SimulatedTime = False,
    yes: options.Yes = False,
    centred: options.Centred = False,
    force: options.Force = False,
) -> None:
    """Have the robot trace a curve in a learned style, publishing every tick."""
    from hman_control import trials
    from hman_control.cli import terminal

    with terminal.advising_options(scale, move_m), terminal.ProgressLine() as progress:
        trial = trials.trace(
            model,
            options.placed_curve(curve, scale, rotate_deg, move_m, reverse),
            out,
            robot=robot,
            duration=duration,
            laps=laps,
            rate=rate,
            publish=publish,
            keys=keys,
            participant=participant,
            hand=hand,
            notes=notes,
            confirmed=yes,
            centred=centred,
            simulated_time=simulated_time,
            force=force,
            ask=terminal.ask,
            progress=progress,
            page=terminal.await_page if page else None,
            mode=mode,
            path=path,
            profile=profile,
            exponent=exponent,
            tempo=tempo,
            stiffness_n_per_m=stiffness_n_per_m,
            damping_n_s_per_m=damping_n_s_per_m,
            fixed_timing=fixed_timing,
            variability_seed=variability_seed,
            tunnel_m=tunnel_m,
            pace_tolerance=pace_tolerance,
            fade=fade,
            adapt=adapt,
            adapt_readout=adapt_readout,
            save_adapted=save_adapted,
        )
    print(terminal.trial_text(trial))
    if (person := trial.summary.person_force_n) is not None:
        print(f"  mean force of the person {person:.2f} N ({trial.metadata.robot['person_force']})")
    if save_adapted is not None:
        print(f"Saved {save_adapted}: the model as it adapted")


FILES = ("recorded.csv", "recorded.json", "model.json", "traced.csv", "traced.json", "demo.png")


def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default hman-demo, numbered if that is taken.")
    ] = None,
    page: Page = False,
    force: Force = False,
) -> None:
    """Record a simulated person, learn their style, and trace another curve live.

    With --page you are the person: draw with the mouse, a pen or a finger.
    """
    import hman_control as hman
    from hman_control.cli.terminal import ProgressLine, trial_text
    from hman_control.files.writing import require_free
    from hman_control.runtime.endpoints import ANY_FREE_PORT

    names = itertools.chain(["hman-demo"], (f"hman-demo-{n}" for n in itertools.count(2)))
    folder = out or next(Path(name) for name in names if force or not Path(name).exists())
    if page:
        hman.serve(data=folder, listen=ANY_FREE_PORT, publish=ANY_FREE_PORT, page=_invite)
        return
    for name in FILES:
        require_free(folder / name, force)

    print("1/4 A simulated person traces the eight, with the motors off.", flush=True)
    recorded = hman.record(
        "eight",
        folder / "recorded.csv",
        robot="sim",
        laps=6,
        simulated_time=True,
        publish=None,
        force=force,
    )
    print(trial_text(recorded))

    print("\n2/4 The ELM learns their style.", flush=True)
    model = hman.train(recorded.trace, "eight")
    hman.save_model(model, folder / "model.json", force)
    print(f"Saved {folder / 'model.json'}")

    print("\n3/4 The simulated robot traces an ellipse in that style, live.", flush=True)
    with ProgressLine() as progress:
        traced = hman.trace(
            model,
            "ellipse",
            folder / "traced.csv",
            laps=2,
            publish=ANY_FREE_PORT,
            force=force,
            progress=progress,
        )
    print(trial_text(traced))

    print("\n4/4 Their paths and speeds are drawn.", flush=True)
    from hman_control.reports.figures.demo import draw_demo
    from hman_control.reports.figures.style import save_figure

    save_figure(draw_demo(recorded, traced), folder / "demo.png", force)
    print(f"Saved {folder / 'demo.png'}")
    print("\nTo draw a curve yourself, run: hman demo --page")


def _invite(address: str) -> None:
    print("Open this address, and draw with the mouse. Ctrl-C ends the demo.")
    print(f"  {address}", flush=True)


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
    publish: options.Publish = DEFAULT_STREAM,
    keys: options.Keys = None,
    page: options.Page = False,
    yes: options.Yes = False,
    centred: options.Centred = False,
) -> None:
    """Run a participant's visit: blocks of trials, rests and training. It can be resumed."""
    if robot is None and not (check or rehearse):
        raise InputError("name the robot with --robot, or try the protocol with --rehearse")
    from hman_control.cli import terminal, visit_terminal
    from hman_control.cli.visit_terminal import TerminalOperator
    from hman_control.experiment.plan import plan_visit
    from hman_control.running import run_visit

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
    print(visit_terminal.plan_text(plan), flush=True)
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
    print(visit_terminal.report_text(report))
    if operator.abandoned and report.left:
        raise KeyboardInterrupt("the visit needs its operator, but the input has ended")
