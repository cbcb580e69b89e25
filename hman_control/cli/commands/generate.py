"""`hman generate`: run a model along a curve, with no robot."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hman_control.cli import motion_options
from hman_control.cli.options import (
    CurveName,
    Duration,
    Force,
    Laps,
    Move,
    Rate,
    Reverse,
    Rotate,
    Scale,
    output_file,
    placed_curve,
)


def generate(
    model: Annotated[Path, Argument(metavar="MODEL.json", help="A model from `hman train`.")],
    curve: CurveName,
    out: Annotated[
        Path, Option(parser=output_file, metavar="TRACE.csv", help="The trace to write.")
    ],
    duration: Duration = None,
    laps: Laps = None,
    path: motion_options.PathKind = "exact",
    profile: motion_options.SpeedProfile = "learned",
    exponent: motion_options.Exponent = None,
    tempo: motion_options.Tempo = 1.0,
    rate: Rate = 100,
    variability_seed: motion_options.VariabilitySeed = None,
    scale: Scale = 1.0,
    rotate_deg: Rotate = 0.0,
    move_m: Move = (0.0, 0.0),
    reverse: Reverse = False,
    force: Force = False,
) -> None:
    """Write the motion that a model makes along a curve: one lap, unless told otherwise."""
    from hman_control.files.writing import require_writable

    require_writable(out, force)

    from hman_control.files.traces import write_trace
    from hman_control.generation import generate as generate_trace

    placed = placed_curve(curve, scale, rotate_deg, move_m, reverse)
    trace = generate_trace(
        model,
        placed,
        duration=duration,
        laps=laps,
        path=path,
        profile=profile,
        exponent=exponent,
        tempo=tempo,
        rate=rate,
        variability_seed=variability_seed,
    )
    write_trace(trace, out, force)
    note = "" if placed.closed else ", an open curve, which is traced at most once"
    print(f"Saved {out}: {trace.duration:.2f} s at {rate:g} Hz along {placed.name}{note}")
