"""The two measured scales of a robot that knows only encoder counts and drive levels."""

from typing import Annotated, Protocol

from msgspec import Meta

from hman_drivers.errors import InputError

MetresPerCount = Annotated[float, Meta(ge=1e-7, le=1e-3)]
NewtonsAtFullDrive = Annotated[float, Meta(ge=1, le=200)]
"""What one motor pulls its cable with."""


class Scaled(Protocol):
    """A profile with both keys, each of which is None until it has been measured."""

    @property
    def metres_per_count(self) -> float | None: ...

    @property
    def newtons_at_full_drive(self) -> float | None: ...


def unmeasured_scales(profile: Scaled) -> list[str]:
    """Name the scales that a profile lacks."""
    keys = "metres_per_count", "newtons_at_full_drive"
    return [key for key in keys if getattr(profile, key) is None]


def length_scale(profile: Scaled) -> float:
    """Return the metres per count, refusing a profile without them."""
    if profile.metres_per_count is None:
        raise InputError(
            "the profile has no metres_per_count, without which no position can be read: "
            "measure it with `hman calibrate`"
        )
    return profile.metres_per_count
