"""Receive the setpoints with pyzmq and msgpack alone. Start this, then `hman trace`.

python subscribe.py [ENDPOINT]
"""

import sys

import msgpack
import zmq

endpoint = sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:9872"
with zmq.Context() as context, context.socket(zmq.SUB) as socket:
    socket.subscribe(b"")
    socket.connect(endpoint)
    print(f"Waiting for {endpoint}", flush=True)
    socket.poll()
    while socket.poll(1000):
        tick = msgpack.unpackb(socket.recv())
        if tick["seq"] % 50 == 0:
            print(
                f"{tick['t']:6.2f} s  {tick['state']:<11} {tick['ref_x']:7.4f} {tick['ref_y']:7.4f}"
            )
