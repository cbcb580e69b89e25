"""Getting at a user's file, with one clear error where that fails."""

import tomllib
from pathlib import Path
from typing import Any

from hman_control.files.writing import PathLike
from hman_drivers.errors import InputError

MEGABYTE = 1_000_000


def read_bytes(path: PathLike, limit: int) -> bytes:
    """Return a file's content, refusing one of more than `limit` bytes before reading it."""
    try:
        if Path(path).stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit / MEGABYTE:g} MB")
        with Path(path).open("rb") as file:
            return file.read(limit)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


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
