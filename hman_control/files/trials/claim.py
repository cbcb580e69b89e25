"""The two files of a trial: taking their names without losing what had them."""

import uuid
from contextlib import suppress
from pathlib import Path

from hman_control.files.trials.metadata import read_metadata, sidecar_of
from hman_control.files.writing import require_free
from hman_drivers.errors import InputError


def require_free_trial(path: Path, force: bool) -> None:
    """Refuse a trial's path if it or its JSON is taken. Even `force` replaces only a trial's."""
    require_free(path, force)
    sidecar = sidecar_of(path)
    if path.suffix.casefold() == ".json":
        raise InputError(f"a trial is a CSV file: name it {path.with_suffix('.csv')}")
    if sidecar.exists() and read_metadata(sidecar) is None:
        raise InputError(
            f"the trial's metadata would replace {sidecar}, which is not a trial's: "
            "choose another name"
        )
    require_free(sidecar, force)


class Claim:
    """A hold on a trial's name. An earlier trial is set aside until the new one has a sample."""

    def __init__(self, path: Path, force: bool) -> None:
        require_free_trial(path, force)
        self._paths = path, sidecar_of(path)
        self._aside: dict[Path, Path] = {}
        self._linked = [each for each in self._paths if each.is_symlink() or _is_special(each)]
        for each in self._paths:
            if each.is_file() and each not in self._linked:
                try:
                    hidden = each.with_name(f".{uuid.uuid4().hex[:12]}-{each.name}")
                    self._aside[each] = each.rename(hidden)
                except OSError as error:
                    self._restore()
                    raise InputError(f"cannot replace {each}: {error.strerror}") from None

    def keep(self) -> None:
        """Let the new trial stand."""
        while self._aside:
            with suppress(OSError):
                self._aside.popitem()[1].unlink()

    def undo(self) -> None:
        """Remove the new files, and bring any earlier ones back."""
        for each in self._paths:
            if each not in self._linked:
                with suppress(OSError):
                    each.unlink()
        self._restore()

    def _restore(self) -> None:
        for each, hidden in self._aside.items():
            hidden.replace(each)


def _is_special(path: Path) -> bool:
    return path.exists() and not path.is_file()
