"""Time `hman serve` on the simulator, and count the ticks that its clients cost.

python scripts/bench_serve.py [SECONDS]
"""

import multiprocessing
import statistics
import subprocess
import sys
import tempfile
from time import perf_counter, sleep

import msgpack
import psutil
import zmq

import hman_control as hman
from hman_control.runtime.endpoints import ANY_FREE_PORT

FLOODS = {
    "valid requests": [msgpack.packb({"command": name}) for name in ("status", "curve", "events")],
    "malformed and oversized": [
        b"\x81\xa1x" + b"\x91" * 60_000 + b"\x00",
        msgpack.packb({"x": [0] * 990_000, "command": "load_curve"}),
        bytes(10_000_000),
    ],
}


def flood(endpoint, message):
    socket = zmq.Context().socket(zmq.DEALER)
    socket.sndhwm = 10
    socket.connect(endpoint)
    while True:
        socket.send(message, copy=False)
        while socket.poll(0):
            socket.recv()


def control(endpoint):
    hman.Client(endpoint).trace(duration=60)
    sleep(60)


def milliseconds(action):
    began = perf_counter()
    action()
    return 1e3 * (perf_counter() - began)


def under_load(client, server, name, load):
    client.trace(duration=600)
    before = server.memory_info().rss
    load()
    grown = (server.memory_info().rss - before) / 1e6
    stop = milliseconds(client.stop)
    trial = client.status().last_trial
    print(
        f"{name}: {trial.missed} of {trial.ticks} ticks missed, memory {grown:+.0f} MB, "
        f"stop confirmed and saved in {stop:.0f} ms ({trial.reason})"
    )
    client.reset()


def measure(endpoint, server, seconds):
    with hman.Client(endpoint) as client:
        client.load_curve("ellipse")
        print(f"First training: {milliseconds(lambda: client.train('shown.csv')):.0f} ms")
        print(f"Next training: {milliseconds(lambda: client.train('shown.csv')):.0f} ms")
        times = [(sleep(0.005), milliseconds(client.status))[1] for _ in range(100)]
        print(f"Status: median {statistics.median(times):.2f} ms")
        print(f"Starting a trace: {milliseconds(lambda: client.trace(laps=1)):.0f} ms")
        client.stop()
        client.reset()

        def train():
            end = perf_counter() + seconds
            while perf_counter() < end:
                client.train("shown.csv")

        under_load(client, server, "No load", lambda: sleep(seconds))
        under_load(client, server, "Training", train)
        for name, messages in FLOODS.items():
            senders = [
                multiprocessing.Process(target=flood, args=(endpoint, each), daemon=True)
                for each in messages
            ]

            def load(senders=senders):
                for sender in senders:
                    sender.start()
                sleep(seconds)

            under_load(client, server, f"Three floods, {name}", load)
            for sender in senders:
                sender.kill()
                sender.join()
        client.release_control()
        controller = multiprocessing.Process(target=control, args=(endpoint,), daemon=True)
        controller.start()
        ticks = client.samples()
        next(tick for tick in ticks if tick.ramp > 0.5)
        controller.kill()
        cut = milliseconds(lambda: next(tick for tick in ticks if tick.state == "fault"))
        print(f"From killing the controller to zero force: {cut:.0f} ms")


def main():
    multiprocessing.set_start_method("spawn")
    with tempfile.TemporaryDirectory() as data:
        shown = f"{data}/shown.csv"
        hman.record("ellipse", shown, robot="sim", laps=5, simulated_time=True, publish=None)
        command = [sys.executable, "-m", "hman_control", "serve", "--data", data]
        command += ["--listen", ANY_FREE_PORT, "--publish", ANY_FREE_PORT]
        began = perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                server.stdout.readline()
                endpoint = server.stdout.readline().split()[1]
                print(f"Start-up: {perf_counter() - began:.2f} s")
                seconds = float(sys.argv[1]) if sys.argv[1:] else 10
                measure(endpoint, psutil.Process(server.pid), seconds)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
