"""Robot profiles as TOML files."""

from pathlib import Path

from hman_control.files.reading import read_toml
from hman_control.files.writing import PathLike
from hman_drivers.errors import InputError, located
from hman_drivers.profile import Profile
from hman_drivers.registry import parse_profile


def load_profile(robot: Profile | PathLike) -> Profile:
    """Return the profile that `robot` stands for: "sim", a TOML file, or a profile itself."""
    if isinstance(robot, Profile):
        return robot
    if robot == "sim":
        return parse_profile({"driver": "sim"})
    if not Path(robot).exists():
        raise InputError(f"no robot {str(robot)!r}: give 'sim' or the path of a TOML profile")
    table = read_toml(robot)
    with located(str(robot)):
        return parse_profile(table)
