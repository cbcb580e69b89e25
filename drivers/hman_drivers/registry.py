"""Finding a driver by name, among the built-in ones and those that other packages add."""

from collections.abc import Mapping
from importlib.metadata import entry_points

import msgspec

from hman_drivers.errors import InputError, UnknownNameError
from hman_drivers.profile import Profile


def profile_type(driver: str) -> type[Profile]:
    """Import the profile class of the driver with this name."""
    drivers = entry_points(group="hman.drivers")
    if driver not in drivers.names:
        raise UnknownNameError("driver", driver, sorted(drivers.names))
    found: type[Profile] = drivers[driver].load()
    return found


def parse_profile(table: Mapping[str, object]) -> Profile:
    """Check the keys of a profile, as read from TOML, against its driver's."""
    driver = table.get("driver")
    if not isinstance(driver, str):
        raise InputError('a profile needs a driver, such as driver = "imperial"')
    try:
        return msgspec.convert(table, profile_type(driver))
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from None
