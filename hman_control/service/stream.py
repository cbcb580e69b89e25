"""The PUB socket that carries every tick."""

import msgspec
import zmq

from hman_control.recordings.sample import Sample
from hman_drivers.errors import InputError

LINGER_MS = 200


class Stream:
    """One frame with one msgpack map per tick. A subscriber that lags just loses messages."""

    def __init__(self, endpoint: str) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.setsockopt(zmq.LINGER, LINGER_MS)
        self._socket.setsockopt(zmq.MAXMSGSIZE, 1024)  # Subscribers only ever send a topic.
        self._encode = msgspec.msgpack.Encoder().encode
        try:
            self._socket.bind(endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise InputError(
                f"cannot publish on {endpoint} ({error.strerror.partition(' (')[0]}): "
                "choose another endpoint with --publish, such as tcp://127.0.0.1:9880"
            ) from None
        self.endpoint = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def publish(self, sample: Sample) -> None:
        """Send a sample to whoever is subscribed."""
        self._socket.send(self._encode(sample))

    def close(self) -> None:
        """Deliver what is queued, for a moment at most, and close."""
        self._context.destroy()
