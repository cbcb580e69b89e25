"""`hman record`: a person traces a curve with the motors off."""

from hman_control.cli import options, robot_options
from hman_control.service.endpoints import DEFAULT_STREAM


def record(
    curve: options.CurveName,
    out: robot_options.TrialPath,
    robot: robot_options.Robot,
    duration: options.Duration = None,
    laps: options.Laps = None,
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
    centred: robot_options.Centred = False,
    yes: robot_options.NeedlessYes = False,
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
