"""A client's hold on control."""

import threading
from contextlib import suppress

import msgspec

from hman_control.remote import replies, requests
from hman_control.remote.connection import Connection
from hman_control.remote.errors import NoAnswerError
from hman_drivers.errors import HmanError

BEATS_PER_LEASE = 5


class Control:
    """Takes a lease, and keeps it alive from a thread."""

    def __init__(self, connection: Connection, name: str, lease_s: float, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout
        self._name, self._seconds = name, lease_s
        self._lock = threading.Lock()
        self._dropped = threading.Event()
        self.lease: str | None = None

    def take(self) -> str:
        """Return a lease that the server has just confirmed."""
        with self._lock:
            request = requests.TakeControl(self._name, self._seconds, lease=self.lease)
            result = self._connection.call(request, self._timeout)
            lease = msgspec.msgpack.decode(result, type=replies.Lease).lease
            if lease != self.lease:
                self._dropped.set()
                self.lease, self._dropped = lease, threading.Event()
                threading.Thread(
                    target=self._beat, args=(lease, self._dropped), name="hman_beat", daemon=True
                ).start()
            return lease

    def send(self, order: requests.Order) -> msgspec.Raw:
        """Return an order's result, however long it takes, while the server that has it lives."""
        lease = self.take()

        def probe() -> None:
            self._connection.call(requests.Heartbeat(lease=lease), self._timeout)

        try:
            return self._connection.call(
                msgspec.structs.replace(order, lease=lease), self._timeout, probe
            )
        except (NoAnswerError, KeyboardInterrupt):
            self.release()  # An order that nobody waits for any longer must not start the robot.
            raise

    def release(self) -> None:
        """Give the lease up. If the server cannot be told, it lapses."""
        self._dropped.set()
        lease, self.lease = self.lease, None
        if lease is not None:
            with suppress(HmanError):
                self._connection.call(requests.ReleaseControl(lease=lease), self._seconds)

    def _beat(self, lease: str, dropped: threading.Event) -> None:
        with suppress(HmanError):
            while not dropped.wait(self._seconds / BEATS_PER_LEASE):
                with suppress(NoAnswerError):
                    self._connection.call(requests.Heartbeat(lease=lease), self._seconds)
