"""`hman analyze`: the power law, laps, accuracy and smoothness of traces."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hman_control.cli.options import Move, Rotate, Scale, placed_curve
from hman_control.cli.trace_options import Columns, LengthUnit, TimeUnit
from hman_drivers.errors import InputError

if TYPE_CHECKING:
    from hman_control.analysis.results import Analysis
    from hman_control.analysis.tables import Rows


def analyze(
    traces: Annotated[list[Path], Argument(metavar="TRACE...", help="Trials or other traces.")],
    curve: Annotated[
        str | None,
        Option("--curve", metavar="CURVE", help="The curve traced, for the distance from it."),
    ] = None,
    generated: Annotated[
        list[Path] | None,
        Option(
            metavar="TRACE",
            help="A run to compare with the TRACE in the same position. Repeat it for each.",
        ),
    ] = None,
    json: Annotated[
        bool, Option("--json", help="Print an object, or for several traces an array of them.")
    ] = False,
    scale: Scale = 1.0,
    rotate_deg: Rotate = 0.0,
    move_m: Move = (0.0, 0.0),
    columns: Columns = None,
    time_unit: TimeUnit = None,
    length_unit: LengthUnit = None,
) -> None:
    """Measure the power law, laps, accuracy and smoothness of traces, and compare them."""
    from hman_control.analyzing import analyze as analyze_traces

    if curve is None and (scale, rotate_deg, *move_m) != (1, 0, 0, 0):
        raise InputError("--scale, --rotate-deg and --move-m place the curve: name it with --curve")
    results = analyze_traces(
        traces,
        None if curve is None else placed_curve(curve, scale, rotate_deg, move_m, False),
        generated=generated or (),
        columns=columns,
        time_unit=time_unit,
        length_unit=length_unit,
    )
    print(_as_json(results) if json else _as_text(results))


def _as_json(results: "list[Analysis]") -> str:
    import json

    import msgspec

    content = msgspec.to_builtins(results if len(results) > 1 else results[0])
    return json.dumps(content, indent=2, allow_nan=False)


def _as_text(results: "list[Analysis]") -> str:
    from hman_control.analysis.tables import comparisons_table, measures_table

    measures = measures_table(results)
    if len(results) == 1:
        measures = [list(column) for column in zip(*measures, strict=True)]
    notes = [f"{result.name}: {note}" for result in results for note in result.notes]
    parts = [
        _aligned(measures),
        _aligned(comparisons_table(results)),
        "\n".join([*notes, "Brackets hold 95% confidence intervals."]),
    ]
    return "\n\n".join(part for part in parts if part)


def _aligned(rows: "Rows") -> str:
    """Lay out a table, continuing below it with the columns that a terminal has no room for."""
    room = shutil.get_terminal_size((1000, 0)).columns
    columns = [
        [cell.ljust(max(map(len, each))) for cell in each] for each in zip(*rows, strict=True)
    ]
    blocks: list[list[list[str]]] = []
    for column in columns[1:]:
        if not blocks or sum(len(each[0]) + 2 for each in blocks[-1]) + len(column[0]) > room:
            blocks.append([columns[0]])
        blocks[-1].append(column)
    return "\n\n".join(
        "\n".join("  ".join(row).rstrip() for row in zip(*block, strict=True)) for block in blocks
    )
