"""Naming a file that was given in the place of another kind."""

from contextlib import suppress
from pathlib import Path

from hman_control.files.writing import is_trial_metadata
from hman_drivers.errors import InputError


def is_model(path: Path) -> bool:
    """Say whether a file begins as a model does."""
    start = _start_of(path)
    return b'"format_version"' in start and b'"method"' in start


def require_not_json(path: Path) -> None:
    """Refuse a model or a trial's metadata where samples are wanted."""
    if is_trial_metadata(path):
        raise InputError(f"{path} is a trial's metadata: give {path.with_suffix('.csv')}")
    if is_model(path):
        raise InputError(f"{path} is a model, not a trace: give a recording, such as a trial's CSV")


def require_not_samples(path: Path) -> None:
    """Refuse a trace or a trial's metadata where a model is wanted."""
    if is_trial_metadata(path):
        raise InputError(
            f"{path} is a trial's metadata, not a model: train on {path.with_suffix('.csv')} first"
        )
    if (
        path.suffix.casefold() in (".csv", ".tsv", ".mat")
        and _start_of(path)
        and not is_model(path)
    ):
        raise InputError(f"{path} is a trace, not a model: train on it first, with `hman train`")


def _start_of(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(200)
    return b""
