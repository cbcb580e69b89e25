"""The far end of the zmq link, as a pattern for a lab's own real-time controller.

    python examples/zmq_far_end.py [ENDPOINT]

It prints the address to put in a profile. It needs only pyzmq and msgpack, and its robot is a
simulated point mass: replace `PointMass` with your own. docs/robots/zmq.md gives the rules.
"""

import math
import sys
import time

import msgpack
import zmq

VERSION = 1
TICK = 0.001
MAX_FORCE = 25.0
WATCHDOG, TARGET_COAST, STREAM_LEASE, BUSY = 0.04, 0.01, 0.1, 0.5
RELEASED, POWERED, EXPIRED, REFUSED, BLOCKED, STOPPED = range(6)
BOUNDS = {
    "x": (-10, 10),
    "y": (-10, 10),
    "vx": (-50, 50),
    "vy": (-50, 50),
    "stiffness": (0, 20_000),
    "damping": (0, 1000),
    "fx": (-1000, 1000),
    "fy": (-1000, 1000),
    "force_limit": (0, 1000),
}


class PointMass:
    """Stands in for encoders and motors: 2 kg with a little drag."""

    x = y = vx = vy = fx = fy = 0.0

    def advance(self, dt):
        self.vx += dt * (self.fx - 3.0 * self.vx) / 2.0
        self.vy += dt * (self.fy - 3.0 * self.vy) / 2.0
        self.x += dt * self.vx
        self.y += dt * self.vy

    def apply(self, fx, fy):
        self.fx, self.fy = fx, fy


class FarEnd:
    def __init__(self, socket, robot):
        self.socket, self.robot = socket, robot
        self.peer = self.session = self.setpoint = None
        self.status, self.streaming = RELEASED, False
        self.ack = self.run = self.state_seq = 0
        self.now = self.acked_at = self.commanded_at = self.state_at = self.state_period = 0.0

    def tick(self, now):
        self.now = now
        # Before reading, so that setpoints that queued up during a stall cannot hide it.
        if now - self.commanded_at >= WATCHDOG:
            self.switch_off(EXPIRED)
        for _ in range(100):
            if not self.socket.poll(0):
                break
            peer, data, *_ = self.socket.recv_multipart()
            try:
                self.obey(peer, msgpack.unpackb(data))
            except (ValueError, TypeError, KeyError, msgpack.UnpackException):
                if peer == self.peer:
                    self.switch_off(REFUSED)
        if self.status == POWERED:
            self.robot.apply(*self.force())
        if now - self.acked_at >= STREAM_LEASE:
            self.streaming = False
        if self.streaming and now - self.state_at > self.state_period - TICK / 2:
            self.send_state()

    def switch_off(self, reason):
        self.robot.apply(0.0, 0.0)
        if self.status == POWERED or reason == STOPPED:
            self.status = reason

    def obey(self, peer, message):
        kind = message["type"]
        if kind == "stop":
            self.switch_off(STOPPED)
            self.send(peer, type="stopped", token=message["token"])
        elif kind == "hello":
            self.on_hello(peer, message)
        elif peer == self.peer and message["session"] == self.session:
            newer = message["seq"] > self.ack
            if newer:
                self.ack, self.acked_at, self.streaming = message["seq"], self.now, True
            if kind == "release":
                self.switch_off(RELEASED)
            elif kind == "setpoint" and newer:
                self.on_setpoint(message)

    def on_hello(self, peer, hello):
        if hello["version"] != VERSION:
            self.send(peer, type="welcome", version=VERSION)
            return
        session, seq, period = hello["session"], int(hello["seq"]), float(hello["state_period"])
        if session == self.session and seq <= self.ack:
            return
        if session != self.session and self.session is not None and self.is_busy():
            return
        self.switch_off(RELEASED)
        if session != self.session:
            self.session, self.status, self.run, self.state_seq = session, RELEASED, 0, 0
        self.peer, self.ack, self.acked_at = peer, seq, self.now
        self.state_period, self.streaming = period, False
        abilities = {"max_force": MAX_FORCE, "tick": TICK, "velocity_lag": 0.0, "homed": True}
        self.send(peer, type="welcome", version=VERSION, session=session, ack=seq, **abilities)

    def is_busy(self):
        return self.status != STOPPED and self.now - self.acked_at < BUSY

    def on_setpoint(self, setpoint):
        starting = setpoint["run"] > self.run
        if starting:
            self.run = setpoint["run"]
            if self.status != STOPPED:
                self.status = POWERED
        if self.status != POWERED or setpoint["run"] != self.run:
            return
        # Written so that NaN fails.
        if not all(low <= setpoint[key] <= high for key, (low, high) in BOUNDS.items()):
            self.switch_off(REFUSED)
        elif 0 <= self.now - setpoint["t"] < WATCHDOG:
            self.setpoint, self.commanded_at = setpoint, self.now
        elif starting:
            self.switch_off(EXPIRED)

    def force(self):
        goal, robot = self.setpoint, self.robot
        ahead = min(self.now, self.commanded_at + TARGET_COAST) - goal["t"]
        k, b = goal["stiffness"], goal["damping"]
        fx = k * (goal["x"] + goal["vx"] * ahead - robot.x) + b * (goal["vx"] - robot.vx)
        fy = k * (goal["y"] + goal["vy"] * ahead - robot.y) + b * (goal["vy"] - robot.vy)
        fx, fy = fx + goal["fx"], fy + goal["fy"]
        size, limit = math.hypot(fx, fy), min(goal["force_limit"], MAX_FORCE)
        if not math.isfinite(size):
            self.switch_off(REFUSED)
            return 0.0, 0.0
        return (fx, fy) if size <= limit else (fx * limit / size, fy * limit / size)

    def send_state(self):
        robot = self.robot
        self.state_seq, self.state_at = self.state_seq + 1, self.now
        numbers = {"session": self.session, "seq": self.state_seq, "ack": self.ack, "run": self.run}
        times = {"t": self.now, "since_ack": self.now - self.acked_at}
        handle = {"x": robot.x, "y": robot.y, "vx": robot.vx, "vy": robot.vy}
        self.send(self.peer, type="state", status=self.status, **numbers, **times, **handle)

    def send(self, peer, **message):
        try:
            self.socket.send_multipart([peer, msgpack.packb(message)], zmq.NOBLOCK)
        except zmq.ZMQError as error:
            # The host has gone: no need to wait for the watchdog. A full queue only loses a state.
            if error.errno == zmq.EHOSTUNREACH and peer == self.peer:
                self.switch_off(STOPPED)


def main():
    with zmq.Context() as context, context.socket(zmq.ROUTER) as socket:
        socket.setsockopt(zmq.ROUTER_MANDATORY, 1)
        socket.setsockopt(zmq.MAXMSGSIZE, 1024)
        socket.setsockopt(zmq.LINGER, 0)
        # Without a domain, libzmq takes any bytes for a message, a web page's POST among them.
        socket.setsockopt(zmq.ZAP_DOMAIN, b"hman")
        socket.bind(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:*")
        print(f'address = "{socket.getsockopt_string(zmq.LAST_ENDPOINT)}"', flush=True)
        robot = PointMass()
        far_end, last = FarEnd(socket, robot), time.perf_counter()
        try:
            while True:
                time.sleep(TICK - time.perf_counter() % TICK)
                now = time.perf_counter()
                robot.advance(min(now - last, WATCHDOG))
                far_end.tick(now)
                last = now
        except KeyboardInterrupt:
            pass
        finally:
            robot.apply(0.0, 0.0)


if __name__ == "__main__":
    main()
