"""The zmq driver against the example far end and the emulator, over loopback."""

import math
import subprocess
import sys
import time
import tomllib
from contextlib import closing, contextmanager

import msgpack
import pytest
import zmq

from hman_drivers.errors import InputError, LinkError, ProtocolError, RobotError
from hman_drivers.link.messages import MotorStatus
from hman_drivers.registry import parse_profile
from hman_sim.emulators.running import RunningEmulator
from scripts.harness.waiting import eventually
from tests.drivers.link.hosts import connect, power, powered, powering_process
from tests.drivers.ticking import Ticker, spring
from tests.support import ROOT

pytestmark = pytest.mark.realtime
EXAMPLE = ROOT / "examples/zmq_far_end.py"
STATE = dict.fromkeys(["session", "seq", "ack", "run", "t", "since_ack", "status"], 1)
STATE |= {"type": "state", "x": 0, "y": 0, "vx": 0, "vy": 0}


@pytest.fixture(scope="module")
def example():
    with subprocess.Popen([sys.executable, EXAMPLE], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield parse_profile({"driver": "zmq"} | tomllib.loads(process.stdout.readline()))
        finally:
            process.kill()


@pytest.fixture
def controller():
    with RunningEmulator("zmq") as running:
        yield running


@pytest.fixture(params=["example", "controller"])
def profile(request):
    far_end = request.getfixturevalue(request.param)
    return far_end if request.param == "example" else parse_profile(far_end.profile)


@contextmanager
def bystander(profile):
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.setsockopt(zmq.LINGER, 0)
        socket.connect(profile.endpoint)
        yield socket


def holding(robot):
    ticker = Ticker(robot)
    ticker.impedance = spring(0.0, 0.0)
    ticker.until(lambda: robot.session.newest.status == MotorStatus.POWERED)
    return ticker


def test_the_example_needs_nothing_of_this_project_and_follows_a_spring(example):
    assert "import hman" not in EXAMPLE.read_text()
    assert "from hman" not in EXAMPLE.read_text()
    with closing(example.connect(0.01, time.perf_counter)) as robot:
        ticker = Ticker(robot)
        ticker.impedance = spring(0.03, -0.02, stiffness=1000, damping=70)
        ticker.until(lambda: math.dist(ticker.state[:2], (0.03, -0.02)) < 0.001)
        robot.release()


def test_another_program_can_stop_the_robot_but_not_take_or_upset_it(profile):
    hello = {"type": "hello", "version": 1, "session": 5, "seq": 1, "state_period": 0.002}
    junk = [b"", b"\xc1", b"\x91" * 1000, b"\x01", msgpack.packb({"type": "setpoint"})]
    with closing(profile.connect(0.01, time.perf_counter)) as robot, bystander(profile) as other:
        ticker = holding(robot)
        for data in [*junk, msgpack.packb(hello), msgpack.packb(hello | {"version": 2})]:
            other.send(data)
        ticker.until(lambda: other.poll(0))
        assert msgpack.unpackb(other.recv()).get("session", 0) == 0
        ticker.run(0.03)
        profile.make_safe()
        with pytest.raises(RobotError, match="stopped by another program"):
            ticker.run(3)


def test_a_malformed_message_from_the_host_cuts_the_motors(profile):
    with closing(profile.connect(0.01, time.perf_counter)) as robot:
        ticker = holding(robot)
        robot.session.transport._socket.send(b"\xc1")
        with pytest.raises(RobotError, match="out of range"):
            ticker.run(3)


def test_a_killed_host_is_noticed_by_its_disconnection(controller):
    with powering_process(controller) as host:
        host.kill()
        eventually(lambda: not controller.do("truth")["connected"])
        assert not powered(controller)


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (b"\xc1garbage", ProtocolError, "unusable"),
        (msgpack.packb(STATE | {"x": "left"}), ProtocolError, "`x`"),
        (msgpack.packb(STATE | {"status": 9}), ProtocolError, "`status`"),
        (msgpack.packb(STATE | {"note": "x" * 2000}), LinkError, "1024 bytes"),
    ],
    ids=["garbage", "type", "range", "size"],
)
def test_a_bad_message_from_the_far_end_is_named_and_ends_unpowered(controller, data, error, cause):
    with connect(controller) as robot:
        ticker = power(robot, controller)
        controller.emulator.loop.call(lambda: controller.emulator.send(data))
        with pytest.raises(error, match=cause):
            ticker.run(3)
        eventually(lambda: not powered(controller))


def test_a_far_end_that_has_gone_is_named(controller, monkeypatch):
    monkeypatch.setattr("hman_drivers.zmq_link.profile.CONNECT_TIMEOUT", 0.05)
    controller.stop()
    with pytest.raises(LinkError, match="cannot reach"):
        connect(controller)
    with pytest.raises(LinkError, match="cannot reach"):
        parse_profile(controller.profile).make_safe()


@pytest.mark.parametrize(
    "address", ["", "robot", "tcp://*:1", "robot:0", "robot:70000", "udp://a:1"]
)
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        parse_profile({"driver": "zmq", "address": address})
