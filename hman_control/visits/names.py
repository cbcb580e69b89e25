"""Names that become part of a file's name."""

import re

from hman_drivers.errors import InputError
from hman_drivers.keys import shown

_SAFE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}")
_WINDOWS_DEVICE = re.compile(r"(?i)con|prn|aux|nul|com\d|lpt\d")


def require_safe_name(name: str, place: str) -> None:
    """Refuse a name that some platform would not take, or would read as a path."""
    if not _SAFE.fullmatch(name):
        raise InputError(
            f"{place}: {shown(name)} is used in file names, so write it with up to 32 of A-Z, "
            "a-z, 0-9, - and _, starting with a letter or a digit"
        )
    if _WINDOWS_DEVICE.fullmatch(name):
        raise InputError(f"{place}: Windows keeps the name {name!r} for a device: choose another")
