"""The trials in a folder, and what became of those that belong to a visit."""

import logging
from pathlib import Path
from typing import NamedTuple

from hman_control.files.writing import is_trial_metadata
from hman_control.recordings.metadata import sidecar_of
from hman_control.visits.journal import JOURNAL, PROTOCOL_COPY, Attempt, read_journal
from hman_drivers.errors import InputError

log = logging.getLogger("hman_control")


class VisitTrial(NamedTuple):
    """An attempt at one of a visit's trials."""

    number: int
    condition: str
    """The block's name, then the condition's if it has several: "together_learned"."""
    attempt: Attempt


class Visits:
    """Looks trials up in the journals of their folders, reading each journal once."""

    def __init__(self) -> None:
        self._attempts: dict[Path, list[VisitTrial]] = {}

    def attempts_in(self, folder: Path) -> list[VisitTrial]:
        """Return every attempt at a trial, in the order made. Only a visit's folder has any."""
        if folder not in self._attempts:
            self._attempts[folder] = _attempts(folder / JOURNAL)
        return self._attempts[folder]

    def of(self, trial: Path) -> VisitTrial | None:
        """Return the attempt that made a trial's file."""
        attempts = self.attempts_in(trial.parent)
        return next((each for each in attempts if each.attempt.file == trial.name), None)


def trials_in(folder: Path) -> list[Path]:
    """Return the trials in a folder and below it, by name, but for those without samples."""
    trials = []
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if hidden or path.suffix.casefold() != ".csv" or not is_trial_metadata(sidecar_of(path)):
            continue
        # A crash at the start leaves a header and less than the two rows of a trace.
        if path.stat().st_size < 1000 and path.read_bytes().count(b"\n") < 3:
            log.warning("%s has no samples, and is left out.", path)
        else:
            trials.append(path)
    if not trials:
        raise InputError(f"{folder} holds no trials: a trial is a CSV with its JSON beside it")
    return trials


def kept_trials_in(folder: Path) -> list[Path]:
    """As `trials_in`, without those that their visit did not keep."""
    visits = Visits()
    paths = trials_in(folder)
    kept = [path for path in paths if (made := visits.of(path)) is None or made.attempt.kept]
    if not kept:
        raise InputError(f"the visit in {folder} has kept no trial: name a trial's file instead")
    return kept


def _attempts(path: Path) -> list[VisitTrial]:
    # A trial or a model may happen to be called "visit".
    if not (path.is_file() and path.with_name(PROTOCOL_COPY).is_file()):
        return []
    journal, attempts = read_journal(path), []
    for attempt in journal.attempts:
        number, _, condition = journal.order[attempt.step].partition("_")
        is_trial = attempt.figures is not None or attempt.file.endswith(".csv")
        if is_trial and number.isdecimal():
            attempts.append(VisitTrial(int(number), condition, attempt))
    return attempts
