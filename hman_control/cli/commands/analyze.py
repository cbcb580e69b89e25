"""`hman analyze`: the power law, laps, accuracy and smoothness of traces."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from hman_control.cli.options import Force, Move, Rotate, Scale, output_file, placed_curves
from hman_control.cli.trace_options import Columns, LengthUnit, TimeUnit
from hman_drivers.errors import InputError

if TYPE_CHECKING:
    from hman_control.analysis.results import Analysis
    from hman_control.analysis.tables import Rows


def analyze(
    traces: Annotated[
        list[Path],
        Argument(
            metavar="TRACE...", help="Trials, other traces, or folders of trials such as a visit's."
        ),
    ],
    curve: Annotated[
        str | None,
        Option("--curve", metavar="CURVE", help="The curve traced. By default, a trial's own."),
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
    report: Annotated[
        Path | None,
        Option(
            parser=output_file,
            metavar="REPORT.html",
            help="Write one self-contained page of figures.",
        ),
    ] = None,
    figures: Annotated[
        Path | None, Option(metavar="DIR", help="Save each of the report's figures there.")
    ] = None,
    figure_format: Annotated[
        Literal["svg", "pdf", "png"] | None, Option(help="Of --figures. By default, svg.")
    ] = None,
    model: Annotated[
        Path | None,
        Option(metavar="MODEL.json", help="The model that the figures show, if not a trial's own."),
    ] = None,
    scale: Scale = 1.0,
    rotate_deg: Rotate = 0.0,
    move_m: Move = (0.0, 0.0),
    columns: Columns = None,
    time_unit: TimeUnit = None,
    length_unit: LengthUnit = None,
    force: Force = False,
) -> None:
    """Measure the power law, laps, accuracy and smoothness of traces, compare them, and report."""
    if figure_format and not figures:
        raise InputError("--figure-format is the format of --figures: name a folder with that")
    if model and not (report or figures):
        raise InputError("--model is shown in figures: add --report or --figures")
    template = next(
        iter(placed_curves([] if curve is None else [curve], scale, rotate_deg, move_m)), None
    )
    reading: dict[str, Any] = {
        "generated": generated or (),
        "columns": columns,
        "time_unit": time_unit,
        "length_unit": length_unit,
    }
    saved = []
    if report or figures:
        from hman_control.reporting import report as make_report

        made = make_report(
            traces,
            report,
            curve=template,
            model=model,
            figures=figures,
            figure_format=figure_format or "svg",
            force=force,
            **reading,
        )
        results = made.analyses
        saved = [f"Saved {report}"] if report else []
        saved += [f"Saved {len(made.figures)} figures in {figures}"] if figures else []
    else:
        from hman_control.analyzing import analyze as analyze_traces

        results = analyze_traces(traces, template, **reading)
    if json:
        print(_as_json(results, len(traces) == 1 and traces[0].is_file()))
    else:
        print(*([_as_text(results)] if results else []), *saved, sep="\n")


def _as_json(results: "list[Analysis]", one_file: bool) -> str:
    import json

    import msgspec

    content = msgspec.to_builtins(results[0] if one_file and len(results) == 1 else results)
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
