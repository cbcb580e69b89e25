"""What the tests that cross into .NET share."""

import importlib.util

import pytest

from hman_sim.emulators.articares import find_compiler


def require_dotnet():
    if not importlib.util.find_spec("pythonnet"):
        pytest.skip("pythonnet is absent: install the articares extra")
    if not find_compiler():
        pytest.skip("Mono is absent: install Debian's mono-devel")
