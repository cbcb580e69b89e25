"""The rules of the links, in simulated time, on every device that the project ships."""

import math
import random
import runpy
import subprocess

import msgspec
import pytest
from msgspec.structs import astuple, replace

from hman_drivers.differential import handle_force
from hman_drivers.link.messages import (
    Hello,
    MotorsStopped,
    MotorStatus,
    Release,
    Setpoint,
    StateReport,
    StopMotors,
    ToHost,
    Welcome,
)
from hman_drivers.serial_link.frames import FrameReader, encode
from hman_sim.emulators.link_device import BoardInputs
from hman_sim.emulators.serial import SerialBoard
from tests.drivers.link.firmware import SOURCE, STRICT, FirmwareBoard, compiler
from tests.support import ROOT

SESSION, FULL_DRIVE = 7, 20.0
OFF, PUSH = (0.0, 0.0), pytest.approx((3.0, -4.0), abs=1e-4)


class BoardDevice:
    def __init__(self, board, micros):
        self.board, self.frames = board(BoardInputs(micros, (0, 0))), FrameReader()
        self.readings = {"counts": (0, 0)}

    def tick(self, micros, messages):
        received = b"".join(map(encode, messages))
        levels, sent = self.board.tick(BoardInputs(micros, **self.readings), received)
        return handle_force(*(FULL_DRIVE * level for level in levels)), self.frames.feed(sent)


class ExampleDevice:
    """The example's far end, with this object in place of its socket."""

    def __init__(self):
        example = runpy.run_path(ROOT / "examples/zmq_far_end.py")
        self.far_end = example["FarEnd"](self, example["PointMass"]())

    def tick(self, micros, messages):
        self.waiting, self.sent = list(messages), []
        self.far_end.tick(micros / 1e6)
        return (self.far_end.robot.fx, self.far_end.robot.fy), self.sent

    def poll(self, timeout):
        return len(self.waiting)

    def recv_multipart(self):
        return b"host", msgspec.msgpack.encode(self.waiting.pop(0))

    def send_multipart(self, parts, flags):
        self.sent.append(msgspec.msgpack.decode(parts[1], type=ToHost))


class Host:
    """Plays the host, one millisecond at a time."""

    def __init__(self, kind):
        # The serial link's clock wraps 30 ms into every test.
        self.micros, self.seq = 2**32 - 30_000, 1
        boards = {"c": FirmwareBoard, "python": SerialBoard}
        self.device = BoardDevice(boards[kind], self.micros) if kind in boards else ExampleDevice()
        self.replies = []
        self.tick(Hello(1, SESSION, 1, 0.001, 1e-5, FULL_DRIVE))

    def tick(self, *messages):
        self.micros += 1000
        force, replies = self.device.tick(self.micros, messages)
        self.replies += replies
        return force

    def wait(self, milliseconds):
        return [self.tick() for _ in range(milliseconds)]

    def setpoint(self, **changes):
        self.seq += 1
        push = Setpoint(SESSION, self.seq, 1, self.micros / 1e6, 0, 0, 0, 0, 0, 0, 3, -4, 20)
        return replace(push, **changes)

    def release(self):
        self.seq += 1
        return Release(SESSION, self.seq)

    @property
    def status(self):
        return [reply for reply in self.replies if isinstance(reply, StateReport)][-1].status


@pytest.fixture(params=["c", "python", "example"])
def host(request):
    return Host(request.param)


@pytest.fixture(params=["c", "python"])
def board_host(request):
    return Host(request.param)


def test_the_watchdog_cuts_at_40_ms_and_only_a_new_run_powers_again(host):
    assert host.tick(host.setpoint()) == PUSH
    forces = host.wait(41)
    assert forces[38] == PUSH
    assert forces[40] == OFF
    assert host.tick(host.setpoint()) == OFF
    assert host.tick(host.release(), host.setpoint()) == OFF
    assert host.status == MotorStatus.EXPIRED
    assert host.tick(host.setpoint(run=2)) == PUSH


def test_setpoints_that_queued_up_during_a_stall_do_not_hide_it(host):
    host.tick(host.setpoint())
    host.micros += 45_000
    assert host.tick(host.setpoint()) == OFF


@pytest.mark.parametrize("offset", [-0.04, -5.0, 0.005])
def test_a_setpoint_for_an_old_or_future_state_neither_starts_nor_feeds_a_run(host, offset):
    def late(run):
        return host.setpoint(run=run, t=host.micros / 1e6 + offset)

    assert host.tick(late(1)) == OFF
    assert host.tick(host.setpoint(run=1)) == OFF
    assert host.tick(host.setpoint(run=2)) == PUSH
    assert [host.tick(late(2)) for _ in range(41)][-1] == OFF


def test_a_replay_of_the_whole_session_powers_nothing(host):
    said = [Hello(1, SESSION, 1, 0.001, 1e-5, FULL_DRIVE), host.setpoint(), host.setpoint()]
    assert host.tick(*said) == PUSH
    assert host.tick(host.release()) == OFF
    assert [host.tick(message) for message in said] == [OFF] * 3


def test_an_earlier_run_or_another_session_is_ignored(host):
    assert host.tick(host.setpoint(session=8)) == OFF
    assert host.tick(host.setpoint(run=5)) == PUSH
    assert host.tick(host.setpoint(run=4, fx=9), Release(8, 99)) == PUSH


def test_a_stop_needs_no_session_and_holds_until_a_new_one(host):
    host.tick(host.setpoint())
    assert host.tick(StopMotors(123), host.setpoint(run=2)) == OFF
    assert MotorsStopped(123) in host.replies
    assert host.status == MotorStatus.STOPPED
    hello = Hello(1, 8, 1, 0.001, 1e-5, FULL_DRIVE)
    assert host.tick(hello, host.setpoint(session=8)) == PUSH


@pytest.mark.parametrize("value", [math.nan, math.inf, -1e6, 1e6])
def test_no_bad_value_becomes_force(host, value):
    for run, field in enumerate(Setpoint.__struct_fields__[4:], start=1):
        assert host.tick(host.setpoint(run=run)) == PUSH
        assert host.tick(host.setpoint(run=run, **{field: value})) == OFF, field
        assert host.tick(host.setpoint(run=run)) == OFF
        assert host.status == MotorStatus.REFUSED


def test_the_force_is_capped_along_its_direction(host):
    assert host.tick(host.setpoint(x=0.3, y=-0.4, stiffness=1000, force_limit=5)) == PUSH


def test_the_target_moves_on_from_the_state_it_answers_for_10_ms(host):
    forces = [host.tick(host.setpoint(vx=1, stiffness=1000, fx=0)), *host.wait(14)]
    assert [fx for fx, _ in forces] == pytest.approx([*range(1, 12), 11, 11, 11, 11], abs=1e-3)


def test_another_version_gets_an_answer_and_no_session(host):
    host.tick(Hello(2, 8, 1, 0.001, 1e-5, FULL_DRIVE))
    assert [reply.version for reply in host.replies if isinstance(reply, Welcome)] == [1, 1]
    assert host.tick(host.setpoint(session=8)) == OFF


def test_states_stop_once_the_host_does(host):
    host.tick(host.release())
    host.wait(300)
    assert len(host.replies) == pytest.approx(101, abs=1)


def test_both_motors_saturate_together(board_host):
    force = board_host.tick(board_host.setpoint(fx=60, fy=20, force_limit=100))
    assert force == pytest.approx((30, 10))


@pytest.mark.parametrize(
    ("reading", "status"),
    [({"blocked": True}, MotorStatus.BLOCKED), ({"counts": (2**31 - 1, 0)}, MotorStatus.REFUSED)],
)
def test_a_stop_input_or_a_wild_encoder_latches(board_host, reading, status):
    assert board_host.tick(board_host.setpoint()) == PUSH
    board_host.device.readings |= reading
    assert board_host.tick(board_host.setpoint()) == OFF
    board_host.device.readings = {"counts": (0, 0)}
    assert [board_host.tick(board_host.setpoint()) for _ in range(50)][-1] == OFF
    assert board_host.status == status


def test_no_flipped_bit_gets_through_and_the_next_frame_does(board_host):
    board, sample = board_host.device.board, BoardInputs(board_host.micros, (0, 0))
    frame = encode(board_host.setpoint())
    for bit in range(8, 8 * len(frame) - 8):
        damaged = (int.from_bytes(frame) ^ 1 << bit).to_bytes(len(frame))
        assert board.tick(sample, damaged)[0] == OFF
    assert board.tick(sample, b"\x55" * 200 + frame)[0] != OFF


@pytest.mark.parametrize("seed", range(4))
def test_the_emulated_board_behaves_as_the_firmware_does(seed):
    rng = random.Random(seed)
    sample = BoardInputs(2**32 - 500_000, (0, 0))
    boards = [(board(sample), FrameReader()) for board in (FirmwareBoard, SerialBoard)]
    session, seq, run, line, statuses = 1, 0, 1, b"", set()
    for _ in range(2000):
        sample = BoardInputs(
            sample.micros + (45_000 if rng.random() < 0.004 else rng.randint(900, 1100)),
            tuple(count + rng.randint(-30, 30) for count in sample.counts),
            (rng.random(), rng.random()),
            rng.randint(0, 1),
            blocked=rng.random() < 0.004,
        )
        seq += rng.choice([1, 1, 1, 1, 0, -1, 3]) + (seq < 2) * 2
        run += rng.random() < 0.05
        session += rng.random() < 0.003
        values = [rng.uniform(-0.02, 0.02) for _ in range(4)]
        values += [rng.uniform(-0.005 * high, high) for high in (3000, 60, 5, 5, 50)]
        answers = (sample.micros - rng.randint(-1000, 42_000)) / 1e6
        options = {
            encode(Setpoint(session, seq, run, answers, *values)): 40,
            encode(Hello(rng.choice([1, 1, 1, 2]), session, seq, 0.002, 1e-5, 15)): 3,
            encode(Release(session, seq)): 1,
            encode(StopMotors(seq)): 0.1,
            rng.randbytes(rng.randint(1, 90)): 3,
            b"": 40,
        }
        line += rng.choices(list(options), list(options.values()))[0]
        cut = rng.randint(0, 120)
        received, line = line[:cut], line[cut:]
        outcomes = []
        for board, frames in boards:
            levels, sent = board.tick(sample, received)
            replies = frames.feed(sent)
            outcomes.append([*levels, *(field for reply in replies for field in astuple(reply))])
        assert outcomes[0] == pytest.approx(outcomes[1], abs=1e-4, rel=1e-12)
        statuses |= {reply.status for reply in replies if isinstance(reply, StateReport)}
    assert len(statuses) >= 5


def test_the_firmware_allocates_nothing_and_refuses_fast_maths(tmp_path):
    build = [compiler(), *STRICT, "-c", SOURCE, "-o", tmp_path / "link.o"]
    subprocess.run([*build, "-fno-stack-protector"], check=True)
    symbols = subprocess.check_output(["nm", "-uj", tmp_path / "link.o"], text=True).split()
    assert {name.strip("_") for name in symbols} <= {"memcpy", "memset", "fabsf", "sqrtf"}
    assert b"must see NaN" in subprocess.run([*build, "-ffast-math"], capture_output=True).stderr
