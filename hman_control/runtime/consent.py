"""What must be true, and agreed, before a real robot is connected or powered."""

import logging
from collections.abc import Callable

from hman_control.control.robot_model import LIGHTEST_MASS
from hman_drivers.errors import InputError
from hman_drivers.profile import Profile

Ask = Callable[[str], bool]
"""Puts a yes-or-no question to the operator."""

log = logging.getLogger("hman_control")


def warn_of_unmeasured_mass(profile: Profile) -> None:
    """Tell the operator if the robot is about to be powered without a known mass."""
    if not profile.knows_mass() and not profile.unmeasured():
        log.warning(
            "This robot's mass is unmeasured, so its gains and feed-forward are held to what is "
            "safe for %g kg, and it may track loosely. `hman calibrate` measures it.",
            LIGHTEST_MASS,
        )


def require_power(profile: Profile, confirmed: bool, ask: Ask | None = None) -> None:
    """Refuse to power a real robot that is unmeasured, or that nobody agreed to power."""
    if missing := profile.unmeasured():
        raise InputError(
            f"this robot cannot be powered until its profile has a measured "
            f"{' and '.join(missing)}: run `hman calibrate`"
        )
    homed = "Has the robot been homed since it was switched on? " * (profile.origin == "home")
    question = (
        f"The motors will push with up to {profile.limits.force_n:g} N. "
        f"{homed}Is the person ready, with the hardware stop in reach?"
    )
    if not (profile.simulated or confirmed or (ask and ask(question))):
        raise InputError("powering a real robot needs confirmation: give --yes (confirmed=True)")


def require_centred(profile: Profile, centred: bool, ask: Ask | None = None) -> None:
    """Refuse to connect where the handle's place becomes the origin, unless it is centred."""
    if profile.simulated or profile.origin != "handle":
        return
    if not (centred or (ask and ask("Is the handle at the centre of the workspace?"))):
        raise InputError(
            "the handle's place on connecting becomes the origin: put it at the centre of the "
            "workspace, and say so with --centred (centred=True)"
        )
