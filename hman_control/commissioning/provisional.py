"""Stand-in scales, with which a robot can be read and nudged before its own are known."""

import msgspec

from hman_drivers.profile import Profile

LENGTH_SCALE, FORCE_SCALE = "metres_per_count", "newtons_at_full_drive"
FINEST_STEP = 1e-7
"""Readings then err on the small side, so that no driver takes them for garbage."""
NOMINAL_NEWTONS = 10.0


def with_keys(profile: Profile, **keys: object) -> Profile:
    """Return the profile with those of these keys changed that its driver has."""
    known = {key: value for key, value in keys.items() if hasattr(profile, key)}
    return msgspec.structs.replace(profile, **known)


def from_the_handle(profile: Profile) -> Profile:
    """Return the profile with its origin at the handle, which needs neither scale nor homing."""
    return with_keys(profile, origin="handle", home_to_centre_m=None)


def in_counts(profile: Profile) -> Profile:
    """Return a profile that can be read with no known scale, and cannot be powered."""
    if not hasattr(profile, LENGTH_SCALE):
        return from_the_handle(profile)
    return with_keys(from_the_handle(profile), **{LENGTH_SCALE: FINEST_STEP, FORCE_SCALE: None})
