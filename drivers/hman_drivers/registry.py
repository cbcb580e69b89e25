"""Finding a driver by name, among the built-in ones and those that other packages add."""

from collections.abc import Mapping
from importlib.metadata import entry_points

from hman_drivers.errors import InputError
from hman_drivers.keys import checked_table, one_of
from hman_drivers.profile import Profile


def profile_type(driver: str) -> type[Profile]:
    """Import the profile class of the driver with this name."""
    found: type[Profile] = entry_points(group="hman.drivers")[_known(driver)].load()
    return found


def parse_profile(table: Mapping[str, object]) -> Profile:
    """Check the keys of a profile, as read from TOML, against its driver's."""
    key = next((key for key in table if key.casefold() == "driver"), None)
    if key is None:
        raise InputError(
            'a profile needs a driver, such as driver = "imperial", above its first [table]'
        )
    driver = _known(table[key])
    return checked_table({**table, key: driver}, profile_type(driver))


def _known(driver: object) -> str:
    return one_of("driver", driver, sorted(entry_points(group="hman.drivers").names))
