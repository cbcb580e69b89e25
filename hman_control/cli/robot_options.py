"""Options of the commands that open a robot."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hman_control.cli.options import output_file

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
