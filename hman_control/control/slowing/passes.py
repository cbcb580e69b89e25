"""Lowering a tempo by place until it can be followed: braking ahead, and with no step in force."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hman_control.arrays import Array
from hman_control.control.slowing.budget import Budget
from hman_control.control.slowing.survey import Survey

STEP = 0.0025
EASING_STEPS, HOLDING_STEPS = 8, 4
"""Steps to either side over which a tempo is averaged, and over which a dip is first widened.

Braking then comes in over 40 ms, which is 2.5 N a tick for 2.2 kg at 4.5 m/s², and a burst of
speed levels off for 20 ms before it brakes.
"""


def reachable(tempo: Array, survey: Survey, budget: Budget) -> Array:
    """Lower `tempo` ahead of each dip to brake for it, and after it to gather speed."""
    speed, turning = survey.speed, survey.turning
    # A change of tempo² from one node to the next adds this much acceleration along the path.
    cost = speed * survey.progress / (2 * survey.spacing)
    order = np.arange(len(tempo))
    if survey.closed:  # Nothing lowers the slowest place, so one lap from there is enough.
        order = (order + np.argmin(tempo)) % (len(tempo) - 1)
    squares = tempo[order] ** 2
    for way, along in ((-1, survey.braking), (1, survey.speeding)):
        rows = (column[order][::way].tolist() for column in (speed, along, turning, cost))
        squares = np.array(_forward(squares[::way].tolist(), budget, *rows))[::way]
    lowered = np.empty_like(tempo)
    lowered[order] = np.sqrt(squares)
    if survey.closed:
        lowered[-1] = lowered[0]
    return lowered


def _forward(squares: list[float], budget: Budget, *columns: list[float]) -> list[float]:
    """Let tempo² rise from node to node only by the acceleration that the motion leaves unused."""
    _, acceleration, force, mass, viscosity = budget
    speed, along, turning, cost = columns
    for node in range(1, len(squares)):
        last = squares[node - 1]
        if squares[node] > last:
            most = min(acceleration, (force - viscosity * speed[node] * math.sqrt(last)) / mass)
            across = last * turning[node]
            spare = math.sqrt(max(most * most - across * across, 0.0)) - last * along[node]
            rise = max(spare, 0.0) / (cost[node] + max(along[node], 0.0))
            squares[node] = min(squares[node], last + rise)
    return squares


def eased(tempo: Array, survey: Survey) -> Array:
    """Round the kinks of `tempo` in time, without raising it anywhere."""
    pace = survey.spacing / (tempo * survey.progress)
    t = np.append(0, np.cumsum(pace[1:] + pace[:-1]) / 2)
    step, margin = max(STEP, t[-1] / (20 * len(t))), EASING_STEPS + HOLDING_STEPS
    grid = step * np.arange(-margin, t[-1] / step + margin + 1)
    even = np.interp(grid % t[-1] if survey.closed else grid, t, tempo)
    held = np.min(sliding_window_view(even, 2 * HOLDING_STEPS + 1), axis=1)
    mean = np.convolve(held, np.ones(2 * EASING_STEPS + 1), "valid") / (2 * EASING_STEPS + 1)
    rounded: Array = np.minimum(np.interp(t, grid[margin:-margin], mean), tempo)
    if survey.closed:
        rounded[-1] = rounded[0]
    return rounded
