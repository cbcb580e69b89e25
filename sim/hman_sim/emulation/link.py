"""The cable between a driver and an emulator: slow, and faulty on request."""

import random
import time
from collections.abc import Callable
from functools import partial

from hman_sim.emulation.loop import Action, Loop

Write = Callable[[bytes], object]

_BETWEEN_PIECES = 0.0002
_MOST_BACKLOG = 2000


class Link:
    """Delays each direction by half the round trip, and keeps its order."""

    def __init__(self, loop: Loop, now: Callable[[], float], round_trip: float, seed: int) -> None:
        self.round_trip = round_trip
        self.splits = False
        """Whether what the device sends arrives in up to three pieces."""
        self.garbles = False
        """Whether what the device sends is replaced by as many random bytes."""
        self.silent = False
        """Whether nothing passes either way, not even a close, as with a pulled cable."""
        self.backlog = 0
        """How many deliveries are under way or held up."""
        self.noise = random.Random(seed)
        self._loop, self._now = loop, now
        self._held: list[Action] = []
        self._last_in = self._last_out = 0.0

    @property
    def full(self) -> bool:
        """Whether no more should be taken from the host, so that memory stays bounded."""
        return self.backlog >= _MOST_BACKLOG

    def to_device(self, action: Action, sent: float | None = None) -> None:
        """Run `action` when something that the host sent, by default just now, has arrived."""
        sent = time.perf_counter() if sent is None else sent
        self._last_in = max(self._last_in, sent + self.round_trip / 2)
        self._carry(self._last_in, action)

    def to_host(self, data: bytes, write: Write) -> None:
        """Call `write` with what the device sends now, when and as it reaches the host."""
        if self.garbles:
            data = self.noise.randbytes(len(data))
        cuts = {0, len(data)}
        if self.splits:
            cuts.update(self.noise.choices(range(len(data) + 1), k=2))
        edges, due = sorted(cuts), self._now() + self.round_trip / 2
        for piece, start in enumerate(edges[:-1]):
            self._last_out = max(self._last_out, due + piece * _BETWEEN_PIECES)
            self._carry(self._last_out, partial(write, data[start : edges[piece + 1]]))

    def mend(self) -> None:
        """End every fault, and deliver what a silence held up."""
        self.splits = self.garbles = self.silent = False
        held, self._held = self._held, []
        for action in held:
            self._deliver(action)

    def _carry(self, due: float, action: Action) -> None:
        self.backlog += 1
        self._loop.at(due, partial(self._deliver, action))

    def _deliver(self, action: Action) -> None:
        if self.silent:
            self._held.append(action)
        else:
            self.backlog -= 1
            action()
