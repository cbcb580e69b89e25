"""One turn of the paper's self-loop: closest point, ELM, integration."""

import math
from typing import NamedTuple

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.curves.tracker import closest_arc
from hman_control.learning.paper.network import STEP, Activation, activate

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
