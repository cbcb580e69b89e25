"""Ticks on a fixed grid of absolute times, so that errors never add up."""

import math
import sys
from collections.abc import Callable
from time import perf_counter, sleep

SPIN = 1e-3 if sys.platform == "win32" else 3e-4
"""The last stretch before a deadline is spun, as a sleep overshoots by up to about this much."""
LONGEST_NAP = 0.0035


def next_slot(deadline: float, period: float, woke: float) -> float:
    """Return the deadline after one that was met at `woke`.

    Slots that would come within half a period are skipped, so a late tick causes no burst.
    """
    return deadline + period * max(math.ceil((woke - deadline) / period + 0.5), 1)


class Deadlines:
    """Waits for each tick, calling `attend` every few milliseconds meanwhile."""

    def __init__(self, period: float, attend: Callable[[], None]) -> None:
        self._period, self._attend = period, attend
        # A real-time thread that never sleeps is throttled by Linux for 50 ms at a stretch.
        self._spin = min(SPIN, 0.35 * period)
        self.restart()

    def restart(self) -> None:
        """Lay the grid anew from now."""
        self._deadline = perf_counter() + self._period / 2

    def wait(self) -> float:
        """Return at the next deadline, with how late that is."""
        self._attend()
        while (left := self._deadline - self._spin - perf_counter()) > LONGEST_NAP:
            sleep(min(LONGEST_NAP, left - 0.001))
            self._attend()
        if left > 0:
            sleep(left)
        deadline = self._deadline
        while (now := perf_counter()) < deadline:
            pass
        self._deadline = next_slot(deadline, self._period, now)
        return now - deadline
