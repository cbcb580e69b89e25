"""Ways of drawing that stay small and legible, for one lap or for an hour of them."""

import numpy as np
from matplotlib.axes import Axes

from hman_control.analysis.by_place import PER_CENT, percentiles
from hman_control.arrays import Array

MOST_POINTS, STRETCHES = 4000, 600


def draw_laps(axes: Axes, rows: Array, colour: str, label: str, style: str = "-") -> None:
    """Draw the median of laps by place, in a band from their 10th to their 90th percentile."""
    low, median, high = percentiles(rows, [10, 50, 90])
    axes.fill_between(PER_CENT, low, high, color=colour, alpha=0.25, linewidth=0)
    axes.plot(PER_CENT, median, style, color=colour, label=label)
    axes.set(xlim=(0, 100), xlabel="place (% of the lap)")


def draw_series(axes: Axes, t: Array, values: Array, colour: str, label: str | None = None) -> None:
    """Draw values over time or, if they are many, their mean in a band that holds every peak."""
    if len(t) > MOST_POINTS:
        starts = np.linspace(0, len(t), STRETCHES, endpoint=False).astype(np.intp)
        low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        counts = np.diff(starts, append=len(t))
        t, values = (np.add.reduceat(each, starts) / counts for each in (t, values))
        axes.fill_between(t, low, high, color=colour, alpha=0.3, linewidth=0)
    axes.plot(t, values, color=colour, linewidth=0.7, label=label)


def legend_above(axes: Axes, columns: int = 4) -> None:
    """Put the legend where it hides no data."""
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        borderaxespad=0.1,
        columnspacing=1.2,
        handlelength=1.6,
        handletextpad=0.5,
    )


def from_zero(axes: Axes) -> None:
    """Start the vertical axis at zero, so that differences look as large as they are."""
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
