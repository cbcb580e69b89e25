"""`hman trace`: the robot traces a curve in a learned style."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from hman_control.cli import motion_options, options, robot_options
from hman_control.service.endpoints import DEFAULT_STREAM


def trace(
    model: Annotated[Path, Argument(metavar="MODEL.json", help="A model from `hman train`.")],
    curve: options.CurveName,
    out: robot_options.TrialPath,
    duration: options.Duration = None,
    laps: options.Laps = None,
    robot: robot_options.Robot = "sim",
    mode: Annotated[
        Literal["lead", "assist", "follow"],
        Option(help="The robot guides, helps only outside a tunnel, or just holds to the curve."),
    ] = "lead",
    path: motion_options.PathKind = "exact",
    profile: motion_options.SpeedProfile = "learned",
    exponent: motion_options.Exponent = None,
    tempo: motion_options.Tempo = 1.0,
    stiffness_n_per_m: Annotated[float, Option(help="Capped to what is stable.")] = 1000.0,
    damping_n_s_per_m: Annotated[
        float | None, Option(help="By default, what suits the stiffness.")
    ] = None,
    fixed_timing: Annotated[
        bool, Option("--fixed-timing", help="Never wait for a person who holds back.")
    ] = False,
    variability_seed: motion_options.VariabilitySeed = None,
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
    participant: robot_options.Participant = "",
    hand: robot_options.Hand = "unknown",
    notes: robot_options.Notes = "",
    scale: options.Scale = 1.0,
    rotate_deg: options.Rotate = 0.0,
    move_m: options.Move = (0.0, 0.0),
    reverse: options.Reverse = False,
    rate: options.Rate = 100,
    publish: robot_options.Publish = DEFAULT_STREAM,
    keys: robot_options.Keys = None,
    page: robot_options.Page = False,
    simulated_time: robot_options.SimulatedTime = False,
    yes: robot_options.Yes = False,
    centred: robot_options.Centred = False,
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
