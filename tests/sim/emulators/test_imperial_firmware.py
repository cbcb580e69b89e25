"""The emulated firmware against packets and behaviour observed of the original."""

import struct

import pytest

from hman_sim.emulators.imperial_firmware import Firmware
from hman_sim.settings import Plant
from hman_sim.world import World

COUNTS = bytes.fromhex("e8030000 30f8ffff")
CURRENT, POSITION, STOP = "4d00 01000000", "4d00", "4d00 ffffffff"
DRIVE = "56ff 2c010000 6affffff"


class Board(Firmware):
    """Firmware whose encoders read 1000 and -2000, and that ticks only when told."""

    def __init__(self, start=(0.0, 0.0), place=(0.005, 0.015)):
        self.world = World(Plant(preset="ideal", start_m=start))
        super().__init__(self.world, self.world.mechanics)
        self.world.place(*place)

    def ask(self, *packets):
        return b"".join(self.serve(bytes.fromhex(packet).ljust(26, b"\0")) for packet in packets)

    def pwm(self):
        self.tick()
        return [motor.pwm if motor.forward else -motor.pwm for motor in self.motors]

    def home(self, patience):
        self.ask("48ff")
        self.world.set_law(self.tick, 0.005)
        while self.homing and self.world.time < patience:
            self.world.advance(self.world.time + 0.005)


def test_the_worked_packets():
    board = Board()
    assert board.ask("5000") == COUNTS
    assert (board.ask(CURRENT, DRIVE), board.pwm()) == (COUNTS, [1392, -901])
    assert board.ask("56ff 88130000 78ecffff 5a000000") == COUNTS
    assert (board.pwm(), board.servo_angle) == ([3686, -3686], 90)
    assert (board.ask("5601 07000000 f4010000"), board.pwm()) == (COUNTS, [3686, 2048])
    assert board.servo_angle == 90
    assert (board.ask(STOP), board.pwm()) == (b"", [-410, -410])
    assert board.ask("4bff ac0d0000 00000000 0a000000", "53ff 64000000 64000000 64000000") == b""
    assert (board.gains, board.motors[1].cut_out) == ([0.0035, 0, 0.00001], 100)
    assert board.ask(POSITION, "56ff 4c040000 fef7ffff") == COUNTS
    assert board.ask("4919") == b"\x01"
    assert board.ask("5402 01", "5401", "5a00") == b""
    assert board.ask("50" + "a5" * 25) == COUNTS
    assert len(board.ask("4100")) == 2


def test_stopped_mode_stores_nothing_and_clears_nothing():
    board = Board()
    assert board.ask(CURRENT, DRIVE, "4d00 02", "56ff") == 2 * COUNTS
    assert board.pwm() == [-410, -410]
    board.ask(CURRENT)
    assert board.pwm() == [1392, -901]


def test_position_mode_lunges_at_its_stored_target_after_one_tick_of_cut_out():
    board = Board()
    board.ask(CURRENT, "56ff" + COUNTS.hex(), POSITION)
    assert [board.pwm(), board.pwm()] == [[-410, -410], [-3686, 3686]]


def test_values_before_any_mode_move_nothing_but_become_the_target():
    board = Board()
    board.ask("56ff" + struct.pack("<2i", 1100, -2005).hex())
    assert board.pwm() == [-410, -410]
    board.ask(POSITION)
    board.tick()
    assert board.pwm() == [int(410 + 3276 * (0.7 + 200e-6)), -int(410 + 3276 * 0.035)]


def test_homing_takes_2_8_s_from_the_corner():
    board = Board(place=(-1, -1))
    board.home(10)
    assert board.world.time == pytest.approx(2.8, abs=0.02)


@pytest.mark.parametrize("place", [(0.0, 0.0), (0.15, -0.1)])
def test_homing_ends_just_inside_the_corner_with_a_stored_target(place):
    board = Board(place=place)
    board.home(30)
    assert (board.world.x, board.world.y) == pytest.approx((-0.1682, -0.1632), abs=2e-4)
    assert board.counts() == pytest.approx((0, 0), abs=1)
    assert (board.pwm(), board.motors[1].target) == ([-410, -410], -360)


def test_homing_never_ends_with_zero_gains():
    board = Board()
    board.ask("4bff")
    board.home(60)
    assert board.homing
