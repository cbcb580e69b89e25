"""The manual's examples of profiles and drivers, run as they are printed."""

import os
import tomllib
from types import SimpleNamespace

import pytest

from hman_control import load_trial
from hman_drivers.profile import Profile
from hman_drivers.registry import parse_profile
from tests.support import example, hman

BOARD = """
import time

class Board:
    def __init__(self, device):
        assert device == "left bench"
    def position(self):
        return 0.02 * time.perf_counter(), 5.0
    def velocity(self):
        return 0.02, 0.0
    def age(self):
        return 0.0
    def close(self):
        pass
"""


def test_the_defaults_shown_are_the_defaults():
    shown = tomllib.loads(example("format_version = 1", "hardware.md"))
    assert parse_profile(shown) == parse_profile({"driver": "sim"})


def test_another_distribution_adds_a_driver(tmp_path, monkeypatch):
    ((group, points),) = tomllib.loads(example("# pyproject.toml"))["project"][
        "entry-points"
    ].items()
    installed = tmp_path / "site" / "mylab_hman-1.0.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: mylab-hman\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\nmylab = {points['mylab']}\n")
    (installed.parent / "mylab_hman.py").write_text(example("# mylab_hman.py"))
    (installed.parent / "mylab.py").write_text(BOARD)
    (tmp_path / "robot.toml").write_text('driver = "mylab"\ndevice = "left bench"\n')
    monkeypatch.setenv("PYTHONPATH", str(installed.parent), prepend=os.pathsep)
    words = "record --robot robot.toml --curve eight --duration 0.3 --out trial.csv --centred"
    done = hman(*words.split(), "--publish", "tcp://127.0.0.1:*", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    trial = load_trial(tmp_path / "trial.csv")
    assert trial.metadata.robot["name"] == "Our robot"
    x, y = (trial.trace.xy[-1] - trial.trace.xy[0]) / trial.trace.duration
    assert (x, y) == pytest.approx((0.02, 0), abs=0.005)


def test_a_driver_has_no_capability_that_it_does_not_offer():
    profile, robot = Profile(driver="mylab"), object()
    assert (profile.can_home, profile.has_force_sensor(), profile.scale_keys()) == (
        False,
        False,
        {},
    )
    assert profile.person_behaviour() is None
    for capability in (profile.simulation, profile.lost_states, profile.device_position):
        assert capability(robot) is None


def test_scales_are_found_by_the_names_of_their_keys():
    class Counting(Profile, frozen=True, kw_only=True):
        metres_per_count: float | None = None
        newtons_at_full_drive: float | None = None

    profile = Counting(driver="mylab").with_keys(metres_per_count=1e-5, home_to_centre_m=None)
    assert profile.scale_keys() == {"metres_per_count": 1e-5, "newtons_at_full_drive": None}
    assert profile.unmeasured() == ["newtons_at_full_drive"]


def test_a_round_trip_is_a_release_unless_the_robot_can_ping():
    profile, calls = Profile(driver="mylab"), []
    robot = SimpleNamespace(release=lambda: calls.append("release"))
    profile.ping(robot)
    robot.ping = lambda: calls.append("ping")
    profile.ping(robot)
    assert calls == ["release", "ping"]
