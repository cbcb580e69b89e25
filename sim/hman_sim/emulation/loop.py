"""One thread that sleeps until a descriptor is readable or a timer is due."""

import heapq
import itertools
import queue
import select
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Action = Callable[[], object]
Result = TypeVar("Result")

_LONGEST_SLEEP = 0.1


class Loop:
    """Runs actions in order of time, with a world advanced to each one's own moment.

    An action that runs late still sees the world as it was when due, so a busy computer delays an
    emulator's replies but does not bend its physics. Time is `time.perf_counter`. asyncio would
    round every delay up to a millisecond.
    """

    def __init__(self, advance: Callable[[float], None]) -> None:
        self._advance = advance
        self._timers: list[tuple[float, int, Action]] = []
        self._order = itertools.count()
        self._readers: dict[Any, Action] = {}
        self._calls: queue.SimpleQueue[tuple[Action, Future[Any]]] = queue.SimpleQueue()
        self._bell, self._bell_push = socket.socketpair()
        self._running = True
        self.watch(self._bell, self._answer_call)

    def at(self, moment: float, action: Action) -> None:
        """Run `action` at a moment. Actions for the same moment keep their order."""
        heapq.heappush(self._timers, (moment, next(self._order), action))

    def watch(self, source: Any, action: Action) -> None:
        """Run `action` whenever a socket or descriptor is readable."""
        self._readers[source] = action

    def unwatch(self, source: Any) -> None:
        """Undo `watch`, if it was done."""
        self._readers.pop(source, None)

    def call(self, action: Callable[[], Result]) -> Result:
        """From another thread, run `action` in the loop and return its result."""
        result: Future[Result] = Future()
        self._calls.put((action, result))
        self._bell_push.send(b"\0")
        return result.result(timeout=10)

    def stop(self) -> None:
        """From any thread, make `run` return."""
        self._running = False
        self._bell_push.send(b"\0")

    def run(self) -> None:
        """Serve until `stop`."""
        timers = self._timers
        while self._running:
            sleep = timers[0][0] - time.perf_counter() if timers else _LONGEST_SLEEP
            ready = select.select(self._readers, (), (), min(max(sleep, 0), _LONGEST_SLEEP))[0]
            for source in ready:
                if action := self._readers.get(source):
                    action()
            now = time.perf_counter()
            while timers and timers[0][0] <= now:
                moment, _, action = heapq.heappop(timers)
                self._advance(moment)
                action()
            self._advance(now)

    def close(self) -> None:
        """Free the loop's own sockets, once `run` has returned."""
        self._bell.close()
        self._bell_push.close()

    def _answer_call(self) -> None:
        self._bell.recv(1)
        if self._calls.empty():
            return
        action, result = self._calls.get()

        def answer() -> None:
            try:
                result.set_result(action())
            except Exception as error:
                result.set_exception(error)

        self.at(time.perf_counter(), answer)
