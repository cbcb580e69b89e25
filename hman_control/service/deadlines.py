"""Ticks on a fixed grid of absolute times, so that errors never add up."""

import math
import sys
from collections.abc import Callable
from time import perf_counter, sleep

SPIN = 1e-3 if sys.platform == "win32" else 3e-4
"""The last stretch before a deadline is spun, as a sleep overshoots by up to about this much."""
COARSE = 2e-3 if sys.platform == "win32" else 0.0
"""How much more a wait on a socket can overshoot. That stretch is slept."""


def next_slot(deadline: float, period: float, woke: float) -> float:
    """Return the deadline after one that was met at `woke`.

    Slots that would come within half a period are skipped, so a late tick causes no burst.
    """
    return deadline + period * max(math.ceil((woke - deadline) / period + 0.5), 1)


class Deadlines:
    """Waits for each tick. The time between goes to `attend(seconds)`, which may return early."""

    def __init__(self, period: float, attend: Callable[[float], None] = sleep) -> None:
        self._period, self._attend = period, attend
        # A real-time thread that never sleeps is throttled by Linux for 50 ms at a stretch.
        self._spin = min(SPIN, 0.35 * period)
        self.restart()

    def restart(self) -> None:
        """Lay the grid anew from now."""
        self._deadline = perf_counter() + self._period / 2
        self._woke: float | None = None

    def wait(self) -> float:
        """Return at the next deadline, with how late that is."""
        if self._woke is not None:  # This is left until now to keep it off the tick's start.
            self._deadline = next_slot(self._deadline, self._period, self._woke)
        left = self._deadline - self._spin - perf_counter()
        while True:
            self._attend(max(left - COARSE, 0.0))
            left = self._deadline - self._spin - perf_counter()
            if left <= COARSE:
                break
        if left > 0:
            sleep(left)
        deadline = self._deadline
        while (now := perf_counter()) < deadline:
            pass
        self._woke = now
        return now - deadline
