"""`hman force`: the person's force in a trial, less a hands-off baseline."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hman_control.cli import options


def force(
    trial: Annotated[Path, Argument(metavar="TRIAL.csv", help="A trial from `hman trace`.")],
    baseline: Annotated[
        Path | None,
        Option(metavar="HANDS_OFF.csv", help="The same condition, run with nobody holding on."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            parser=options.output_file, metavar="FORCE.csv", help="Write t,x,y,person_fx,person_fy."
        ),
    ] = None,
    overwrite: options.Force = False,
) -> None:
    """Report the person's force in a trial, less what a hands-off baseline shows at each place."""
    from hman_control.files.traces import write_trace
    from hman_control.recordings.force import interaction_force
    from hman_control.traces.trace import Trace

    found = interaction_force(trial, baseline)
    if out is not None:
        columns = {"person_fx": found.force[:, 0], "person_fy": found.force[:, 1]}
        write_trace(Trace(found.t, found.xy, trial.stem, columns), out, overwrite)
    print(f"Mean force of the person: {found.mean_n:.2f} N ({found.source})")
    if out is not None:
        print(f"Saved {out}")
