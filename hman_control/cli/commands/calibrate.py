"""`hman calibrate`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hman_control.cli import options, robot_options


def calibrate(
    robot: robot_options.Robot,
    out: Annotated[
        Path,
        Option(
            parser=options.output_file,
            metavar="ROBOT.toml",
            help="ROBOT's keys, with what was measured.",
        ),
    ],
    simulated_time: robot_options.SimulatedTime = False,
    centred: robot_options.Centred = False,
    yes: robot_options.Yes = False,
    force: options.Force = False,
) -> None:
    """Measure a robot's scales, mass and friction by guided steps, and write its profile.

    Bring a ruler. For imperial and serial, also bring a cord, and a spring gauge or a weight and
    pulley.
    """
    from hman_control.cli.guiding import answer, tell
    from hman_control.commissioning import calibrating

    profile = calibrating.calibrate(
        robot,
        out,
        answer=answer,
        tell=tell,
        confirmed=yes,
        centred=centred,
        simulated_time=simulated_time,
        force=force,
    )
    print(f"Saved {out}:")
    for key in ("metres_per_count", "newtons_at_full_drive"):
        if hasattr(profile, key):
            print(f"  {key} = {getattr(profile, key):g}")
    for key in ("mass_kg", "viscous_n_s_per_m", "coulomb_n"):
        print(f"  {key} = {list(getattr(profile.dynamics, key))}")
    print(f"Next: hman check --robot {out}")
