"""A block's conditions: the trial that each stands for, and the order in which they come."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, Any, Literal

from msgspec import Meta

from hman_control.control.settings import LONGEST_TRIAL, Extent, Settings
from hman_control.curves.curve import Curve
from hman_drivers.errors import InputError
from hman_drivers.keys import types_of

ConditionOrder = Literal["fixed", "random", "counterbalanced"]


def shuffled(names: Sequence[str], seed: str) -> list[int]:
    """Return the places of `names` in an order that only the seed and the names decide."""
    return sorted(range(len(names)), key=lambda i: sha256(f"{seed}/{names[i]}".encode()).digest())


def latin_row(count: int, participant: int) -> list[int]:
    """Return a participant's row of Williams' balanced Latin square. The first participant is 1.

    Over `count` participants, or twice as many if it is odd, every condition stands in every
    place equally often, and directly after every other equally often.
    """
    mirrored, shift = divmod((participant - 1) % (count * (1 + count % 2)), count)
    zigzag = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    row = [(condition + shift) % count for condition in zigzag]
    return row[::-1] if mirrored else row


Text = Annotated[str, Meta(max_length=2000)]
Seconds = Annotated[float, Meta(ge=0, le=LONGEST_TRIAL)]
Shift = Annotated[float, Meta(ge=-2, le=2)]

PLACEMENT_KEYS: dict[str, Any] = {
    "scale": Annotated[float, Meta(ge=0.001, le=1000)],
    "rotate_deg": Annotated[float, Meta(ge=-3600, le=3600)],
    "move_m": tuple[Shift, Shift],
    "reverse": bool,
}
RECORD_KEYS: dict[str, Any] = {
    "curve": Text,
    **PLACEMENT_KEYS,
    "laps": Annotated[float, Meta(ge=0.01, le=10_000)],
    "duration_s": Seconds,
    "rest_s": Seconds,
    "instructions": Text,
}
SETTING_KEYS = types_of(Settings)
TRACE_KEYS: dict[str, Any] = {**RECORD_KEYS, "model": Text, "hands_off": bool, **SETTING_KEYS}

RECORDING = "Hold the handle and trace the curve at your own pace. The motors are off."
TRACING = "Hold the handle. The robot will take it to the curve, and trace with you."
HANDS_OFF = "Let go of the handle and keep clear of it. The robot will move by itself."


@dataclass(frozen=True, eq=False)
class Condition:
    """It has no model and no settings if the motors stay off."""

    name: str
    place: str
    curve: Curve
    placement: dict[str, Any]
    extent: Extent
    rest_s: float
    instructions: str
    model: str | None
    """The name of a training block, or of a model's file."""
    settings: Settings | None
    hands_off: bool


def make_condition(
    name: str,
    place: str,
    layers: list[dict[str, Any]],
    powered: bool,
    find_curve: Callable[..., Curve],
    find_model: Callable[[str], str],
) -> Condition:
    """Merge tables of checked keys, of which a later one overrides an earlier one."""
    keys: dict[str, Any] = {}
    for layer in layers:
        if {"laps", "duration_s"} & layer.keys():
            keys |= {"laps": None, "duration_s": None}
        keys |= layer
    for needed in ("curve", "model") if powered else ("curve",):
        if needed not in keys:
            raise InputError(f"the key {needed} is missing: give it here or in [defaults]")
    placement = {key: keys[key] for key in PLACEMENT_KEYS if key in keys}
    curve = find_curve(keys["curve"], **placement)
    extent = Extent(keys.get("duration_s"), keys.get("laps"))
    if curve.closed and extent == Extent():
        raise InputError("say when a trial ends: give laps or duration_s")
    model = settings = None
    instructions = keys.get("instructions", TRACING if powered else RECORDING)
    hands_off = powered and keys.get("hands_off", False)
    if powered:
        model = find_model(keys["model"])
        settings = Settings().changed(**{key: keys[key] for key in SETTING_KEYS if key in keys})
        if hands_off and (settings.mode != "lead" or settings.adapt):
            raise InputError("a hands-off trial needs lead mode without adapt, to move alike")
    if hands_off:  # What another table says was written for a person who holds on.
        own = next(layer for layer in reversed(layers) if layer.get("hands_off"))
        instructions = f"{HANDS_OFF} {own.get('instructions', '')}".rstrip()
    rest = keys.get("rest_s", 0.0)
    return Condition(
        name, place, curve, placement, extent, rest, instructions, model, settings, hands_off
    )
