"""Trials in the formats of MATLAB and of BIDS-Motion."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from hman_control.files.export.exported import Exported
from hman_control.files.trials.trial import load_trial
from hman_control.files.visits import Visits, trials_in
from hman_control.files.writing import PathLike, require_writable
from hman_drivers.errors import InputError, UnknownNameError

Format = Literal["matlab", "bids"]


class Export(NamedTuple):
    """What an export did."""

    trials: int
    simulated: int
    """How many of the trials are simulated."""
    written: list[Path]
    """The MAT-files, or each new recording's motion.tsv."""
    present: list[Path]
    """The recordings that a BIDS data set held already, which were left as they are."""


def export(
    trials: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    format: Format | None = None,
    subject: str | None = None,
    session: str | None = None,
    task: str | None = None,
    force: bool = False,
) -> Export:
    """Write trials, or all those in and below folders, to a .mat file or into a BIDS data set.

    With `format="matlab"`, `out` can be a folder, for a file each. `force` overwrites MAT-files;
    nothing of a BIDS data set is ever overwritten. `subject`, `session` and `task` are its labels.
    """
    given = [Path(each) for each in ([trials] if isinstance(trials, str | os.PathLike) else trials)]
    target = Path(out)
    is_mat = target.suffix.casefold() == ".mat"
    if format is None and target.suffix and not (is_mat or target.is_dir()):
        raise InputError(f"{target} could be either format: end it in .mat, or give --format bids")
    format = format or ("matlab" if is_mat else "bids")
    if format not in get_args(Format):
        raise UnknownNameError("format", format, get_args(Format))
    if format == "bids" and is_mat:
        raise InputError(f"a BIDS data set is a folder, and {target} is named like a MAT-file")
    if format == "matlab" and (subject, session, task) != (None, None, None):
        raise InputError("--subject, --session and --task belong to --format bids")
    chosen = _gathered(given)
    counts = len(chosen), sum(each.simulated for each in chosen)
    if format == "bids":
        from hman_control.files.export.bids import add_to_data_set

        return Export(*counts, *add_to_data_set(chosen, target, subject, session, task))
    files = [target] if is_mat else _one_each(chosen, target)
    for file in files:
        require_writable(file, force)

    from hman_control.files.export.matlab import write_trial, write_trials

    if is_mat and (len(given) > 1 or given[0].is_dir()):
        write_trials(chosen, target, force)
    else:
        for each, file in zip(chosen, files, strict=True):
            write_trial(each, file, force)
    return Export(*counts, files, [])


def _gathered(given: list[Path]) -> list[Exported]:
    if not given:
        raise InputError("name at least one trial")
    paths = [path for each in given for path in (trials_in(each) if each.is_dir() else [each])]
    visits, distinct = Visits(), {path.resolve(): path for path in paths}
    return [Exported(load_trial(path), visits.of(path)) for path in distinct.values()]


def _one_each(trials: list[Exported], folder: Path) -> list[Path]:
    """Return a MAT-file for each trial, in folders like those that the trials are in."""
    paths = [each.trial.path.absolute() for each in trials]
    try:
        top = os.path.commonpath([path.parent.resolve() for path in paths])
    except ValueError:
        raise InputError(
            "these trials are on different drives: export each drive's apart"
        ) from None
    return [folder / path.parent.resolve().relative_to(top) / f"{path.stem}.mat" for path in paths]
