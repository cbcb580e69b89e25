"""The human data and the scoring module, which lie beside the checkout."""

import importlib.util
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"


def load_yardstick():
    """Return the independent scoring module, loaded in place."""
    spec = importlib.util.spec_from_file_location("yardstick", SHARED / "tools/yardstick.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
