"""What a report is made of. All text in these is plain: only the page knows HTML."""

from collections.abc import Callable
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from hman_control.analysis.tables import Rows


@dataclass(frozen=True, eq=False)
class Picture:
    """A figure that has yet to be drawn."""

    name: str
    """The end of its file's name."""
    title: str
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Table:
    """Rows of text under a header."""

    title: str
    rows: Rows
    caption: str = ""
    folded: bool = False


@dataclass
class Section:
    """An overview, one trace, or the trials of one condition."""

    title: str
    simulated: bool
    notes: list[str] = field(default_factory=list)
    blocks: list[Picture | Table] = field(default_factory=list)
