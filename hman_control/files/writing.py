"""Writing files so that none is overwritten unasked, and none is ever left half written."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.json import encode

from hman_drivers.errors import InputError

PathLike = str | os.PathLike[str]

_TRIAL_FORMAT = re.compile(rb'"format"\s*:\s*"hman-trial"')
LARGEST_METADATA = 100_000_000
"""Bytes of a trial's JSON."""
TRIAL_COLUMNS = {"state_code", "laps"}
"""These tell a trial's samples from another trace, also once they are parted from its JSON."""


def key_per_line(record: Mapping[str, object]) -> bytes:
    """Return an object with a line for each of its keys."""
    lines = (b"  %s: %s" % (encode(key), encode(value)) for key, value in record.items())
    return b"{\n" + b",\n".join(lines) + b"\n}\n"


def require_free(path: Path, force: bool) -> None:
    """Refuse a path that is taken. Call it before slow work, so that the refusal is prompt."""
    if path.is_dir():
        raise InputError(f"{path} is a folder: name a file")
    if path.exists() and not force:
        raise InputError(f"{path} already exists: choose another name, or overwrite with --force")


def require_writable(path: Path, force: bool) -> None:
    """As `require_free`, for any output but a trial: even `force` spares a trial's two files."""
    if has_trial_columns(path) and is_trial_metadata(path.with_suffix(".json")):
        raise InputError(
            f"{path} is a trial, which only record and trace replace: choose another name"
        )
    if is_trial_metadata(path):
        raise InputError(
            f"{path} is a trial's metadata, which not even --force replaces: choose another name"
        )
    require_free(path, force)


def require_apart(output: Path, inputs: Iterable[PathLike]) -> None:
    """Refuse an output that is one of the input files, under whatever name."""
    names = [os.fspath(source) for source in inputs]
    # A name can point into its file, as in drawing.svg#id and fields.py:curl.
    for source in {*names, *(name.rpartition(mark)[0] for name in names for mark in "#:")}:
        same = False
        with suppress(OSError, ValueError):
            same = output.is_file() and output.samefile(source)
        if same:
            raise InputError(
                f"{output} is also an input, which not even --force replaces: choose another name"
            )


def has_trial_columns(path: Path) -> bool:
    """Say whether a table's header is a trial's, without reading its samples."""
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return set(re.split(r'[\s,;"]', file.read(4096))) >= TRIAL_COLUMNS
    return False


def is_trial_metadata(path: Path) -> bool:
    """Say whether a file is the JSON of a trial, even a damaged one."""
    with suppress(OSError):
        if path.suffix.casefold() == ".json" and path.is_file():
            with path.open("rb") as file:
                size = min(path.stat().st_size, LARGEST_METADATA)
                return _TRIAL_FORMAT.search(file.read(size)) is not None
    return False


@contextmanager
def atomic_path(path: PathLike, force: bool = False) -> Iterator[Path]:
    """Yield a temporary path to write to, which then takes the place of `path` in one step."""
    target = Path(path)
    require_free(target, force)
    draft = target.with_name(f".{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            (require_free if is_trial_metadata(draft) else require_writable)(target, force)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}") from error


def write_atomically(path: PathLike, content: bytes, force: bool = False) -> None:
    """Write a whole file or, on any failure, leave what was there."""
    with atomic_path(path, force) as draft:
        draft.write_bytes(content)
