"""The emulator over TCP: an outside client, and the traps of the connection."""

import math
import socket
import time

import pytest
from pyhman.hman import Hman

from hman_drivers.imperial import protocol
from hman_sim.emulators.running import RunningEmulator
from hman_sim.profile import SimProfile
from hman_sim.settings import Plant
from scripts.harness.waiting import eventually

approx = pytest.approx
PUSH = protocol.ENTER_CURRENT_MODE.packet + protocol.drive(100, 0).packet
READ = protocol.READ_COUNTS.packet


@pytest.fixture
def running():
    plant = Plant(preset="ideal", start_m=(-0.168, -0.163))
    with RunningEmulator("imperial", SimProfile(plant=plant, link_delay_s=0.002)) as running:
        yield running


def connect(running):
    return socket.create_connection(("127.0.0.1", running.emulator.port), timeout=5)


def pushing(running):
    client = connect(running)
    client.sendall(PUSH)
    assert len(client.recv(8)) == 8
    eventually(lambda: running.do("truth")["f0"])
    return client


def unanswered(client):
    client.settimeout(0.15)
    client.sendall(READ)
    with pytest.raises(TimeoutError):
        client.recv(8)
    client.settimeout(5)


def test_pyhman_homes_positions_and_drives_it(running):
    hman = Hman(2, False)
    hman.connect("127.0.0.1", running.emulator.port)
    assert hman.get_pos() == [0, 0]
    hman.home()
    assert hman.get_pos() == approx([0, 0], abs=5)

    hman.set_max_speed([100, 100, 100])
    hman.setPID([0.0035, 0, 0.00001])
    # pyhman reports both Cartesian coordinates negated.
    eventually(lambda: hman.set_cartesian_pos(2000, 1000, 0) == approx([-2000, -1000], abs=10))
    truth = running.do("truth")
    assert (truth["x"], truth["y"]) == approx((-0.1482, -0.1532), abs=5e-4)

    hman.set_motors_current(-300, -100, 0)
    eventually(lambda: [running.do("truth")[f] for f in ("fx", "fy")] == approx([8, -4], abs=0.02))
    eventually(lambda: hman.get_pos()[0] < -2000)
    hman.disconnect()
    eventually(lambda: running.do("truth")["zero_since"])


def test_short_requests_wait_and_joined_ones_are_answered_in_order(running):
    with connect(running) as client, client.makefile("rb") as replies:
        data = READ + protocol.digital_read(25).packet + READ
        for start in range(0, len(data), 7):
            client.sendall(data[start : start + 7])
            time.sleep(0.001)
        assert replies.read(17) == bytes(8) + b"\x01" + bytes(8)


def test_there_is_no_watchdog_but_a_close_stops_the_motors(running):
    with pushing(running), connect(running) as second:
        unanswered(second)
        assert running.do("truth")["f0"] == approx(2, abs=0.01)
    eventually(lambda: running.do("truth")["zero_since"])


@pytest.mark.parametrize("last", [READ[:9], b"V\x02" + bytes(24), None])
def test_after_a_missed_close_only_a_power_cycle_stops_the_motors(running, last):
    with pushing(running) as client:
        if last:
            client.sendall(last)
        else:
            running.do("silence")
    with connect(running) as second:
        unanswered(second)
        assert math.hypot(*map(running.do("truth").get, ("fx", "fy"))) > 2
        running.do("power_cycle")
        running.do("mend")
        assert len(second.recv(8)) == 8
        assert running.do("truth")["zero_since"]


def test_homing_serves_nothing_and_outlives_its_client(running):
    with connect(running) as client:
        client.sendall(protocol.HOME.packet)
        unanswered(client)
    time.sleep(0.05)
    truth = running.do("truth")
    assert truth["connected"]
    assert truth["zero_since"] is None
