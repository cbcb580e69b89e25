"""A client written from docs/protocol.md alone."""

import msgpack
import zmq


class Plain:
    """Uses nothing but pyzmq and msgpack."""

    def __init__(self, endpoint, kind=zmq.DEALER):
        self.socket = zmq.Context.instance().socket(kind)
        self.socket.linger, self.socket.rcvtimeo = 0, 30_000
        self.socket.connect(endpoint)
        self.lease, self.count = None, 0

    def send(self, command, **fields):
        self.count += 1
        request = {"command": command, "id": self.count, "lease": self.lease, **fields}
        self.socket.send(msgpack.packb(request))
        return self.count

    def receive(self):
        return msgpack.unpackb(self.socket.recv())

    def reply_to(self, number):
        while True:
            if self.lease and not self.socket.poll(100):
                self.send("heartbeat")
            elif (reply := self.receive())["id"] == number:
                return reply

    def call(self, command, **fields):
        reply = self.reply_to(self.send(command, **fields))
        assert reply["ok"], reply
        return reply["result"]

    def refusal(self, command, **fields):
        return self.reply_to(self.send(command, **fields))["error"]

    def take_control(self, lease_s=2):
        self.lease = self.call("take_control", name="plain", lease_s=lease_s)["lease"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()
