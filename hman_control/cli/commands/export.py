"""`hman export`: trials for MATLAB, or as a BIDS-Motion data set."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option


def export(
    trials: Annotated[
        list[Path], Argument(metavar="TRIAL...", help="Trials, or folders such as a visit's.")
    ],
    out: Annotated[
        Path, Option(metavar="FILE.mat|DIR", help="A MAT-file, or a BIDS data set to add to.")
    ],
    format: Annotated[
        Literal["matlab", "bids"] | None,
        Option(help="By default, what --out suggests. matlab into a folder writes a file each."),
    ] = None,
    subject: Annotated[
        str | None, Option(metavar="LABEL", help="BIDS: by default, the participant's code.")
    ] = None,
    session: Annotated[str | None, Option(metavar="LABEL", help="BIDS: by default, none.")] = None,
    task: Annotated[
        str | None,
        Option(metavar="LABEL", help="BIDS: by default a visit's condition, or record or trace."),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Overwrite MAT-files. A BIDS data set is only added to.")
    ] = False,
) -> None:
    """Export trials to MATLAB, or to a BIDS-Motion data set."""
    from hman_control.exporting import export as export_trials

    done = export_trials(
        trials, out, format=format, subject=subject, session=session, task=task, force=force
    )
    count = done.trials - len(done.present)
    print(f"Saved {count} trial{'s' * (count != 1)} to {out}")
    if done.present:
        print(f"  already there, and left alone: {len(done.present)}")
    if done.simulated:
        print(f"  simulated, and labelled so: {done.simulated} of {done.trials}")
