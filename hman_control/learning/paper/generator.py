"""The paper's self-loop as a reference that can be stepped at any rate."""

from bisect import bisect_right

import numpy as np

from hman_control.learning.generator import Motion
from hman_control.learning.paper.loop import SelfLoop, State
from hman_control.learning.paper.network import STEP
from hman_drivers.errors import InputError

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
