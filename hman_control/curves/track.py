"""A path beside a curve, and how distance along it maps to progress along the curve."""

import math
from bisect import bisect_right

from hman_control.curves.curve import Curve


class Track:
    """A path beside a curve, with the map between distance on it and progress on the curve.

    `path` is `curve` itself, or runs beside it with the curve's progress as its parameter.
    """

    def __init__(self, curve: Curve, path: Curve) -> None:
        self.curve, self.path = curve, path
        scale = curve.length / math.tau
        self._progress: list[float] = [] if path is curve else (path.parameter * scale).tolist()

    def progress_at(self, distance: float) -> float:
        """Return the progress along the curve at a distance along the path. Both count laps."""
        path, progress = self.path, self._progress
        if not progress:
            return distance
        if not path.closed and distance >= path.length:
            return self.curve.length
        node, part = path.cell(distance)
        before = distance // path.length * self.curve.length if path.closed else 0.0
        return before + progress[node] + part * (progress[node + 1] - progress[node])

    def distance_at(self, s: float) -> float:
        """Undo `progress_at`."""
        path, progress, length = self.path, self._progress, self.curve.length
        laps, within = divmod(s, length) if path.closed else (0, min(max(s, 0.0), length))
        if progress:
            node = min(bisect_right(progress, within), len(progress) - 1) - 1
            part = (within - progress[node]) / (progress[node + 1] - progress[node])
            within = (node + part) * path.spacing
        return laps * path.length + within
