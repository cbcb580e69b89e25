"""The private, lossless, non-blocking connection between the supervisor and its servo.

It is a loopback TCP socket, which every platform can poll. Its two ends have proved a secret to
each other, so they exchange pickles.
"""

import pickle
import socket
import struct

LENGTH = struct.Struct("<I")


def frame(items: list[object]) -> bytes:
    """Return the bytes that carry these items."""
    body = pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(body)) + body


class Link:
    """One end. What the other end has not yet taken waits here."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setblocking(False)
        self.socket = connection
        self.unsent = bytearray()
        self._received = bytearray()
        self._chunk = memoryview(bytearray(1 << 16))
        self.closed = False
        """Whether the other end is gone, and all that it said has been received."""

    def send(self, frames: bytes = b"") -> None:
        """Queue frames, and pass on as much as the system takes without waiting."""
        self.unsent += frames
        try:
            if self.unsent:
                del self.unsent[: self.socket.send(self.unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.unsent.clear()

    def receive(self) -> list[object]:
        """Return the items that have arrived whole."""
        received = self._received
        try:
            while count := self.socket.recv_into(self._chunk):
                received += self._chunk[:count]
                if count < len(self._chunk):
                    break
            else:
                self.closed = True
        except BlockingIOError:
            pass
        except OSError:
            self.closed = True
        items: list[object] = []
        while len(received) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(received)[0]
            if len(received) < end:
                break
            body = received[LENGTH.size : end]
            del received[:end]
            items += pickle.loads(body)
        return items
