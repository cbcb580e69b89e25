"""A ZeroMQ DEALER socket as a channel of messages, each one msgpack map."""

import msgspec
import zmq

from hman_drivers.errors import LinkError, ProtocolError, RobotError
from hman_drivers.link.messages import Hello, ToDevice, ToHost

LONGEST_MESSAGE = 1024
"""In bytes. ZeroMQ drops a peer that sends more, before it stores the message."""
MESSAGES_PER_READ = 256

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(ToHost, strict=False).decode


class ZmqChannel:
    """One connection to a far end's ROUTER socket."""

    def __init__(self, address: str) -> None:
        self.name = f"the controller at {address}"
        self._answered = False
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.DEALER)
        self._socket.setsockopt(zmq.LINGER, 0)
        self._socket.setsockopt(zmq.MAXMSGSIZE, LONGEST_MESSAGE)
        self._socket.setsockopt(zmq.RECONNECT_IVL, 20)
        # Nothing is queued while there is no connection, so nothing old follows a reconnection.
        self._socket.setsockopt(zmq.IMMEDIATE, 1)
        try:
            self._socket.connect(address)
        except zmq.ZMQError as error:
            self.close()
            raise LinkError(
                f"cannot connect to {address}: {error.strerror.partition(' (addr')[0]}"
            ) from None

    def wait_for_connection(self, timeout: float) -> None:
        """Return as soon as a message can be sent."""
        if not self._socket.poll(round(timeout * 1000), zmq.POLLOUT):
            raise LinkError(f"cannot reach {self.name}: no ZeroMQ ROUTER socket answers there")

    def send(self, message: ToDevice) -> None:
        """Send a message."""
        if isinstance(message, Hello):
            fields = msgspec.to_builtins(message)
            del fields["metres_per_count"], fields["newtons_at_full_drive"]
            data = _encode(fields)
        else:
            data = _encode(message)
        try:
            self._socket.send(data, zmq.NOBLOCK)
        except zmq.Again:
            raise LinkError(
                f"the link to {self.name} was dropped: it closed, stopped reading, "
                f"or sent a message of over {LONGEST_MESSAGE} bytes"
            ) from None

    def receive(self) -> list[ToHost]:
        """Return the messages that have arrived. TCP adds no noise, so a bad one is an error."""
        messages: list[ToHost] = []
        try:
            while len(messages) < MESSAGES_PER_READ:
                messages.append(_decode(self._socket.recv(zmq.NOBLOCK)))
                self._answered = True
        except zmq.Again:
            pass
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            cause = str(error).replace("`$.", "`")
            raise ProtocolError(f"{self.name} sent an unusable message: {cause}") from None
        return messages

    def silence(self) -> RobotError:
        """Name the likely cause, which depends on whether the far end has ever answered."""
        if self._answered:
            return LinkError(f"{self.name} is silent, or its clock has stopped")
        return LinkError(f"{self.name} is silent: it is stalled, or serving another program")

    def close(self) -> None:
        """Close the connection, which the far end notices."""
        self._socket.close()
        self._context.term()
