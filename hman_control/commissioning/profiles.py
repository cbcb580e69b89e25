"""A profile during commissioning: stand-in scales, and writing what was measured into its text."""

import tomllib
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any

import msgspec
import tomlkit

from hman_control.files.reading import MEGABYTE, read_text
from hman_control.files.writing import PathLike
from hman_drivers.errors import InputError
from hman_drivers.keys import one_of
from hman_drivers.profile import FORCE_SCALE, LENGTH_SCALE, Profile
from hman_drivers.registry import parse_profile
from hman_sim.profile import SimProfile

FINEST_STEP = 1e-7
"""Readings then err on the small side, so that no driver takes them for garbage."""
NOMINAL_NEWTONS = 10.0
MECHANICS = "mass_kg", "viscous_n_s_per_m", "coulomb_n"


def from_the_handle(profile: Profile) -> Profile:
    """Return the profile with its origin at the handle, which needs neither scale nor homing."""
    return profile.with_keys(origin="handle", home_to_centre_m=None)


def in_counts(profile: Profile) -> Profile:
    """Return a profile that can be read with no known scale, and cannot be powered."""
    if LENGTH_SCALE not in profile.scale_keys():
        return from_the_handle(profile)
    return from_the_handle(profile).with_keys(**{LENGTH_SCALE: FINEST_STEP, FORCE_SCALE: None})


def pinned_plant(profile: Profile) -> dict[str, Any]:
    """Return the keys that keep a simulator's plant as it is. It would follow a new `dynamics`."""
    if not isinstance(profile, SimProfile):
        return {}
    true = profile.plant.mechanics(profile.dynamics)
    return {"plant": {key: [round(each, 9) for each in getattr(true, key)] for key in MECHANICS}}


def profile_text(robot: Profile | PathLike) -> str:
    """Return the TOML of what `load_profile` takes."""
    if isinstance(robot, Profile):
        return tomlkit.dumps(_given(msgspec.to_builtins(robot)))
    return 'driver = "sim"\n' if robot == "sim" else read_text(robot, MEGABYTE)


def measured_profile(text: str, measured: dict[str, Any]) -> tuple[str, Profile]:
    """Return the text with these keys set, and the profile that it holds. None removes a key."""
    document = tomlkit.parse(text)
    _merge(document, {"format_version": 1, **measured})
    text = tomlkit.dumps(document)
    return text, parse_profile(tomllib.loads(text))


def _given(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _given(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }


def _merge(table: MutableMapping[str, Any], values: dict[str, Any]) -> None:
    as_typed = {}
    for typed in table:
        with suppress(InputError):
            as_typed[one_of("key", typed, values)] = typed
    for key, value in values.items():
        if isinstance(value, dict) and key in as_typed:
            _merge(table[as_typed[key]], value)
        elif value is not None:
            table[as_typed.get(key, key)] = _given(value) if isinstance(value, dict) else value
        elif key in as_typed:
            del table[as_typed[key]]
