"""`visit.json`: whose visit a folder holds, in what order, and every attempt so far."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from hman_control.files.reading import MEGABYTE, read_bytes
from hman_control.recordings.metadata import SOUND, Outcome
from hman_drivers.errors import InputError, require_not_newer
from hman_drivers.keys import shown

JOURNAL, PROTOCOL_COPY = "visit.json", "protocol.toml"
"""The two files that make a folder a visit's."""
FORMAT_VERSION = 1
LONGEST_REASON = 500

Setting = Literal["real", "simulated", "rehearsal"]
AttemptStatus = Literal[Outcome, "rejected", "skipped", "failed"]


class Attempt(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One try at a step. It is stored before the try begins, so that no name is used twice."""

    step: int
    number: int
    started: str
    status: AttemptStatus
    reason: str = ""
    file: str = ""
    stands: bool = False
    """Whether this attempt is the step's last word: kept or skipped, and not to be redone."""
    open: bool = False
    """True until it is known how the attempt ended."""
    slowdown: float | None = None
    figures: dict[str, float | str | None] | None = None
    """Its cells of the results table, once they have been worked out."""

    @property
    def kept(self) -> bool:
        """Whether its data count."""
        return self.stands and self.status in SOUND


class Journal(msgspec.Struct, kw_only=True):
    """All that is needed to resume."""

    format_version: int = FORMAT_VERSION
    setting: Setting
    participant: dict[str, Any]
    robot: dict[str, Any]
    protocol: dict[str, Any]
    order: list[str]
    slowdown: float | None = None
    """The factor on every condition's tempo, once there is a model to work it out with."""
    attempts: list[Attempt] = []


class _Version(msgspec.Struct):
    format_version: int


def checked_reason(text: str) -> str:
    """Return the reason for a redo or a skip as one printable line."""
    if len(text) <= LONGEST_REASON:
        text = "".join(each if each.isprintable() else " " for each in text).strip()
    if not 0 < len(text) <= LONGEST_REASON:
        raise InputError(f"give a reason, of up to {LONGEST_REASON} characters")
    return text


def read_journal(path: Path) -> Journal:
    """Return the journal in a file."""
    content = read_bytes(path, 50 * MEGABYTE)
    try:
        version = msgspec.json.decode(content, type=_Version).format_version
        require_not_newer(str(path), version, FORMAT_VERSION)
        journal = msgspec.json.decode(content, type=Journal)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not all(0 <= attempt.step < len(journal.order) for attempt in journal.attempts):
        raise InputError(f"{path} is damaged: it has an attempt at a step that does not exist")
    return journal


def require_same_visit(stored: Journal, wanted: Journal, folder: Path) -> None:
    """Refuse to go on with a visit under anything but what it began with."""
    kinds = {
        "real": "a real visit",
        "simulated": "a visit on the simulator",
        "rehearsal": "a rehearsal",
    }
    if stored.setting != wanted.setting:
        raise InputError(
            f"{folder} holds {kinds[stored.setting]}, and cannot go on as "
            f"{kinds[wanted.setting]}: choose another folder with --out"
        )
    for part in ("participant", "protocol", "robot", "order"):
        if change := _difference(getattr(stored, part), getattr(wanted, part), part):
            raise InputError(
                f"the visit in {folder} began with {change}: put that back to resume it, "
                "or choose another folder with --out"
            )


def _difference(then: object, now: object, place: str) -> str | None:
    if isinstance(then, dict) and isinstance(now, dict):
        # Elsewhere than in the protocol, a key that is new has come with a later release.
        keys = then | now if place.startswith("protocol") else then
        found = (_difference(then.get(key), now.get(key), f"{place}.{key}") for key in keys)
        return next(filter(None, found), None)
    if then == now:
        return None
    if any(isinstance(side, dict) or len(str(side)) > 60 for side in (then, now)):
        return f"another {place.replace('.the ', ' ', 1)}"
    was, given = ("left out" if side is None else shown(side) for side in (then, now))
    return f"{place} {was}, not {given}"
