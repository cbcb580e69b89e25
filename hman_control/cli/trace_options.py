"""Options that say how to read a trace file whose header does not. Pass them to `read_trace`."""

from typing import Annotated

from typer import Option

Columns = Annotated[
    str | None,
    Option(
        "--columns",
        metavar="TIME,X,Y",
        help="The trace's time and position columns, by name or by number from 1.",
    ),
]
TimeUnit = Annotated[
    str | None,
    Option(
        "--time-unit", metavar="s|ms|us|ns", help="The trace's time unit, if its header has none."
    ),
]
LengthUnit = Annotated[
    str | None,
    Option(
        "--length-unit", metavar="m|cm|mm", help="The trace's length unit, if its header has none."
    ),
]
