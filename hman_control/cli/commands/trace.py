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
    participant: robot_options.Participant = "",
    hand: robot_options.Hand = "unknown",
    notes: robot_options.Notes = "",
    scale: options.Scale = 1.0,
    rotate_deg: options.Rotate = 0.0,
    move_m: options.Move = (0.0, 0.0),
    reverse: options.Reverse = False,
    rate: options.Rate = 100,
    publish: robot_options.Publish = DEFAULT_STREAM,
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
            participant=participant,
            hand=hand,
            notes=notes,
            confirmed=yes,
            centred=centred,
            simulated_time=simulated_time,
            force=force,
            ask=terminal.ask,
            progress=progress,
            mode=mode,
            path=path,
            profile=profile,
            exponent=exponent,
            tempo=tempo,
            stiffness_n_per_m=stiffness_n_per_m,
            damping_n_s_per_m=damping_n_s_per_m,
            fixed_timing=fixed_timing,
            variability_seed=variability_seed,
        )
    print(terminal.trial_text(trial))
