"""`hman curves`: list and draw the built-in curves, or a user's own."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hman_control.cli.options import Force, Move, Reverse, Rotate, Scale, output_file, placed_curve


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

    from hman_control.catalogue import describe_curves
    from hman_control.curves.builtin import BUILTIN_NAMES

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
