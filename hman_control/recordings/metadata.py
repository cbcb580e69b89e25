"""The JSON file that stands beside a trial's CSV."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from hman_control.files.json_text import key_per_line
from hman_control.files.reading import read_bytes
from hman_control.files.writing import LARGEST_METADATA
from hman_control.recordings.timing import Timing
from hman_drivers.errors import InputError, require_not_newer

FORMAT, FORMAT_VERSION = "hman-trial", 1

Hand = Literal["left", "right", "unknown"]
Outcome = Literal["incomplete", "completed", "ended early", "interrupted", "stopped", "fault"]
SOUND = ("completed", "ended early")
"""The outcomes of a trial in which nothing went wrong."""


class Labels(msgspec.Struct, frozen=True, kw_only=True):
    """What the operator says about a trial."""

    participant: Annotated[str, Meta(max_length=100)] = ""
    hand: Hand = "unknown"
    notes: Annotated[str, Meta(max_length=10_000)] = ""


def checked_labels(participant: str = "", hand: str = "unknown", notes: str = "") -> Labels:
    """Return labels, refusing what a trial could not be opened with."""
    given = {"participant": participant, "hand": hand.casefold(), "notes": notes}
    try:
        return msgspec.json.decode(msgspec.json.encode(given), type=Labels)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(
            "participant takes up to 100 characters, notes up to 10,000, and hand is left, "
            f"right or unknown ({error})"
        ) from None


class Event(msgspec.Struct, frozen=True):
    """Something that happened, at a time of the trial's `t` column."""

    t: float
    kind: str
    text: str = ""


class Ending(msgspec.Struct, frozen=True):
    """How a trial ended. It stays "incomplete" if the program died before it could say."""

    outcome: Outcome = "incomplete"
    reason: str = ""
    motors_released: bool = False
    """Whether the motors are known to have been at zero afterwards."""


class Metadata(msgspec.Struct, kw_only=True):
    """Everything about a trial but its samples.

    The robot, settings and model are plain tables, so that a trial opens without its driver.
    """

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    software: str
    kind: Literal["record", "trace"]
    participant: str
    hand: str
    notes: str
    started: str
    """The wall-clock time of t = 0, in ISO 8601 with the offset from UTC."""
    ended: Ending = Ending()
    settings: dict[str, Any]
    robot: dict[str, Any]
    timing: Timing | None = None
    events: list[Event] = msgspec.field(default_factory=list)
    curve: dict[str, Any]
    model: dict[str, Any] | None = None
    adapted_model: dict[str, Any] | None = None
    """The model as online adaptation left it."""


class _Header(msgspec.Struct):
    format: str = ""
    format_version: int = 0


def sidecar_of(path: Path) -> Path:
    """Return where the metadata of the trial at `path` are."""
    return path.with_suffix(".json")


def encode_metadata(metadata: Metadata) -> bytes:
    """Return the content of a trial's JSON file."""
    return key_per_line(msgspec.structs.asdict(metadata))


def read_metadata(path: Path) -> Metadata | None:
    """Return the metadata in a JSON file, or None if it is missing or another kind of file."""
    if not path.is_file():
        return None
    content = read_bytes(path, LARGEST_METADATA)
    try:
        header = msgspec.json.decode(content, type=_Header)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        header = _Header(FORMAT if FORMAT.encode() in content[:100] else "")
    if header.format != FORMAT:
        return None
    require_not_newer(str(path), header.format_version, FORMAT_VERSION)
    try:
        return msgspec.json.decode(content, type=Metadata)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
