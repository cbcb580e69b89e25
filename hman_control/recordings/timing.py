"""How well a trial kept its beat, in memory that does not grow with its length."""

import math
from collections import Counter

import msgspec

from hman_control.recordings.sample import Sample

BINS_PER_FOLD = 50
"""Bins per factor of e, so that a percentile is right to 2%."""
FLOOR = 1e-8


class Percentiles(msgspec.Struct, frozen=True):
    """Microseconds."""

    p50: float
    p99: float
    p999: float
    max: float


class Timing(msgspec.Struct, frozen=True):
    """A trial's timing statistics."""

    ticks: int
    missed: int
    """Deadlines that passed without a tick."""
    lost: int
    """Ticks that never reached the recorder."""
    period_error_us: Percentiles
    lateness_us: Percentiles
    work_us: Percentiles
    """A tick's own time, less the driver's."""


class Histogram:
    """Durations in logarithmic bins."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._longest = 0.0

    def add(self, durations: list[float]) -> None:
        """Count durations in seconds."""
        self._longest = max([self._longest, *durations])
        self._counts.update([int(BINS_PER_FOLD * math.log1p(each / FLOOR)) for each in durations])

    def percentile(self, share: float) -> float:
        """Return the duration in microseconds that this share of all does not exceed."""
        wanted, seen = share * self._counts.total(), 0
        for index, count in sorted(self._counts.items()):
            seen += count
            if seen >= wanted:
                top = FLOOR * math.expm1((index + 1) / BINS_PER_FOLD)
                return round(1e6 * min(top, self._longest), 2)
        return 0.0

    def percentiles(self) -> Percentiles:
        """Return the percentiles that a trial stores."""
        return Percentiles(*(self.percentile(share) for share in (0.5, 0.99, 0.999, 1.0)))


class TimingLog:
    """Gathers the timing of consecutive samples."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._errors, self._lateness, self._work = Histogram(), Histogram(), Histogram()
        self._last: Sample | None = None
        self.ticks = self.missed = self._lost = 0

    def add(self, samples: list[Sample]) -> list[tuple[float, float]]:
        """Count samples, and return the time and the gap of each that missed a deadline."""
        errors, gaps = [], []
        for sample in samples:
            last, self._last = self._last, sample
            if last is not None:
                gap = sample.t - last.t
                errors.append(abs(gap - self._period))
                self._lost += sample.seq - last.seq - 1
                if gap > 1.5 * self._period:
                    self.missed += round(gap / self._period) - 1
                    gaps.append((sample.t, gap))
        self.ticks += len(samples)
        self._errors.add(errors)
        self._lateness.add([sample.late for sample in samples])
        self._work.add([sample.work for sample in samples])
        return gaps

    def summary(self) -> Timing:
        """Return the statistics so far."""
        histograms = self._errors, self._lateness, self._work
        percentiles = (histogram.percentiles() for histogram in histograms)
        return Timing(self.ticks, self.missed, self._lost, *percentiles)
