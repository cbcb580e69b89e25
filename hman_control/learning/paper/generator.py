"""The paper's self-loop as a reference that can be stepped at any rate."""

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.curves.tracker import closest_arc
from hman_control.learning.model import Motion
from hman_control.learning.paper.network import STEP, Activation, activate
from hman_drivers.errors import InputError

PULL = 0.05
"""α: the part of its distance from the curve that the point gives up each turn."""

State = tuple[float, float, float]
"""The closest point's arc length, x and y."""


class Bounds(NamedTuple):
    """Limits on the ELM's velocity in m/s, which by default are none.

    On a curve unlike its training one, the released ELM can stop for good or stray by 15 cm.
    """

    slowest: float = -math.inf
    fastest: float = math.inf
    sideways: float = math.inf


class SelfLoop:
    """r ← r + Δt·M·y + α·(c − r), in plain floats wherever NumPy would be slower."""

    def __init__(
        self,
        curve: Curve,
        bend: Array,
        hidden: Array,
        activation: Activation,
        weights: Array,
        bias: tuple[float, float],
        bounds: Bounds,
    ) -> None:
        """`hidden` has a row per unit, which multiplies error, bend, parameter and one."""
        self.curve = curve
        self._bend: list[float] = bend.tolist()
        self._parameter: list[float] = curve.parameter.tolist()
        self._hidden, self._weights = np.asfortranarray(hidden), np.ascontiguousarray(weights)
        self._activation, self._bias, self._bounds = activation, bias, bounds
        self._inputs = np.ones(4)

    def output(self, s: float, error: float) -> tuple[float, float]:
        """Return the ELM's velocity along the tangent and the normal, within its bounds."""
        node, part = self.curve.cell(s)
        inputs, bend, parameter = self._inputs, self._bend, self._parameter
        inputs[0] = error
        inputs[1] = bend[node] + part * (bend[node + 1] - bend[node])
        inputs[2] = parameter[node] + part * (parameter[node + 1] - parameter[node])
        states = activate(self._hidden.dot(inputs), self._activation)
        along, across = self._weights.dot(states).tolist()
        along, across = along + self._bias[0], across + self._bias[1]
        slowest, fastest, sideways = self._bounds
        if not slowest <= along <= fastest:
            along = min(max(along, slowest), fastest)
        if not -sideways <= across <= sideways:
            across = math.copysign(sideways, across)
        return along, across

    def advance(self, state: State) -> State:
        """Return the state `STEP` seconds later. It holds at the end of an open curve."""
        s, x, y = state
        curve = self.curve
        if not curve.closed and s >= curve.length:
            return state
        cx, cy, tx, ty, curvature = curve.at(s)
        dx, dy = x - cx, y - cy
        error = tx * dy - ty * dx
        along, across = self.output(s, error)
        x += STEP * (along * tx - across * ty) - PULL * dx
        y += STEP * (along * ty + across * tx) - PULL * dy
        # A good guess leaves the search a single step. As in the authors' runs, it never goes back.
        guess = s + STEP * along / max(1 - curvature * error, 0.5)
        ahead = closest_arc(curve, x, y, guess)
        return ahead if ahead > s else s, x, y


SETTLING = 2.0
"""Seconds for the loop to forget where it started."""
LONGEST_LAP = 3600.0


class PaperGenerator:
    """Turns the authors' loop at its own 100 Hz, and draws a cubic through the points it visits.

    The motion is therefore the same for every step size, and at 0.01 s it is the loop's own points.
    """

    def __init__(self, loop: SelfLoop, mean_speed: float) -> None:
        self.curve, self._loop = loop.curve, loop
        self._lap = np.array(_settled_lap(loop, SETTLING * mean_speed))
        self.seek(0.0)

    def seek(self, s: float) -> Motion:
        """Jump to progress `s`, into the motion that a run passing there would have."""
        length = self.curve.length
        within = s % length if self.curve.closed else min(max(s, 0.0), length)
        laps = s - within if self.curve.closed else 0.0
        index = min(bisect_right(self._lap[:, 0], within), len(self._lap) - 2)
        rows = self._lap[index - 2 : index + 2].tolist()
        self._states: tuple[State, ...] = tuple((laps + arc, x, y) for arc, x, y in rows)
        start, end = self._lap[index - 1 : index + 1, 0].tolist()
        self._phase = (within - start) / (end - start) if end > start else 0.0
        motion = self.step(0.0)
        self.s = laps + within
        return motion

    def step(self, dt: float) -> Motion:
        """Advance by `dt` seconds."""
        before, start, end, after = self._states
        phase = self._phase + dt / STEP
        while phase >= 1:
            before, start, end, after = start, end, after, self._loop.advance(after)
            phase -= 1
        self._states, self._phase = (before, start, end, after), phase
        (_, x0, y0), (s1, x1, y1), (s2, x2, y2), (_, x3, y3) = before, start, end, after
        self.s = s1 + phase * (s2 - s1)
        if start == end:
            return x1, y1, 0.0, 0.0
        # Catmull-Rom: the velocity at each point is the central difference about it.
        ax, ay = (x2 - x0) / 2, (y2 - y0) / 2
        cx, cy = (x3 - x0) / 2 + 1.5 * (x1 - x2), (y3 - y0) / 2 + 1.5 * (y1 - y2)
        bx, by = x2 - x1 - ax - cx, y2 - y1 - ay - cy
        return (
            x1 + phase * (ax + phase * (bx + phase * cx)),
            y1 + phase * (ay + phase * (by + phase * cy)),
            (ax + phase * (2 * bx + 3 * phase * cx)) / STEP,
            (ay + phase * (2 * by + 3 * phase * cy)) / STEP,
        )

    def velocity_at(self, s: float, x: float, y: float) -> tuple[float, float]:
        """Return the ELM's velocity for a hand at (x, y), whose closest point is at `s`."""
        cx, cy, tx, ty, _ = self.curve.at(s)
        along, across = self._loop.output(s, tx * (y - cy) - ty * (x - cx))
        return along * tx - across * ty, along * ty + across * tx


def _settled_lap(loop: SelfLoop, run_up: float) -> list[State]:
    """Return a run over the whole curve, with states to spare at each end, for seeking into."""
    curve = loop.curve
    start = -run_up if curve.closed else 0.0
    _, x, y = first = (start, *curve.at(start)[:2])
    _, next_x, next_y = second = loop.advance(first)
    states = [(start, 2 * x - next_x, 2 * y - next_y), first, second]
    while states[-3][0] < curve.length:
        if len(states) * STEP > LONGEST_LAP:
            raise InputError(f"this model would take over an hour to trace {curve.name} once")
        states.append(loop.advance(states[-1]))
    return states
