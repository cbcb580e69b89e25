"""Getting at a user's file, with one clear error where that fails."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hman_control.files.writing import PathLike
from hman_drivers.errors import InputError

MEGABYTE = 1_000_000


@contextmanager
def opened(path: PathLike, limit: int, text: bool = False) -> Iterator[Any]:
    """Yield a file open for reading, refusing one of more than `limit` bytes.

    As text, bytes that are not UTF-8 are replaced: they occur in labels, never in numbers.
    """
    file = Path(path)
    try:
        if file.stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit / MEGABYTE:g} MB")
        with file.open(encoding="utf-8-sig", errors="replace") if text else file.open("rb") as f:
            yield f
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def read_bytes(path: PathLike, limit: int) -> bytes:
    """Return a file's content, refusing one of more than `limit` bytes before reading it."""
    with opened(path, limit) as file:
        content: bytes = file.read(limit)
    return content


def read_text(path: PathLike, limit: int) -> str:
    """Return a UTF-8 file's text."""
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def read_toml(path: PathLike) -> dict[str, Any]:
    """Return a TOML file's tables."""
    try:
        return tomllib.loads(read_text(path, MEGABYTE))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
