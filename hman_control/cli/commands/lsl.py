"""`hman lsl`: offer the live stream to the Lab Streaming Layer."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hman_control.service.endpoints import DEFAULT_COMMANDS, DEFAULT_STREAM


def lsl(
    stream: Annotated[
        str | None,
        Option(
            metavar="ENDPOINT",
            help=f"Where ticks are published. By default the server's, or {DEFAULT_STREAM}.",
        ),
    ] = None,
    commands: Annotated[
        str, Option(metavar="ENDPOINT", help="The command server, whose events become markers.")
    ] = DEFAULT_COMMANDS,
    keys: Annotated[
        Path | None, Option(metavar="NAME.client", help="A client's keys, if the server has any.")
    ] = None,
    name: Annotated[str, Option(help="What the streams are called in LSL.")] = "H-Man",
    rate: Annotated[
        float | None,
        Option(metavar="HZ", help="The trials' rate. By default the server's, or 100."),
    ] = None,
) -> None:
    """Offer samples and markers to the Lab Streaming Layer, on its clock, until Ctrl-C."""
    from hman_control.relaying import relay_to_lsl

    def announce(endpoint: str, hertz: float) -> None:
        print(
            f"Relaying {endpoint} to LSL as '{name}' ({hertz:g} Hz) and '{name} markers'. "
            "Ctrl-C stops.",
            flush=True,
        )

    relay_to_lsl(stream=stream, commands=commands, keys=keys, name=name, rate=rate, ready=announce)
