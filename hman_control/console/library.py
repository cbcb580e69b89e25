"""What the data folder holds, as the console lists it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from hman_control.files.mistaken import is_model
from hman_control.recordings.metadata import read_metadata, sidecar_of
from hman_control.remote.data_folder import TABLES, DataFolder, require_name
from hman_drivers.errors import InputError

MOST_FILES = 50_000
KINDS = {".json": "models", ".toml": "protocols", ".svg": "curves"} | dict.fromkeys(
    TABLES, "curves"
)

Entry = dict[str, object]


def contents(data: DataFolder) -> dict[str, list[Entry]]:
    """Return the trials, visits, models, protocols and curves, newest first."""
    found: list[tuple[int, str, Entry]] = []
    for path in islice(_files(data.root), MOST_FILES):
        with suppress(InputError, OSError):
            name, sidecar = data.name_of(path), sidecar_of(path)
            require_name(name, tuple(KINDS))
            changed = (sidecar if sidecar.is_file() else path).stat().st_mtime_ns
            if described := _described(path, changed):
                kind, entry = described
                name = data.name_of(path.parent) if kind == "visits" else name
                found.append((changed, kind, {"name": name, **entry}))
    listed: dict[str, list[Entry]] = {kind: [] for kind in ("trials", "visits", *KINDS.values())}
    for _, kind, entry in sorted(found, key=lambda each: each[0], reverse=True):
        listed[kind].append(entry)
    return listed


def reportable(data: DataFolder, name: str) -> Path:
    """Return the path of a trial or a visit's folder, if all that its report reads is in view."""
    is_trial = name.lower().endswith(".csv")
    inner = name if is_trial else "visit.json" if name == "." else f"{name}/visit.json"
    path = data.path_of(inner, (".csv", ".json"))
    read = [path, sidecar_of(path), path.with_name("visit.json")]
    if not (path.is_file() and sidecar_of(path).is_file()):
        raise InputError(f"{name} is neither a trial nor a visit")
    for file in read if is_trial else [path, *path.parent.rglob("*")]:
        if file.is_symlink() or not data.holds(file.resolve()):
            raise InputError(f"{data.name_of(file)} is a link, which the page does not follow")
    if any(part.startswith(".") for part in path.resolve().relative_to(data.root).parts):
        raise InputError(f"{name} is hidden")
    return path if is_trial else path.parent


def _files(root: Path) -> Iterator[Path]:
    """Yield ordinary files that are not hidden, following no link."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            if path.is_file() and not (path.is_symlink() or sidecar_of(path).is_symlink()):
                yield path


@lru_cache(MOST_FILES)
def _described(path: Path, _changed: int) -> tuple[str, Entry] | None:
    """Return a file's kind and what to show of it, reading it only when it has changed."""
    suffix, in_visit = path.suffix.lower(), path.with_name("visit.json").is_file()
    if suffix == ".csv" and (trial := read_metadata(sidecar_of(path))):
        return "trials", {
            "kind": trial.kind,
            "curve": trial.curve.get("name"),
            "participant": trial.participant,
            "notes": trial.notes[:200],
            "started": trial.started,
            "outcome": trial.ended.outcome,
        }
    if path.name == "visit.json" and path.with_name("protocol.toml").is_file():
        return "visits", {}
    if (in_visit and suffix != ".json") or (suffix == ".json" and not is_model(path)):
        return None
    return KINDS[suffix], {}
