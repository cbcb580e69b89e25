"""The hand's path, coloured by its speed."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path

from hman_control.analysis.by_place import unbroken_laps
from hman_control.analysis.summary import Examination
from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.figures.marks import legend_above
from hman_control.figures.style import SINGLE_COLUMN, TEMPLATE, styled_figure

MOST_SEGMENTS, STRETCH = 20_000, 500
"""Of a longer path, stretches of so many samples are drawn, from all through it."""
ARROW = np.array([1.0, -0.7 + 0.7j, -0.3, -0.7 - 0.7j, 1.0])


def path_figure(found: Sequence[Examination], curve: Curve | None) -> Figure:
    """Return the paths in centimetres, over the curve if there is one."""
    segments, speeds, motions = [], [], [each.motion for each in found]
    stride = sum(len(motion.t) for motion in motions) // MOST_SEGMENTS + 1
    for motion in motions:
        first = np.flatnonzero(motion.measured[:-1] & motion.measured[1:])
        first = first[first // STRETCH % stride == 0]
        segments.append(100 * np.stack([motion.xy[first], motion.xy[first + 1]], axis=1))
        speeds.append(motion.speed[first])
    speed = np.concatenate(speeds)
    with styled_figure(SINGLE_COLUMN, 3.0) as figure:
        axes = figure.subplots()
        lines = LineCollection(list(np.concatenate(segments)), linewidths=1.6, capstyle="round")
        low, high = np.percentile(speed, [1, 99])
        # A constant speed gets one colour, not its rounding errors in all of them.
        lines.set(array=speed, clim=(min(low, 0.9 * high), high), cmap="viridis", rasterized=True)
        axes.add_collection(lines)
        if curve is not None:
            axes.plot(*(100 * curve.points.T), "--", color=TEMPLATE, linewidth=0.6, label="curve")
        start, heading = _start(found[0])
        arrow = ARROW * np.exp(1j * np.arctan2(heading[1], heading[0]))
        marker = MarkerStyle(Path(np.column_stack([arrow.real, arrow.imag]), closed=True))
        axes.plot(
            *(100 * start), marker=marker, ms=10, color="k", mec="w", mew=0.5, ls="", label="start"
        )
        axes.set(xlabel="x (cm)", ylabel="y (cm)")
        axes.set_aspect("equal", adjustable="datalim")
        legend_above(axes)
        figure.colorbar(lines, label="speed (m/s)", aspect=30, extend="both")
    return figure


def _start(found: Examination) -> tuple[Array, Array]:
    """Return the point from which places count, and the direction of travel there."""
    if found.alignment:
        return found.alignment.curve.points[0], found.alignment.curve.tangents[0]
    motion = found.motion
    first = np.searchsorted(motion.t, unbroken_laps(found)[0]) if found.laps else 0
    return motion.xy[first], motion.velocity[first]
