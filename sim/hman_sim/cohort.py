"""Drawing varied people from a seed. The ranges are placeholders, fitted to no population."""

import random
from typing import Any, get_args

from msgspec.structs import replace

from hman_drivers.errors import UnknownNameError, require_range
from hman_sim.settings import Cohort, PersonSettings
from hman_sim.traits import FASTEST_REACH, PEAK_OVER_MEAN, Traits

Ranges = dict[str, tuple[float, float]]

_HEALTHY: Ranges = {
    "v_c": (0.14, 0.36),
    "kappa_c": (10, 28),
    "stiffness_scale": (1.2, 3.5),
    "reaction_s": (0.12, 0.2),
    "noise_n": (0.15, 0.5),
    "tempo_noise": (0.02, 0.06),
    "improvement": (0, 0.3),
    "practice_s": (40, 200),
}
_PATIENT: Ranges = _HEALTHY | {
    "v_c": (0.12, 0.26),
    "reaction_s": (0.16, 0.3),
    "noise_n": (0.4, 1.2),
    "tempo_noise": (0.05, 0.15),
    "slowness": (1.1, 2),
    "improvement": (0.1, 0.6),
}
_SIGNS: tuple[tuple[float, Ranges], ...] = (
    (0.4, {"tremor_m": (0.001, 0.005), "tremor_hz": (3.5, 7), "tremor_waxing": (0.2, 0.5)}),
    (0.25, {"clonus_n": (4, 12), "clonus_hz": (5, 8), "clonus_every_s": (5, 15)}),
    (0.45, {"spasticity_n_s_per_m": (15, 60), "spasticity_above_m_per_s": (0.04, 0.15)}),
    (0.5, {"strength_n": (4, 15)}),
    (0.6, {"submovements": (0.3, 0.9), "submovement_hz": (1, 2)}),
    (0.25, {"brisk_reach_m": (0.05, 0.15), "brisk_reach_s": (0.35, 0.7)}),
)
"""What share of patients has each sign, and how strongly."""
_ANYONE = PersonSettings()


def draw_cohort(
    n: int, cohort: Cohort = "patients", seed: int = 0, like: PersonSettings = _ANYONE
) -> list[PersonSettings]:
    """Draw `n` people, who share the keys that `like` gives. A larger `n` only adds people."""
    require_range("n", n, 0, 1_000_000)
    if cohort not in get_args(Cohort):
        raise UnknownNameError("cohort", cohort, get_args(Cohort))
    member = replace(like, cohort=cohort)
    return [drawn(member, own_seed(seed, str(index))) for index in range(n)]


def own_seed(seed: int, code: str) -> int:
    """Return the seed of the cohort's member who has this code."""
    return random.Random(f"member {seed} {code.casefold()}").getrandbits(31)


def drawn(settings: PersonSettings, seed: int) -> PersonSettings:
    """Return the settings with every trait written out, so that no seed changes them."""
    return replace(settings, **traits_of(settings, seed)._asdict())


def traits_of(settings: PersonSettings, seed: int) -> Traits:
    """Return the keys that are given, then those drawn for the cohort, then the defaults."""
    given = {key: value for key in Traits._fields if (value := getattr(settings, key)) is not None}
    traits = Traits(**(_draw(settings.cohort, seed) if settings.cohort else {}) | given)
    fastest_mean = FASTEST_REACH / PEAK_OVER_MEAN
    if traits.brisk_reach_m <= fastest_mean * traits.brisk_reach_s:
        return traits
    if "brisk_reach_s" in given:
        return traits._replace(brisk_reach_m=fastest_mean * traits.brisk_reach_s)
    return traits._replace(brisk_reach_s=traits.brisk_reach_m / fastest_mean)


def _draw(cohort: Cohort, seed: int) -> dict[str, Any]:
    chance = random.Random(f"{cohort} {seed}")
    ranges = dict(_HEALTHY if cohort == "healthy" else _PATIENT)
    if cohort == "patients":
        for share, sign in _SIGNS:
            if chance.random() < share:
                ranges |= sign
    return {key: float(f"{chance.uniform(*span):.3g}") for key, span in ranges.items()}
