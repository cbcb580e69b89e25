"""A command server's events, fetched on a thread so that no sample waits for them."""

import logging
import threading
from contextlib import suppress
from time import perf_counter

from hman_control.remote.client import Client
from hman_control.remote.replies import Event
from hman_control.service.endpoints import reachable
from hman_drivers.errors import HmanError

POLL = 0.05

log = logging.getLogger("hman_control")


class EventWatch:
    """Follows whichever server listens at an endpoint, from one trial's process to the next."""

    def __init__(self, client: Client, endpoint: str, stream: str) -> None:
        self._client, self._endpoint, self._stream = client, endpoint, stream
        self._events: list[Event] = []
        self._last: Event | None = None
        self._met, self._is_ours = 0.0, False
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="hman_events", daemon=True)
        self._thread.start()

    def take(self, newest_clock: float) -> list[Event]:
        """Return the new events, once the stream's newest sample is of their server's time."""
        with self._lock:
            if newest_clock < self._met:
                return []
            events, self._events = self._events, []
            return events

    def close(self) -> None:
        """Stop asking."""
        self._closing.set()
        self._client.close()
        self._thread.join()

    def _run(self) -> None:
        while not self._closing.wait(POLL):
            with suppress(HmanError):  # Between trials there may be no server.
                self._fetch()

    def _fetch(self) -> None:
        # Each server numbers its events from 1, so only the last one seen shows it is the same.
        last = self._last
        events = self._client.events(last.number - 1 if last else 0)
        if last and events and (events[0] == last or events[0].number > last.number):
            events = [event for event in events if event != last]
        elif last:
            self._last = None
            return
        elif events:
            self._meet()
        if events:
            self._last = events[-1]
            if self._is_ours:
                with self._lock:
                    self._events += events

    def _meet(self) -> None:
        stream = self._client.status().stream
        self._is_ours = stream is not None and reachable(stream, self._endpoint) == self._stream
        if not self._is_ours:
            log.warning(
                "The server at %s does not publish on %s, so its events are left out.",
                self._endpoint,
                self._stream,
            )
        with self._lock:
            self._events, self._met = [], perf_counter()
