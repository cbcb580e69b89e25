"""What a check finds, item by item, and the wiring fault that the handle's movements point to.

Directions are complex numbers, x + iy. Swapping or reversing the two channels of the H-shaped cable
mirrors or turns the axes, and each of the eight combinations does so differently.
"""

import cmath
import math
from dataclasses import dataclass
from itertools import product
from typing import Literal

from hman_drivers.differential import cables_from_handle, handle_from_cables
from hman_drivers.errors import RobotError

Verdict = Literal["passed", "failed", "skipped"]

ASKEW = math.radians(25)
"""How far from an axis a movement may be and still count as along it."""
_HEADINGS = ("right", "away", "left", "toward you")
_AXES = (1, 1j)
_REVERSING = {
    "encoder": "exchange the A and B leads of the encoder now on input {}",
    "motor": "reverse the motor now on output {} (its two leads, or its amplifier's direction)",
}


@dataclass(frozen=True)
class Finding:
    """The result of one item of a check: what was seen and, if it failed, what to do about it."""

    item: str
    status: Verdict
    seen: str
    fix: str = ""
    faults: tuple[str, ...] = ()
    """Wiring faults by the simulator's names, such as "swapped_motors"."""

    def __str__(self) -> str:
        status = self.status.upper() if self.status == "failed" else self.status
        line = f"{status:<8}{self.item:<13}{self.seen}"
        return f"{line}\n{'':<21}Fix: {self.fix}" if self.fix else line


def judged(item: str, good: bool, seen: str, fix: str) -> Finding:
    """Return a pass, or a failure with its fix."""
    return Finding(item, "passed", seen) if good else Finding(item, "failed", seen, fix)


@dataclass(frozen=True)
class CheckReport:
    """The findings of a whole check, in order."""

    findings: tuple[Finding, ...]

    @property
    def failures(self) -> tuple[Finding, ...]:
        """The items that failed."""
        return tuple(finding for finding in self.findings if finding.status == "failed")

    def __getitem__(self, item: str) -> Finding:
        return {finding.item: finding for finding in self.findings}[item]

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


class CalibrationError(RobotError):
    """The error for a failed item, after which nothing more is measured or written."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(f"no profile was written: {finding.item}: {finding.seen}. {finding.fix}")
        self.finding = finding


def heading(move: complex) -> str:
    """Name the direction of a movement."""
    quarters = cmath.phase(move) / (math.pi / 2)
    if abs(quarters - round(quarters)) * math.pi / 2 > ASKEW:
        return "diagonally"
    return _HEADINGS[round(quarters) % 4]


def encoder_finding(read: tuple[complex, complex]) -> Finding:
    """Judge what was read while a hand moved the handle right, and then away."""
    travels = [cables_from_handle(move.real, move.imag) for move in read]
    counted = [abs(first) + abs(second) for first, second in zip(*travels, strict=True)]
    dead = [side for side in (0, 1) if counted[side] <= 0.05 * max(counted)]
    if dead:
        seen = "neither encoder counts" if dead[1:] else f"encoder {dead[0]} does not count"
        faults = ("frozen_encoders" if dead[1:] else f"frozen_encoder_{dead[0]}",)
        return Finding("encoders", "failed", seen, "Check the plug, supply and coupling.", faults)
    seen = f"moving right reads {heading(read[0])}, and moving away reads {heading(read[1])}"
    return _finding("encoder", read, seen)


def motor_finding(moved: tuple[complex, complex]) -> Finding:
    """Judge where pushes to the right and away took the handle, given sound encoders."""
    seen = f"pushed right it goes {heading(moved[0])}, and pushed away it goes {heading(moved[1])}"
    # Motor 1 alone takes both pushes the same way along its diagonal, and motor 0 opposite ways.
    alike = math.cos(cmath.phase(moved[0] / moved[1]))
    if abs(alike) > math.cos(ASKEW):
        side = 0 if alike > 0 else 1
        fix = f"The motor on output {side} does not pull: check its leads and its amplifier."
        return Finding("motors", "failed", seen, fix, (f"dead_motor_{side}",))
    return _finding("motor", moved, seen)


def _finding(part: str, moves: tuple[complex, complex], seen: str) -> Finding:
    item, headings = f"{part}s", [heading(move) for move in moves]
    for swapped, *signs in product((False, True), (1, -1), (1, -1)):
        if headings == [heading(_miswired(axis, part, swapped, signs)) for axis in _AXES]:
            break
    else:
        fix = f"No swap explains that. Look for a slipping cable or unequal {item}, and try again."
        return Finding(item, "failed", seen, fix)
    reversed_sides = [side for side in (0, 1) if signs[side] < 0]
    faults = [f"reversed_{part}_{side}" for side in reversed_sides] + [f"swapped_{item}"] * swapped
    if not faults:
        return Finding(item, "passed", seen)
    steps = [_REVERSING[part].format(side) for side in reversed_sides]
    steps += [f"exchange the two {item}' plugs"] * swapped
    named = ", ".join(faults).replace("_", " ")
    fix = f"With the power off, {', then '.join(steps)}."
    if part == "encoder" and (moves[1] / moves[0]).imag > 0:
        fix += " But first see whether the robot is just turned another way than the seat."
    return Finding(item, "failed", f"{seen}: {named}", fix, tuple(faults))


def _miswired(direction: complex, part: str, swapped: bool, signs: list[int]) -> complex:
    """Signs belong to the controller's channels: after the swap for inputs, before for outputs."""
    q0, q1 = cables_from_handle(direction.real, direction.imag)
    if swapped and part == "encoder":
        q0, q1 = q1, q0
    q0, q1 = signs[0] * q0, signs[1] * q1
    if swapped and part == "motor":
        q0, q1 = q1, q0
    return complex(*handle_from_cables(q0, q1))
