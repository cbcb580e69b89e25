import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest
import tomlkit

from hman_control.files.profiles import load_profile
from hman_sim.emulators.running import RunningEmulator
from hman_sim.profile import SimProfile
from hman_sim.settings import Plant
from scripts.harness.processes import HMAN, EmulatorProcess
from scripts.harness.waiting import eventually
from tests.drivers.articares.stand_in import require_dotnet
from tests.drivers.ticking import Ticker, spring
from tests.support import hman


@pytest.mark.realtime
def test_the_written_profile_reaches_a_hidden_world_whose_person_traces(tmp_path):
    plant = {"metres_per_count": 2.5e-5, "mass_kg": [1.1, 1.7]}
    with EmulatorProcess("imperial", tmp_path, "--curve", "circle", plant=plant) as running:
        profile = load_profile(running.profile_path)
        assert (profile.metres_per_count, profile.dynamics.mass_kg) == (2.5e-5, (1.1, 1.7))
        with closing(profile.connect(0.01, time.perf_counter)) as robot:
            ticker = Ticker(robot)
            ticker.until(lambda: abs(complex(*ticker.state[:2])) > 0.05)
            ticker.impedance = spring(0.05, 0.05)
            ticker.until(lambda: running.do("truth")["person_fx"] == 0)
            asked = time.perf_counter()
            robot.release()
            assert asked < running.do("truth")["zero_since"] < time.perf_counter()
        eventually(lambda: running.do("truth")["x"] == 0)
        events = [row for row in running.log() if row["event"] != "sample"]
    assert [events[0]["event"], events[-1]["event"]] == ["connect", "disconnect"]
    assert (events[-2]["event"], events[-2]["f0"], events[-2]["f1"]) == ("drive", 0, 0)
    assert running.process.returncode == 0


def test_a_mistyped_control_is_answered_and_survived():
    lines = "jump\nmove 1\nmove a b\npush nan 0 1\nbehave asleep\n\nLet-Go\n"
    done = hman("emulate", "imperial", "--port", 0, "--controls", stdin=lines)
    answers = done.stdout.splitlines()[1:]
    assert ["error" in answer for answer in answers] == [True] * 5 + [False]
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["teensy"], "imperial"),
        (["imperial", "--link-delay-s", "-1"], "link_delay_s"),
        (["imperial", "--write-profile", "taken.toml"], "--force"),
        (["imperial", "--world", "taken.toml"], "masss"),
        (["imperial"], "--port"),
    ],
)
def test_bad_input_is_named(tmp_path, arguments, cause):
    (tmp_path / "taken.toml").write_text("[plant]\nmasss = 1")
    with RunningEmulator("imperial") as first:
        done = hman("emulate", *arguments, "--port", first.emulator.port, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "masss" in (tmp_path / "taken.toml").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="it needs signals and a pseudo-terminal")
@pytest.mark.parametrize(("driver", "blow"), [("articares", "SIGTERM"), ("serial", "SIGHUP")])
def test_a_terminated_emulator_leaves_no_temporary_folder(tmp_path, driver, blow):
    if driver == "articares":
        require_dotnet()
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([*HMAN, "emulate", driver], stdout=subprocess.PIPE, env=env) as process:
        try:
            assert process.stdout.readline().startswith(b"Emulating")
            assert list(tmp_path.glob("hman-*"))
            process.send_signal(signal.Signals[blow])
            assert process.wait(30) == 130
        finally:
            process.kill()
    assert not list(tmp_path.glob("hman-*"))


def test_homing_needs_consent_and_restores_the_gains_that_it_depends_on(tmp_path):
    plant = Plant(preset="ideal", start_m=(-0.167, -0.162))
    with RunningEmulator("imperial", SimProfile(plant=plant)) as running:
        running.emulator.firmware.gains = [0, 0, 0]
        path = tmp_path / "robot.toml"
        path.write_text(tomlkit.dumps({"driver": "imperial", "address": running.address}))
        assert hman("home", "--robot", path).returncode == 2
        assert running.emulator.visits == 0
        done = hman("home", "--robot", path, stdin="y\n")
        assert (done.returncode, done.stdout[:5]) == (0, "Homed")
        truth = running.do("truth")
        assert (truth["x"], truth["y"]) == pytest.approx((-0.1682, -0.1632), abs=2e-4)
    assert "only the imperial" in hman("home", "--robot", "sim", "--yes").stderr
