"""Helpers that tests share: the reference data beside the checkout, and the real command."""

import re
import subprocess
from pathlib import Path

import pytest

import hman_control
from scripts.harness.processes import HMAN
from scripts.harness.shared_data import SHARED, load_yardstick
from scripts.harness.stalls import abandon_if_stalled

ROOT = Path(__file__).resolve().parents[1]


def shared(relative):
    """Return a path under ../shared, skipping the test where that folder is absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent: the human data cannot be redistributed")
    return path


def yardstick():
    """Return the independent scoring module, skipping the test where it is absent."""
    shared("tools/yardstick.py")
    return load_yardstick()


def hman(*arguments, cwd=None, stdin=""):
    """Run the real command and return the finished process."""
    command = [*HMAN, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, text=True)


def require_completed(done, out, emulator=None):
    """Assert that a command ran its trial to the end, or raise `HostStalled` if it could not."""
    if done.returncode == 3 and out.exists():
        abandon_if_stalled(hman_control.load_trial(out).metadata.ended, emulator)
    assert done.returncode == 0, done.stderr


def example(start, page="extending.md"):
    """Return the block of code in the manual that begins with some text."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.search(rf"```\w+\n({re.escape(start)}.*?)```", text, re.DOTALL)[1]
