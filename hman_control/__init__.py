"""Record how a person traces a curve, learn their style, and trace with them on the H-Man.

The API's names are listed in `__init__.pyi`. Each is imported when it is first used, so that the
servo and `hman --help` stay light.
"""

import re
from importlib import import_module
from pathlib import Path

_STUB = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
_HOMES = {name: home for home, name in re.findall(r"(?m)^from (\S+) import (\w+) as", _STUB)}


def __dir__() -> list[str]:
    return sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
