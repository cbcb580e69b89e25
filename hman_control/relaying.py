"""Relaying the live stream to the Lab Streaming Layer, for recording beside EMG and EEG."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress

import zmq

from hman_control.control.rates import require_rate
from hman_control.exchange.lsl_events import EventWatch
from hman_control.exchange.lsl_outlets import Outlets, load_pylsl
from hman_control.exchange.lsl_relay import Relay
from hman_control.files.writing import PathLike
from hman_control.remote.client import Client
from hman_control.remote.connection import Connection
from hman_control.remote.errors import NoAnswerError
from hman_control.service.endpoints import DEFAULT_COMMANDS, DEFAULT_STREAM, bindable, reachable
from hman_control.service.keys import ClientKeys, load_client_keys
from hman_drivers.errors import InputError

PATIENCE = 1.0
"""Seconds to wait for a command server, which a trial need not have."""


def relay_to_lsl(
    *,
    stream: str | None = None,
    commands: str = DEFAULT_COMMANDS,
    keys: ClientKeys | PathLike | None = None,
    name: str = "H-Man",
    rate: float | None = None,
    stop: threading.Event | None = None,
    ready: Callable[[str, float], None] | None = None,
) -> None:
    """Offer samples as the LSL stream `name`, and markers as "`name` markers", until `stop` is set.

    Run it on the servo's machine, in a process that drives no robot. `stream` and `rate` default
    to those of the server at `commands`, or else to the usual ones. `ready` is told both.
    """
    if not (name.strip() and name.isprintable() and len(name) <= 100) or "'" in name:
        raise InputError("an LSL stream's name takes 1 to 100 printable characters, and no '")
    if rate is not None:
        require_rate(rate)
    commands, stream, keys = _local(commands), stream and _local(stream), load_client_keys(keys)
    load_pylsl()
    with Client(commands, name="the LSL outlet", keys=keys, timeout=PATIENCE) as client:
        robot = None
        with suppress(NoAnswerError):
            status = client.status()
            if status.stream and stream in (None, served := reachable(status.stream, commands)):
                stream, robot = served, status.robot
        stream, rate = stream or DEFAULT_STREAM, rate or (robot.rate_hz if robot else 100.0)
        with (
            closing(Outlets(name, rate, robot)) as outlets,
            closing(EventWatch(client, commands, stream)) as watch,
            Connection(stream, keys).open(zmq.SUB, stream) as ticks,
        ):
            ticks.subscribe(b"")
            relay = Relay(outlets, watch, rate)
            if ready:
                ready(stream, rate)
            while not (stop and stop.is_set()):
                if ticks.poll(50):
                    relay.pass_sample(ticks.recv())
                relay.pass_events()


def _local(endpoint: str) -> str:
    endpoint = bindable(endpoint, has_keys=True)
    try:
        return bindable(endpoint, has_keys=False)
    except InputError:
        raise InputError(
            f"{endpoint} is not on loopback. Samples are timed by the servo's clock, so run "
            "`hman lsl` on the servo's machine: LSL itself then carries them to others"
        ) from None
