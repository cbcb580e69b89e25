"""The examples that need no other program beside them. The rest are run with their far ends."""

import subprocess
import sys

import pytest

import hman_control as hman
from hman_control.runtime.endpoints import ANY_FREE_PORT
from tests.support import ROOT


@pytest.mark.parametrize(
    ("name", "says", "writes"),
    [
        ("record_train_trace", "tracking_rms_mm=0.", "p01-limacon.csv"),
        ("generate_from_arrays", "s a lap", "triangle.csv"),
        ("steer_a_trial", "state: paused", "steered.csv"),
    ],
)
def test_an_example_runs(tmp_path, name, says, writes):
    command = [sys.executable, ROOT / "examples" / f"{name}.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert says in done.stdout
    assert hman.read_trace(tmp_path / writes).duration > 3


def test_the_subscriber_prints_the_stream():
    with hman.Session(publish=ANY_FREE_PORT) as session:
        command = [sys.executable, "-u", ROOT / "examples/subscribe.py", session.endpoint]
        subscriber = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        lines = [subscriber.stdout.readline() for _ in range(2)]
    subscriber.communicate(timeout=30)
    assert subscriber.returncode == 0
    assert "idle" in lines[1]
