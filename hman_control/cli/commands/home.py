"""`hman home`"""

import sys
from typing import Annotated

from typer import Option


def home(
    robot: Annotated[str, Option("--robot", metavar="ROBOT.toml", help="The robot's profile.")],
    yes: Annotated[bool, Option("--yes", help="Agree without being asked.")] = False,
) -> None:
    """Zero an Imperial H-Man's encoders in a corner. It moves by itself and cannot be aborted."""
    from hman_control import homing
    from hman_control.cli.terminal import ask

    agreed = False

    def consent() -> bool:
        nonlocal agreed
        print(homing.WARNING, file=sys.stderr)
        agreed = yes or ask("Home now?")
        if agreed:
            print("Homing...", file=sys.stderr)
        return agreed

    try:
        homing.home(robot, consent=consent)
    except KeyboardInterrupt:
        if agreed:
            print("The robot goes on homing: keep clear, or cut its power.", file=sys.stderr)
        raise
    print('Homed. Until it is switched off, a profile with origin = "home" knows its place.')
