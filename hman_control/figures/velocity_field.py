"""The velocity that a model asks of a hand anywhere near a curve."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver
from matplotlib.ticker import FuncFormatter
from scipy.spatial import KDTree

from hman_control.arrays import Array
from hman_control.figures.style import SINGLE_COLUMN, TEMPLATE, styled_figure
from hman_control.learning.generator import Generator

ARROWS_ACROSS, ARROWS_DEEP = 30, 2.2
"""Arrows across the curve's longer side, and from the curve out to the edge of the field."""


def velocity_field(generator: Generator) -> tuple[Array, Array]:
    """Return points of a grid near the generator's curve, and the velocity at each."""
    curve = generator.curve
    pitch = float(np.ptp(curve.points, axis=0).max()) / ARROWS_ACROSS
    reach = ARROWS_DEEP * pitch
    low, high = curve.points.min(axis=0) - reach, curve.points.max(axis=0) + reach
    x, y = np.meshgrid(np.arange(low[0], high[0], pitch), np.arange(low[1], high[1], pitch))
    grid = np.column_stack([x.ravel(), y.ravel()])
    distance, node = KDTree(curve.points).query(grid)
    near = distance < reach
    rows = np.column_stack([curve.arc[node], grid])[near].tolist()
    return grid[near], np.array([generator.velocity_at(*row) for row in rows])


def draw_velocity_field(axes: Axes, generator: Generator) -> Quiver:
    """Draw the curve and the field, in metres. The result maps colour to speed for a colour bar."""
    points, velocity = velocity_field(generator)
    speed = np.hypot(*velocity.T)
    longest = 1.2 * np.ptp(generator.curve.points, axis=0).max() / ARROWS_ACROSS
    axes.plot(*generator.curve.points.T, color=TEMPLATE, linewidth=0.7)
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    return axes.quiver(
        *points.T,
        *velocity.T,
        speed,
        angles="xy",
        units="xy",
        scale_units="xy",
        scale=speed.max() / longest,
        width=longest / 8,
        pivot="middle",
    )


def velocity_field_figure(generator: Generator) -> Figure:
    """Return the field as a figure of its own."""
    with styled_figure(SINGLE_COLUMN, 3.0) as figure:
        axes = figure.subplots()
        figure.colorbar(draw_velocity_field(axes, generator), label="speed (m/s)", aspect=30)
        axes.set(xlabel="x (cm)", ylabel="y (cm)", adjustable="datalim")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(_in_centimetres))
    return figure


def _in_centimetres(metres: float, _: object) -> str:
    return f"{round(100 * metres, 6):zg}".replace("-", "−")
