"""`hman serve`: keep a robot open, and take commands over ZeroMQ."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hman_control.cli import options, robot_options
from hman_control.service.endpoints import DEFAULT_COMMANDS, DEFAULT_STREAM

if TYPE_CHECKING:
    from hman_control.remote.server import CommandServer


def serve(
    robot: robot_options.Robot = "sim",
    data: Annotated[
        Path, Option(metavar="DIR", help="The only folder whose files clients can name.")
    ] = Path("data"),
    listen: Annotated[
        str, Option(metavar="ENDPOINT", help="Where commands are taken.")
    ] = DEFAULT_COMMANDS,
    publish: robot_options.Publish = DEFAULT_STREAM,
    keys: robot_options.Keys = None,
    rate: options.Rate = 100,
    yes: robot_options.Yes = False,
    centred: robot_options.Centred = False,
    page: robot_options.Page = True,
) -> None:
    """Keep a robot open, and take commands from a web page and over ZeroMQ."""
    from hman_control import serving
    from hman_control.cli import terminal

    serving.serve(
        robot,
        data=data,
        listen=listen,
        publish=publish,
        keys=keys,
        rate=rate,
        confirmed=yes,
        centred=centred,
        ask=terminal.ask,
        attach=_announced,
        page=terminal.offer_page if page else None,
    )


@contextmanager
def _announced(server: "CommandServer") -> Iterator[None]:
    session = server.session
    print(
        f"Serving {session.rig.description.name}. Ctrl-C stops.\n"
        f"  commands  {server.endpoint}\n"
        f"  stream    {session.endpoint}\n"
        f"  data      {server.board.data_folder}",
        flush=True,
    )
    yield
