"""Helpers that tests share: the reference data beside the checkout, and the real command."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
HMAN = [sys.executable, "-m", "hman_control"]


def shared(relative):
    """Return a path under ../shared, skipping the test where that folder is absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent: the human data cannot be redistributed")
    return path


def yardstick():
    """Return the independent scoring module, loaded in place."""
    spec = importlib.util.spec_from_file_location("yardstick", shared("tools/yardstick.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def hman(*arguments, cwd=None, stdin=""):
    """Run the real command and return the finished process."""
    command = [*HMAN, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, text=True)
