"""Asking the system for prompt wake-ups. Everything also works where it says no."""

import os
import sys

SERVO, WATCHDOG = 50, 51
"""The watchdog outranks the servo, so that it can end one that spins."""


def hurry_this_thread(priority: int) -> bool:
    """Give the calling thread real-time priority, and tell whether that was allowed."""
    if sys.platform == "linux":
        try:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
        except OSError:
            return False
        return True
    elif sys.platform == "win32":  # noqa: RET505 - mypy follows only this form
        import ctypes

        # Without this, Windows ends a timed wait only every 15.6 ms.
        ctypes.windll.winmm.timeBeginPeriod(1)
        this_thread, time_critical = ctypes.c_void_p(-2), 15
        return bool(ctypes.windll.kernel32.SetThreadPriority(this_thread, time_critical))
    else:
        return False
