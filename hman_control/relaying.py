"""Relaying the live stream to the Lab Streaming Layer, for recording beside EMG and EEG."""

import logging
import math
import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from time import perf_counter

import msgspec
import zmq

from hman_control.exchange.lsl_events import EventWatch
from hman_control.exchange.lsl_outlets import Outlets, load_pylsl
from hman_control.files.writing import PathLike
from hman_control.recordings.sample import Sample
from hman_control.remote.client import Client
from hman_control.remote.connection import Connection
from hman_control.remote.errors import NoAnswerError
from hman_control.service.endpoints import DEFAULT_COMMANDS, DEFAULT_STREAM, bindable, reachable
from hman_control.service.keys import ClientKeys, load_client_keys
from hman_drivers.errors import InputError, require_range

PATIENCE = 1.0
"""Seconds to wait for a command server, which a trial need not have."""
OLDEST = 60.0
"""Seconds. A sample that seems older, or from the future, was timed by another clock."""
WINDOW = 50
"""Recent samples, from which the stream's rate and the origin of its time are taken."""

log = logging.getLogger("hman_control")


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
        require_range("the rate", rate, 100, 2000, "Hz")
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
            relay = _Relay(outlets, watch, rate)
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


class _Relay:
    """Gives samples, changes of state and the server's events their times."""

    def __init__(self, outlets: Outlets, watch: EventWatch, rate: float) -> None:
        self._outlets, self._watch, self._rate = outlets, watch, rate
        self._decode = msgspec.msgpack.Decoder(Sample).decode
        self._recent: deque[Sample] = deque(maxlen=WINDOW)
        self._began = perf_counter()
        self._warned: set[str] = set()

    def pass_sample(self, message: bytes) -> None:
        try:
            sample = self._decode(message)
        except msgspec.DecodeError:
            return self._warn("Messages that are not samples of hman-control are left out.")
        if not -0.01 < perf_counter() - sample.clock < OLDEST:
            return self._warn("Samples of simulated time, or of another machine, are left out.")
        recent = self._recent
        if recent and (sample.seq <= recent[-1].seq or sample.clock > recent[-1].clock + 0.5):
            recent.clear()  # Another servo may be publishing now, and its time starts anew.
        self._outlets.push(sample)
        if not recent or sample.state != recent[-1].state:
            self._outlets.mark(f"state: {sample.state}", sample.clock)
        recent.append(sample)
        if len(recent) == WINDOW and sample.seq % WINDOW == 0:
            periods = sorted(recent[i].t - recent[i - 1].t for i in range(1, WINDOW))
            if not math.isclose(periods[WINDOW // 2] * self._rate, 1, rel_tol=0.1):
                self._warn(
                    f"The stream is not at the {self._rate:g} Hz that the outlet declares. Its "
                    "time stamps are right, but start again with the trial's --rate."
                )
        return None

    def pass_events(self) -> None:
        if self._recent and (events := self._watch.take(self._recent[-1].clock)):
            # A sample's t is from before the robot's read, and its clock from after it.
            origin = min(sample.clock - sample.t for sample in self._recent)
            for event in events:
                if event.kind != "state" and origin + event.t >= self._began:
                    self._outlets.mark(f"{event.kind}: {event.text}", origin + event.t)

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)
