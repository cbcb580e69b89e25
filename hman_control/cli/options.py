"""Options that several commands share. Heavy modules are imported only when a command runs."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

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


PathKind = Annotated[
    Literal["exact", "personal"], Option(help="Stay on the curve, or round it as the person does.")
]
SpeedProfile = Annotated[
    Literal["learned", "power-law", "constant", "inverse"],
    Option(help="How speed varies along the path. All take the learned lap time."),
]
Exponent = Annotated[
    float | None,
    Option(
        metavar="BETA",
        help="By default 1/3. Speed goes as curvature^-BETA for power-law, and ^BETA for inverse.",
    ),
]
Tempo = Annotated[float, Option(help="A factor on every speed.")]
VariabilitySeed = Annotated[
    int | None, Option(metavar="N", help="Vary from lap to lap as the person does, repeatably.")
]


Robot = Annotated[str, Option("--robot", metavar="ROBOT", help="'sim', or a robot's TOML profile.")]
TrialPath = Annotated[
    Path,
    Option(
        "--out",
        parser=output_file,
        metavar="TRIAL.csv",
        help="The trial to write. Its JSON goes beside it.",
    ),
]
Publish = Annotated[str, Option(metavar="ENDPOINT", help="Where every tick is published.")]
Keys = Annotated[
    Path | None,
    Option(metavar="DIR", help="CURVE keys from `hman keys`, needed beyond this machine."),
]
Yes = Annotated[bool, Option("--yes", help="Power a real robot without asking.")]
NeedlessYes = Annotated[
    bool, Option("--yes", help="Has no effect here, as nothing is powered. See --centred.")
]
Centred = Annotated[
    bool, Option("--centred", help="The handle is at the centre of the workspace: do not ask.")
]
SimulatedTime = Annotated[
    bool, Option("--simulated-time", help="Run the simulator as fast as it goes.")
]
Page = Annotated[
    bool,
    Option("--page/--no-page", help="Serve the console and the participant's view, locally."),
]
Participant = Annotated[str, Option(metavar="CODE", help="A code, never a name.")]
Hand = Annotated[str, Option(metavar="left|right", help="The hand that holds the handle.")]
Notes = Annotated[str, Option(help="Kept with the trial.")]


Columns = Annotated[
    str | None,
    Option(
        "--columns",
        metavar="TIME,X,Y",
        help="The trace's time and position columns, by name or by number from 1.",
    ),
]
TimeUnit = Annotated[
    str | None,
    Option(
        "--time-unit", metavar="s|ms|us|ns", help="The trace's time unit, if its header has none."
    ),
]
LengthUnit = Annotated[
    str | None,
    Option(
        "--length-unit", metavar="m|cm|mm", help="The trace's length unit, if its header has none."
    ),
]
