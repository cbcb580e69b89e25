"""A client's sockets."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter, sleep

import msgspec
import zmq

from hman_control.remote.errors import NoAnswerError, RefusedError, error_of
from hman_control.remote.replies import Reply
from hman_control.remote.requests import LARGEST_UPLOAD, Request
from hman_control.service.endpoints import bindable
from hman_control.service.keys import ClientKeys
from hman_drivers.errors import InputError

SLICE_MS = 100
"""Waits are cut into these, so that Ctrl-C and `close` end them on every system."""
RETRYING = 1.0
"""Seconds for which a request that was refused for its rate is sent again."""


class Connection:
    """Each call in progress has a socket of its own, so a stop never queues behind another."""

    def __init__(self, endpoint: str, keys: ClientKeys | None) -> None:
        self.endpoint, self._keys = bindable(endpoint, has_keys=True), keys
        self._idle: list[zmq.Socket[bytes]] = []
        self._lock = threading.Lock()
        self._closed = False

    def call(
        self, request: Request, timeout: float, probe: Callable[[], None] | None = None
    ) -> msgspec.Raw:
        """Return a request's result, still encoded, or raise its error.

        With a `probe`, it is called after each `timeout`, and the wait goes on unless it raises.
        """
        try:
            message = msgspec.msgpack.encode(request, enc_hook=lambda number: number.tolist())
        except (AttributeError, OverflowError, UnicodeError) as error:
            raise InputError(f"this request cannot be sent: {error}") from None
        if len(message) > LARGEST_UPLOAD:
            raise RefusedError("too_large", "a file above 1 MB must be in the server's data folder")
        began = perf_counter()
        while True:
            with self._borrowed() as socket:
                socket.send(message)
                reply = msgspec.msgpack.decode(self.receive(socket, timeout, probe), type=Reply)
            if reply.error is None:
                return reply.result
            if reply.error.kind != "rate" or perf_counter() - began > RETRYING:
                raise error_of(reply.error.kind, reply.error.message)
            sleep(0.01)

    def open(
        self, kind: zmq.SocketType, endpoint: str, conflate: bool = False
    ) -> "zmq.Socket[bytes]":
        """Return a new connected socket, which drops whatever is unsent when it is closed."""
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        socket.linger, socket.ipv6, socket.conflate = 0, "[" in endpoint, conflate
        try:
            if self._keys is not None:
                socket.curve_serverkey = self._keys.server_key.encode()
                socket.curve_publickey = self._keys.public_key.encode()
                socket.curve_secretkey = self._keys.secret_key.encode()
            socket.connect(endpoint)
        except zmq.ZMQError as error:
            socket.close()
            raise InputError(f"cannot connect to {endpoint}: {error.strerror}") from None
        return socket

    def receive(
        self, socket: "zmq.Socket[bytes]", timeout: float, probe: Callable[[], None] | None = None
    ) -> bytes:
        """Return a socket's next message."""
        deadline = perf_counter() + timeout
        while not socket.poll(SLICE_MS):
            if probe and perf_counter() > deadline:
                probe()
                deadline = perf_counter() + timeout
            elif self._closed or perf_counter() > deadline:
                raise NoAnswerError(
                    f"no answer from {self.endpoint}: is `hman serve` running there, "
                    "and are the keys right?"
                )
        return socket.recv()

    def close(self) -> None:
        """Close every socket. Calls in progress end with an error."""
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _borrowed(self) -> Iterator["zmq.Socket[bytes]"]:
        with self._lock:
            if self._closed:
                raise InputError("this client has been closed")
            socket = self._idle.pop() if self._idle else self.open(zmq.DEALER, self.endpoint)
        try:
            yield socket
        except BaseException:
            socket.close()  # An unanswered request must not be delivered later.
            raise
        with self._lock:
            if self._closed:
                socket.close()
            else:
                self._idle.append(socket)
