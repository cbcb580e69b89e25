"""The real `hman serve` on free ports, and a client written from docs/protocol.md alone."""

import subprocess

import msgpack
import zmq

from hman_control import Client
from hman_control.runtime.endpoints import ANY_FREE_PORT
from tests.support import HMAN


class Served:
    def __init__(self, data, *options, stdin="", listen=ANY_FREE_PORT):
        self.data = data
        command = [*HMAN, "serve", "--data", data, "--listen", listen, "--publish", ANY_FREE_PORT]
        self.process = subprocess.Popen(
            [*map(str, command), *map(str, options)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.process.stdin.write(stdin)
        self.process.stdin.close()
        assert self.process.stdout.readline().startswith("Serving"), self.process.stderr.read()
        self.endpoint = self.process.stdout.readline().split()[1]
        self.stream = self.process.stdout.readline().split()[1]

    def client(self, lease_s=2, **options):
        return Client(self.endpoint, lease_s=lease_s, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.terminate()
            try:
                self.process.wait(20)
            finally:
                self.process.kill()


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
