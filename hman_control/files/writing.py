"""Writing files so that none is overwritten unasked, and none is ever left half written."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hman_drivers.errors import InputError

PathLike = str | os.PathLike[str]


def require_free(path: Path, force: bool) -> None:
    """Refuse a path that is taken. Call it before slow work, so that the refusal is prompt."""
    if path.is_dir():
        raise InputError(f"{path} is a folder: name a file")
    if path.exists() and not force:
        raise InputError(f"{path} already exists: choose another name, or overwrite with --force")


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
            require_free(target, force)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}") from error


def write_atomically(path: PathLike, content: bytes, force: bool = False) -> None:
    """Write a whole file or, on any failure, leave what was there."""
    with atomic_path(path, force) as draft:
        draft.write_bytes(content)
