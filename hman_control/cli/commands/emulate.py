"""`hman emulate`"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hman_control.cli import options
from hman_drivers.errors import InputError, RobotError

if TYPE_CHECKING:
    from hman_sim.emulation.running import RunningEmulator


def emulate(
    driver: Annotated[str, Argument(help="imperial, articares, serial or zmq.")],
    port: Annotated[
        int | None, Option(metavar="N", help="0 takes any free port. Imperial's default is 5000.")
    ] = None,
    write_profile: Annotated[
        Path | None,
        Option(
            parser=options.output_file,
            metavar="ROBOT.toml",
            help="Write a profile that reaches it.",
        ),
    ] = None,
    link_delay_s: Annotated[
        float | None, Option(metavar="S", help="The link's round trip.  [default: 0.005]")
    ] = None,
    world: Annotated[
        Path | None, Option(metavar="WORLD.toml", help="The true plant and person: a sim profile.")
    ] = None,
    curve: Annotated[
        str | None,
        Option(
            "--curve", metavar="CURVE", help="What the person traces while a host is connected."
        ),
    ] = None,
    person: Annotated[
        str | None, Option(metavar="HOW", help="auto, tracing, absent, limp or resisting.")
    ] = None,
    let_go_at_s: Annotated[
        float | None, Option(metavar="S", help="When the person lets go of the handle.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds every kind of noise.")] = None,
    log: Annotated[
        Path | None,
        Option(
            parser=options.output_file,
            metavar="LOG.csv",
            help="Log true forces, positions and connections.",
        ),
    ] = None,
    controls: Annotated[
        bool,
        Option("--controls", help="Obey lines such as `move 0.1 0` on standard input, to its end."),
    ] = False,
    force: options.Force = False,
) -> None:
    """Stand in for a robot's controller, on this computer only, until Ctrl-C."""
    from hman_control import emulation

    who = {"behaviour": person, "let_go_at_s": let_go_at_s}
    settings = emulation.load_world(world, who, link_delay_s=link_delay_s, seed=seed)
    shown = options.placed_curve(curve, 1.0, 0.0, (0.0, 0.0), False) if curve else None
    with emulation.emulate(
        driver, settings, port=port, curve=shown, write_profile=write_profile, log=log, force=force
    ) as running:
        print(f"Emulating {driver} at {running.address}", flush=True)
        if controls:
            _obey(running)
            return
        while running.thread.is_alive():
            running.thread.join(0.5)  # On Windows, Ctrl-C cannot break an endless wait.
        raise RobotError("the emulator failed")


def _obey(running: "RunningEmulator") -> None:
    """Answer each line with one line of JSON."""
    for line in sys.stdin:
        if words := line.split():
            try:
                answer = {"result": running.do(words[0].lower().replace("-", "_"), *words[1:])}
            except InputError as error:
                answer = {"error": str(error)}
            print(json.dumps(answer), flush=True)
