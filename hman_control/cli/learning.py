"""The commands that need no robot: `curves`, `train` and `generate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from hman_control.cli import options
from hman_control.cli.options import (
    Columns,
    CurveName,
    Duration,
    Force,
    Laps,
    LengthUnit,
    Move,
    Rate,
    Reverse,
    Rotate,
    Scale,
    TimeUnit,
    output_file,
    placed_curve,
    placed_curves,
)

if TYPE_CHECKING:
    from hman_control.learning.paper.model import PaperModel
    from hman_control.learning.style.model import StyleModel


def curves(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[CURVE]...", help="Names, CSV or SVG files. By default, the built-ins."),
    ] = None,
    curve: Annotated[list[str] | None, Option("--curve", hidden=True)] = None,
    out: Annotated[
        Path | None,
        Option(parser=output_file, metavar="FIGURE", help="Draw them to a PNG, SVG or PDF file."),
    ] = None,
    robot: Annotated[
        str, Option(metavar="ROBOT", help="`sim` or a TOML profile, for its workspace.")
    ] = "sim",
    as_json: Annotated[bool, Option("--json", help="Print JSON, in SI units.")] = False,
    scale: Scale = 1.0,
    rotate_deg: Rotate = 0.0,
    move_m: Move = (0.0, 0.0),
    reverse: Reverse = False,
    force: Force = False,
) -> None:
    """List curves with their sizes and whether they fit the workspace, and draw them."""
    import json

    import msgspec

    from hman_control.curves.builtin import BUILTIN_NAMES
    from hman_control.reports.catalogue import describe_curves

    chosen = [*(names or []), *(curve or [])] or BUILTIN_NAMES
    placed = [placed_curve(name, scale, rotate_deg, move_m, reverse) for name in chosen]
    summaries = describe_curves(placed, robot=robot, figure=out, force=force)
    if as_json:
        print(json.dumps(msgspec.to_builtins(summaries), indent=2))
        return
    width = max(5, *(len(summary.name) for summary in summaries))
    print(f"{'curve':{width}}  kind    length  width x height  tightest bend  fits")
    for s in summaries:
        bend = "straight" if s.max_curvature < 0.01 else f"r = {1e3 / s.max_curvature:.1f} mm"
        fits = "yes" if s.max_scale >= 1 else f"no: needs --scale {s.max_scale * scale:.3g}"
        print(
            f"{s.name:{width}}  {'closed' if s.closed else 'open':6}  {s.length:4.2f} m  "
            f"{s.width * 1e3:4.0f} x {s.height * 1e3:4.0f} mm  {bend:13}  {fits}"
        )
    print(f"\nDrawn to {out}" if out else "\nTo draw, add --out FIGURE.png")


def train(
    traces: Annotated[list[Path], Argument(metavar="TRACE...", help="One person's traces.")],
    out: Annotated[
        Path, Option(parser=output_file, metavar="MODEL.json", help="The model to write.")
    ],
    curve: Annotated[
        list[str] | None,
        Option(
            "--curve",
            metavar="CURVE",
            help="The curve traced: a built-in name, a CSV or an SVG. By default, each trial's "
            "own. If the traces differ, repeat it for each, in their order.",
        ),
    ] = None,
    method: Annotated[
        Literal["style", "paper"], Option(help="The default ELM, or the published one.")
    ] = "style",
    activation: Annotated[
        Literal["gaussian", "tanh"] | None,
        Option(help="The paper method's units: gaussian as released (default), tanh as printed."),
    ] = None,
    c_and_lambda: Annotated[
        tuple[float, float] | None,
        Option(metavar="C LAMBDA", help="Fix the paper method's c and lambda, with no tuning."),
    ] = None,
    scale: Scale = 1.0,
    rotate_deg: Rotate = 0.0,
    move_m: Move = (0.0, 0.0),
    columns: Columns = None,
    time_unit: TimeUnit = None,
    length_unit: LengthUnit = None,
    force: Force = False,
) -> None:
    """Learn how a person traces, from one or more of their traces."""
    from hman_control.files.writing import require_writable

    require_writable(out, force)

    from hman_control.files.models import save_model
    from hman_control.learning.style.model import StyleModel
    from hman_control.training import train as train_model

    model = train_model(
        traces,
        placed_curves(curve or [], scale, rotate_deg, move_m) or None,
        method=method,
        activation=activation,
        c_and_lambda=c_and_lambda,
        columns=columns,
        time_unit=time_unit,
        length_unit=length_unit,
    )
    save_model(model, out, force)
    print(_style_text(model, traces) if isinstance(model, StyleModel) else _paper_text(model))
    print(f"Saved {out}")


def _style_text(model: "StyleModel", traces: list[Path]) -> str:
    report, lines = model.report, []
    for path, trial in zip(traces, report.trials, strict=True):
        line = f"{path.name}: {trial.laps:.1f} laps of {trial.curve} in {trial.seconds_used:.1f} s"
        if trial.seconds_dropped >= 0.05:
            line += (
                f", leaving out {trial.seconds_dropped:.1f} s of pauses, false starts and spikes"
            )
        if trial.reversed:
            line += "\n  It runs against the curve: to go the same way, run with --reverse."
        lines.append(line)
    held_out = "laps" if report.whole_laps else "parts of a lap (record two laps or more)"
    return "\n".join(
        [
            *lines,
            f"Power law: v_c {model.v_c:.3f} m/s, kappa_c {model.kappa_c:.1f} 1/m",
            f"RMS error of speed by place, on held-out {held_out}:",
            f"  this model      {report.model_error:5.1f}%",
            f"  power law       {report.power_law_error:5.1f}%",
            f"  constant speed  {report.constant_speed_error:5.1f}%",
        ]
    )


def _paper_text(model: "PaperModel") -> str:
    return (
        f"The paper's ELM with {model.activation} units: c {model.scale:.4g}, "
        f"lambda {model.penalty:.4g}\n"
        f"Self-looped forecast error: {model.forecast_error:.3f}, where a constant velocity has 1"
    )


def generate(
    model: Annotated[Path, Argument(metavar="MODEL.json", help="A model from `hman train`.")],
    curve: CurveName,
    out: Annotated[
        Path, Option(parser=output_file, metavar="TRACE.csv", help="The trace to write.")
    ],
    duration: Duration = None,
    laps: Laps = None,
    path: options.PathKind = "exact",
    profile: options.SpeedProfile = "learned",
    exponent: options.Exponent = None,
    tempo: options.Tempo = 1.0,
    rate: Rate = 100,
    variability_seed: options.VariabilitySeed = None,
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
