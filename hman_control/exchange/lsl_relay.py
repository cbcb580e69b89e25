"""Passing the stream's samples, and the server's events, to the LSL outlets."""

import logging
import math
from collections import deque
from time import perf_counter

import msgspec

from hman_control.exchange.lsl_events import EventWatch
from hman_control.exchange.lsl_outlets import Outlets
from hman_control.recordings.sample import Sample

OLDEST = 60.0
"""Seconds. A sample that seems older, or from the future, was timed by another clock."""
WINDOW = 50
"""Recent samples, from which the stream's rate and the origin of its time are taken."""

log = logging.getLogger("hman_control")


class Relay:
    """Gives samples, changes of state and the server's events their times."""

    def __init__(self, outlets: Outlets, watch: EventWatch, rate: float) -> None:
        self._outlets, self._watch, self._rate = outlets, watch, rate
        self._decode = msgspec.msgpack.Decoder(Sample).decode
        self._recent: deque[Sample] = deque(maxlen=WINDOW)
        self._began = perf_counter()
        self._warned: set[str] = set()

    def pass_sample(self, message: bytes) -> None:
        """Push a message of the stream, and mark any change of state that it shows."""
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
        """Mark the server's new events."""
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
