"""Questions to the operator, and what their typed answers mean."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hman_control.files.tables import parse_cell
from hman_drivers.errors import InputError

GRAVITY = 9.81
ATTEMPTS = 5

LENGTHS = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254, '"': 0.0254}
WEIGHTS = {"g": GRAVITY / 1000, "kg": GRAVITY, "oz": 0.02835 * GRAVITY, "lb": 0.4536 * GRAVITY}
FORCES = {"N": 1.0, "gf": GRAVITY / 1000, "kgf": GRAVITY, "lbf": 4.448}
_SPELT_OUT = {
    "millimet": "mm",
    "centimet": "cm",
    "met": "m",
    "inch": "in",
    "gram": "g",
    "kilo": "kg",
    "newton": "n",
    "lbs": "lb",
}


class InputEndedError(InputError):
    """The error for a question that nobody is there to answer."""


class Question(NamedTuple):
    """A question to the operator: `text` for a person, and `topic` for a program that answers."""

    topic: str
    text: str


Answer = Callable[[Question], str | None]
"""Returns what the operator typed, or None at the end of input."""
Tell = Callable[[str], None]


def parse_quantity(typed: str, units: Mapping[str, float], bare: str = "") -> tuple[float, str]:
    """Return a typed number in SI units, and its unit. A number alone is in the unit `bare`."""
    found = re.fullmatch(r'\+?([\d.,]{1,20})\s*([a-z"]*)\.?', typed.strip().casefold())
    number = parse_cell(found[1]) if found else None
    if found is None or number is None:
        raise InputError("that is not one positive number")
    word = found[2] or bare
    word = next((unit for start, unit in _SPELT_OUT.items() if word.startswith(start)), word)
    for unit, size in units.items():
        if unit.casefold() == word:
            return number * size, unit
    raise InputError(f"give the unit too, one of {', '.join(units)}")


class Dialogue:
    """The exchange with the operator, which asks until an answer makes sense.

    The end of input ends the command, and is never a yes.
    """

    def __init__(self, answer: Answer | None, tell: Tell | None) -> None:
        self._answer = answer or (lambda _: None)
        self.tell: Tell = tell or (lambda _: None)

    def agrees(self, topic: str, text: str) -> bool:
        """Put a yes-or-no question, to which only a yes is a yes."""
        return self._typed(topic, f"{text} [y/N]").strip().casefold() in ("y", "yes")

    def wait(self, topic: str, text: str) -> None:
        """Give an instruction, and wait until it has been followed."""
        self._typed(topic, f"{text} Then press Enter.")

    def quantity(
        self,
        question: Question,
        units: Mapping[str, float],
        bounds: tuple[float, float],
        shown_in: str,
        bare: str = "",
    ) -> tuple[float, str]:
        """Return a quantity within `bounds`, in SI units, and the unit that it was typed in."""
        low, high = (bound / units[shown_in] for bound in bounds)
        for _ in range(ATTEMPTS):
            try:
                value, unit = parse_quantity(self._typed(*question), units, bare)
            except InputEndedError:
                raise
            except InputError as error:
                self.tell(f"Once more: {error}.")
                continue
            if bounds[0] <= value <= bounds[1]:
                return value, unit
            self.tell(
                f"Once more: that is {value / units[shown_in]:g} {shown_in}, "
                f"and it should be from {low:.3g} to {high:.3g} {shown_in}."
            )
        raise InputError(f"no usable answer in {ATTEMPTS} tries, so nothing more was done")

    def length(self, topic: str, text: str, low: float, high: float) -> float:
        """Return a length in metres. A number alone is in millimetres."""
        return self.quantity(Question(topic, f"{text} [mm]"), LENGTHS, (low, high), "mm", "mm")[0]

    def _typed(self, topic: str, text: str) -> str:
        typed = self._answer(Question(topic, text))
        if typed is None:
            raise InputEndedError(f"the input ended, so nothing more was done. Unanswered: {text}")
        return typed
