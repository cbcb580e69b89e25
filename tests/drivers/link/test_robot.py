"""The host's side of a session, on a line whose time and faults the test controls."""

import math
from collections import deque

import pytest
from msgspec.structs import replace

from hman_drivers.errors import InputError, LinkError, ProtocolError, RobotError
from hman_drivers.link.messages import StateReport, Welcome
from hman_drivers.link.session import Handshake
from hman_drivers.robot import Impedance
from hman_drivers.serial_link.frames import FrameReader, encode
from hman_drivers.serial_link.profile import SerialProfile
from hman_sim.emulators.link_device import BoardInputs, LinkDevice

PUSH = Impedance(0, 0, 0, 0, 0, 0, 4, 0, 20)
OFF = (0, 0)


class Line:
    """A transport with a device at its end. Each look at it takes a simulated millisecond."""

    name = "the device"

    def __init__(self, micros=0, clock_rate=1.0):
        self.time, self.micros, self.clock_rate = 0.0, micros, clock_rate
        self.sample = BoardInputs(micros, (-3000, -1000), (1.5, -2.5), 1)
        self.device, self.up, self.down = LinkDevice(self.sample), deque(), deque()
        self.up_is_held = self.down_is_held = False
        self.changes = {Welcome: {}, StateReport: {}}

    def connect(self, **keys):
        keys = {"metres_per_count": 1e-5, "newtons_at_full_drive": 20.0} | keys
        handshake = Handshake(self, 0.001, (1e-5, 20.0))
        return SerialProfile(port="none", **keys).attach(handshake, lambda: self.time)

    def wait(self, milliseconds):
        for _ in range(milliseconds):
            self.time += 0.001
            self.micros += round(1000 * self.clock_rate)
            arrived = [] if self.up_is_held else self.take(self.up)
            for reply in self.device.tick(self.sample._replace(micros=self.micros), arrived):
                self.down.append(replace(reply, **self.changes[type(reply)]))

    def take(self, queue):
        return FrameReader().feed(b"".join(encode(queue.popleft()) for _ in range(len(queue))))

    def send(self, message):
        self.up.append(message)

    def receive(self):
        self.wait(1)
        return [] if self.down_is_held else self.take(self.down)

    def silence(self):
        return LinkError("silent")

    def close(self):
        pass


def drive(robot, ticks):
    for _ in range(ticks):
        robot.read()
        robot.command(PUSH)


def test_a_trip_is_raised_and_only_a_release_lets_power_return():
    line = Line()
    robot = line.connect()
    drive(robot, 5)
    line.wait(45)
    robot.command(PUSH)
    with pytest.raises(RobotError, match="watchdog"):
        robot.read()
    for _ in range(5):
        assert robot.read().age < 0.005
        with pytest.raises(RobotError, match="watchdog"):
            robot.command(PUSH)
        assert line.device.levels == OFF
    robot.release()
    drive(robot, 2)
    assert line.device.levels != OFF


def test_commands_that_never_arrive_are_an_error_and_power_nothing_when_they_do():
    line = Line()
    robot = line.connect()
    line.up_is_held = True
    with pytest.raises(LinkError, match="not acknowledged"):
        drive(robot, 200)
    line.up.pop()  # The release that followed them is lost.
    line.up_is_held = False
    line.wait(1)
    assert line.device.levels == OFF


def test_a_host_that_hears_nothing_cannot_keep_the_motors_on():
    line = Line()
    robot = line.connect()
    drive(robot, 5)
    line.down_is_held = True
    drive(robot, 85)
    assert line.device.levels == OFF
    with pytest.raises(LinkError, match="silent"):
        drive(robot, 500)
    with pytest.raises(LinkError, match="did not confirm"):
        robot.release()


@pytest.mark.parametrize("clock_rate", [0.99, 1.01])
def test_age_is_true_through_drift_a_wrapping_clock_and_a_queue(clock_rate):
    line = Line(2**32 - 500_000, clock_rate)
    robot = line.connect()
    for _ in range(1000):
        assert 0 <= robot.read().age < 0.002
        robot.command(PUSH)
    robot.release()
    line.wait(1)
    queued = line.down.popleft()
    line.up_is_held = line.down_is_held = True
    ages = [robot.read().age for _ in range(30)]
    line.receive = lambda: [queued]
    assert ages == sorted(ages)
    assert robot.read().age == pytest.approx(0.03, abs=0.002)


def test_a_device_whose_clock_has_stopped_is_silent():
    line = Line()
    robot = line.connect()
    line.changes[StateReport] = {"t": 5.0}
    with pytest.raises(LinkError, match="silent"):
        [robot.read() for _ in range(600)]


def test_a_caller_that_was_away_gets_a_fresh_state_and_can_command():
    line = Line()
    robot = line.connect()
    line.wait(3000)
    assert robot.read().age < 0.005
    drive(robot, 2)
    assert line.device.levels != OFF


def test_lost_states_are_counted():
    line = Line()
    robot = line.connect()
    line.wait(3)
    line.down.clear()
    robot.read()
    assert robot.session.lost_states == 3


@pytest.mark.parametrize("field", ["x", "y", "vx", "vy", "since_ack", "sensed_fx", "sensed_fy"])
@pytest.mark.parametrize("value", [math.nan, -math.inf, 1e4])
def test_a_bad_reading_releases_the_motors(field, value):
    line = Line()
    robot = line.connect(force_sensor=True)
    drive(robot, 2)
    line.changes[StateReport] = {field: value}
    with pytest.raises(ProtocolError, match=f"reports {field} ="):
        robot.read()
    line.wait(1)
    assert line.device.levels == OFF
    robot.release()


@pytest.mark.parametrize("field", Impedance._fields)
@pytest.mark.parametrize("value", [math.nan, -1e300])
def test_a_bad_command_releases_the_motors(field, value):
    line = Line()
    robot = line.connect()
    drive(robot, 2)
    with pytest.raises(RobotError, match="out of range"):
        robot.command(PUSH._replace(**{field: value}))
    line.wait(1)
    assert line.device.levels == OFF


@pytest.mark.parametrize(
    ("keys", "position"),
    [({}, (0, 0)), ({"origin": "home", "home_to_centre_m": (0.015, 0.01)}, (0.005, -0.02))],
)
def test_readings_and_targets_share_the_origin(keys, position):
    line = Line()
    robot = line.connect(**keys)
    assert robot.read()[:2] == pytest.approx(position, abs=1e-6)
    x, y = position
    assert robot.command(Impedance(x + 0.004, y, 0, 0, 1000, 0, 0, 0, 20)) == pytest.approx(
        (4, 0), abs=1e-3
    )
    line.wait(1)
    assert line.device.levels == pytest.approx((-0.1, -0.1), abs=1e-4)


def test_inputs_are_read_only_where_declared():
    assert Line().connect(force_sensor=True, sync_input=True).read()[5:] == (1.5, -2.5, 1)
    plain = Line().connect().read()
    assert math.isnan(plain.sensed_fx)
    assert plain.sync == 0


@pytest.mark.parametrize(
    ("welcome", "keys", "error", "cause"),
    [
        ({"version": 2}, {}, ProtocolError, "version 2"),
        ({"max_force": math.nan}, {}, ProtocolError, "max_force"),
        ({"tick": 1.0}, {}, ProtocolError, "tick"),
        ({"homed": False}, {"origin": "home", "home_to_centre_m": (0, 0)}, RobotError, "homed"),
        ({"force_sensor": False}, {"force_sensor": True}, InputError, "force_sensor"),
        ({"sync_input": False}, {"sync_input": True}, InputError, "sync_input"),
    ],
)
def test_an_unsuitable_device_is_refused(welcome, keys, error, cause):
    line = Line()
    line.changes[Welcome] = welcome
    with pytest.raises(error, match=cause):
        line.connect(**keys)


def test_an_unmeasured_robot_is_readable_but_never_powered():
    line = Line()
    robot = line.connect(newtons_at_full_drive=None)
    with pytest.raises(RobotError, match="newtons_at_full_drive"):
        robot.command(PUSH)
    assert robot.read().age < 0.005
    assert line.device.levels == OFF
