"""The PUB socket that carries every tick."""

import msgspec
import zmq

from hman_control.recordings.sample import Sample
from hman_control.service.keys import ServerKeys
from hman_control.service.listener import Listener

LARGEST_SUBSCRIPTION = 1024


class Stream(Listener):
    """One frame with one msgpack map per tick. A subscriber that lags just loses messages."""

    def __init__(self, endpoint: str, keys: ServerKeys | None = None) -> None:
        super().__init__(zmq.PUB, endpoint, keys, "publish", {zmq.MAXMSGSIZE: LARGEST_SUBSCRIPTION})
        self._encode = msgspec.msgpack.Encoder().encode

    def publish(self, sample: Sample) -> None:
        """Send a sample to whoever is subscribed."""
        self.socket.send(self._encode(sample))
