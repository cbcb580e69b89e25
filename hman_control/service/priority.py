"""Asking the system for prompt wake-ups. Everything also works where it says no."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SERVO, WATCHDOG = 50, 51
"""The watchdog outranks the servo, so that it can end one that spins."""
HELPER = 1
"""For the light threads that share the watchdog's interpreter lock.

An ordinary thread that is descheduled while it holds that lock keeps the watchdog waiting too.
"""


@contextmanager
def hurried(priority: int | None) -> Iterator[bool]:
    """Give the calling thread real-time priority for a block. Yield whether that was allowed.

    Only the servo's priority is passed on to the threads and processes that it starts.
    """
    if priority is None:
        yield False
    elif sys.platform == "linux":
        before = os.sched_getscheduler(0), os.sched_getparam(0)
        private = 0 if priority == SERVO else os.SCHED_RESET_ON_FORK
        try:
            os.sched_setscheduler(0, os.SCHED_FIFO | private, os.sched_param(priority))
            allowed = True
        except OSError:
            allowed = False
        try:
            yield allowed
        finally:
            if allowed:  # Only a privileged thread may clear the flag again.
                os.sched_setscheduler(0, before[0] | private, before[1])
    elif sys.platform == "win32":
        kernel, this_thread = ctypes.windll.kernel32, ctypes.c_void_p(-2)
        highest, time_critical = 2, 15
        before = kernel.GetThreadPriority(this_thread)
        # Without this, Windows ends a timed wait only every 15.6 ms.
        ctypes.windll.winmm.timeBeginPeriod(1)
        try:
            level = highest if priority == HELPER else time_critical
            yield bool(kernel.SetThreadPriority(this_thread, level))
        finally:
            kernel.SetThreadPriority(this_thread, before)
            ctypes.windll.winmm.timeEndPeriod(1)
    else:
        yield False


def keep_freed_memory() -> None:
    """Have glibc reuse large buffers, not map and unmap each one.

    In a virtual machine, that churn can stall every core for tens of milliseconds.
    """
    if sys.platform == "linux":
        trim_threshold, mmap_threshold = -1, -3
        with suppress(AttributeError):  # Not every C library has mallopt.
            ctypes.CDLL(None).mallopt(trim_threshold, 1 << 28)
            ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)
