"""What a check found, item by item."""

from dataclasses import dataclass
from typing import Literal

from hman_drivers.errors import RobotError

Status = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Finding:
    """One item, with what was seen and, if it failed, what to do about it."""

    item: str
    status: Status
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
    """Every item of a check, in order."""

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
    """An item failed, so that nothing more was measured and no profile was written."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(f"no profile was written: {finding.item}: {finding.seen}. {finding.fix}")
        self.finding = finding
