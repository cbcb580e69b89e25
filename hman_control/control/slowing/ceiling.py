"""The tempo that the limits allow at each place of a planned motion."""

import math
from array import array
from bisect import bisect_right

import numpy as np

from hman_control.arrays import Array
from hman_control.control.slowing.budget import Budget
from hman_control.control.slowing.passes import eased, reachable
from hman_control.control.slowing.survey import survey
from hman_control.control.speed_profiles import DryRun
from hman_control.learning.model import Generator

LEVEL_RATIO, MOST_LEVELS = 1.1, 24
"""Between two tabulated tempos a tenth apart, interpolation loses at most 2.5% of the speed."""
HIGHEST_TEMPO = 9.0
"""The highest setting, as far as adaptation can raise it."""
TOLERANCE = 1.03
"""The factor on the tempo by which a corner may eat into the headroom before it is slowed for."""


class Ceiling:
    """A table of the tempo to run at, by the tempo that is asked for and by place.

    Cutting one ceiling off at the tempo asked for would start each braking with a step in force,
    so there is a rounded row for each of several tempos. A mix of two rows is within limits too.
    """

    def __init__(self, generator: Generator, run: DryRun, budget: Budget, fastest: float) -> None:
        """`fastest` is the highest constant tempo, as far as `run` shows."""
        self.survey = found = survey(generator, run)
        self.budget, self._run = budget, run
        sharpest = budget.steady_tempo(1e-9, found.acceleration.max()) * TOLERANCE
        self.lowest = min(fastest, float(sharpest)) if found.cornered else fastest
        """The tempo up to which no place is slowed."""
        steady = budget.steady_tempo(found.speed, found.acceleration)
        self.steady: Array = np.maximum(np.minimum(steady, HIGHEST_TEMPO), self.lowest)
        """The highest tempo at each node, were there no need to brake for the next."""
        self.top = reachable(self.steady, found, budget)
        """The tempo at each node of the fastest lap."""
        self.highest = max(float(self.top.max()), self.lowest * (1 + 1e-6))
        """The tempo beyond which no place gets any faster."""
        count = math.ceil(math.log(self.highest / self.lowest, LEVEL_RATIO))
        levels = np.geomspace(self.lowest, self.highest, min(count, MOST_LEVELS) + 1)
        # Rounding moves a slope a little along the path, where there may be less room for it.
        rows = np.array(
            [reachable(eased(np.minimum(self.top, each), found), found, budget) for each in levels]
        )
        self._levels: list[float] = levels.tolist()
        self._spacing, self._cells = found.spacing, len(steady) - 1
        self._length = generator.curve.length if found.closed else math.inf
        self._tempos = _table(rows)
        self._delays = [] if found.closed else _table(self._delays_ahead(levels[:, None] / rows))

    def tempo_at(self, tempo: float, s: float) -> float:
        """Return what the limits leave of `tempo` at progress `s`."""
        return tempo if tempo <= self.lowest else self._read(self._tempos, tempo, s)

    def delay_ahead(self, tempo: float, s: float) -> float:
        """Return the seconds, at a tempo of one, that slowing adds to the rest of an open curve."""
        return 0.0 if tempo <= self.lowest else self._read(self._delays, tempo, s)

    def mean_tempo(self, tempo: float) -> float:
        """Return the constant tempo whose lap takes as long as the slowed one at `tempo`."""
        if tempo <= self.lowest:
            return tempo
        nodes = self._spacing * np.arange(self._cells + 1)
        level, part = self._level(tempo)
        below, above = np.array(self._tempos[level : level + 2])
        s, t = self._run.s, self._run.t
        # Each step is split, as a corner can be shorter than one.
        steps = np.interp(np.arange(0.125, len(s) - 1, 0.25), np.arange(len(s)), s)
        there = np.interp(steps % self._length, nodes, below + part * (above - below))
        mean = float(t[-1] / (np.repeat(np.diff(t) / 4, 4) / there).sum())
        return tempo if mean > tempo * (1 - 1e-9) else mean

    def _level(self, tempo: float) -> tuple[int, float]:
        """Return the row below a tempo, and the fraction of the way to the next."""
        levels = self._levels
        if tempo >= levels[-1]:
            return len(levels) - 2, 1.0
        level = bisect_right(levels, tempo) - 1
        return level, (tempo - levels[level]) / (levels[level + 1] - levels[level])

    def _read(self, table: "list[array[float]]", tempo: float, s: float) -> float:
        level, part = self._level(tempo)
        place = (0.0 if s < 0 and self._delays else s % self._length) / self._spacing
        node = int(place)
        if node >= self._cells:
            node, place = self._cells - 1, self._cells
        along, below, above = place - node, table[level], table[level + 1]
        low, high = below[node], above[node]
        low += along * (below[node + 1] - low)
        return low + part * (high + along * (above[node + 1] - high) - low)

    def _delays_ahead(self, stretch: Array) -> Array:
        """Sum, back from the end, the time that each row loses by making it `stretch` as long."""
        t = np.interp(self._spacing * np.arange(self._cells + 1), self._run.s, self._run.t)
        lost = np.diff(t) * ((stretch[:, 1:] + stretch[:, :-1]) / 2 - 1)
        return np.pad(np.cumsum(lost[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))


def _table(rows: Array) -> "list[array[float]]":
    """Return rows that give plain floats, as NumPy is slow on single values."""
    return [array("d", row.tobytes()) for row in rows]
