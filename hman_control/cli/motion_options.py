"""Options that choose which motion a model makes."""

from typing import Annotated, Literal

from typer import Option

PathKind = Annotated[
    Literal["exact", "personal"], Option(help="Stay on the curve, or round it as the person does.")
]
SpeedProfile = Annotated[
    Literal["learned", "power-law", "constant", "inverse"],
    Option(help="How speed varies along the path. All take the learned lap time."),
]
Exponent = Annotated[
    float | None,
    Option(
        metavar="BETA",
        help="By default 1/3. Speed goes as curvature^-BETA for power-law, and ^BETA for inverse.",
    ),
]
Tempo = Annotated[float, Option(help="A factor on every speed.")]
VariabilitySeed = Annotated[
    int | None, Option(metavar="N", help="Vary from lap to lap as the person does, repeatably.")
]
