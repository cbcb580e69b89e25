"""Options that several commands share. Heavy modules are imported only when a command runs."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from hman_drivers.errors import InputError

if TYPE_CHECKING:
    from hman_control.curves.curve import Curve

CurveName = Annotated[
    str,
    Option(
        "--curve",
        metavar="CURVE",
        help="A built-in name (see `hman curves`), a CSV of x,y in metres, or an SVG.",
    ),
]
Scale = Annotated[float, Option(help="Enlarge the curve about the workspace's centre.")]
Rotate = Annotated[float, Option("--rotate-deg", help="Then turn the curve anticlockwise.")]
Move = Annotated[tuple[float, float], Option("--move-m", metavar="X Y", help="Then shift it.")]
Reverse = Annotated[bool, Option("--reverse", help="Run the curve the other way.")]
Duration = Annotated[float | None, Option(metavar="S", help="Seconds of tracing.")]
Laps = Annotated[float | None, Option(metavar="N", help="Laps to trace, in place of --duration.")]
Rate = Annotated[float, Option(metavar="HZ", help="Ticks per second, from 100 to 2000.")]
Force = Annotated[bool, Option("--force", help="Overwrite existing files.")]


def output_file(typed: str) -> Path:
    """Parse the name of a file to write. `Path` would drop the slash that makes it a folder's."""
    if typed.endswith(("/", os.sep)):
        raise BadParameter(f"{typed} is a folder: name a file")
    return Path(typed)


def placed_curve(
    name: str, scale: float, rotate_deg: float, move_m: tuple[float, float], reverse: bool
) -> "Curve":
    """Load the curve that the shared options describe."""
    from hman_control.files.curves import load_curve

    return load_curve(name, scale=scale, rotate_deg=rotate_deg, move_m=move_m, reverse=reverse)


def placed_curves(
    names: list[str], scale: float, rotate_deg: float, move_m: tuple[float, float]
) -> "list[Curve]":
    """Load the curves of a command that can do without, as a trial brings its own."""
    if not names and (scale, rotate_deg, *move_m) != (1, 0, 0, 0):
        raise InputError("--scale, --rotate-deg and --move-m place the curve: name it with --curve")
    return [placed_curve(name, scale, rotate_deg, move_m, False) for name in names]
