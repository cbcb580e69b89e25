"""Turning Ctrl-C, a termination and a closed terminal into an orderly emergency stop."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REASONS = {
    "SIGINT": "Ctrl-C",
    "SIGBREAK": "Ctrl-Break",
    "SIGTERM": "a request to terminate",
    "SIGHUP": "the terminal closing",
    "SIGQUIT": "a request to quit",
}

_NAMED = {getattr(signal, name): text for name, text in REASONS.items() if hasattr(signal, name)}


def reason_for(number: int) -> str | None:
    """Return why the signal of this number stops the robot, if it does."""
    return f"interrupted by {_NAMED[number]}" if number in _NAMED else None


@contextmanager
def ringing_on_signals(bell: socket.socket) -> Iterator[None]:
    """Have each handled signal's number written to `bell`, even while the main thread is busy."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.set_wakeup_fd(bell.fileno(), warn_on_full_buffer=False)
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)


@contextmanager
def stopping_on_signals(stop: Callable[[str], None]) -> Iterator[list[int]]:
    """Call `stop` with the reason on each such signal, and raise `KeyboardInterrupt` on leaving.

    The block gets the list of the signals so far. Nothing is raised inside it, so a second Ctrl-C
    cannot cut the clean-up short. Off the main thread, which alone takes signals, it does nothing.
    """
    caught: list[int] = []
    owner = os.getpid()

    def handle(number: int, _: object) -> None:
        if os.getpid() != owner:  # A forked child must stay as easy to end as ever.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        caught.append(number)
        stop(reason_for(caught[0]) or "")

    on_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handle) for number in _NAMED if on_main}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
    if caught:
        raise KeyboardInterrupt


@contextmanager
def waking_main_thread() -> Iterator[Callable[[], None]]:
    """Yield a function that has the main thread, if this is it, look up from a blocking call."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return
    main, previous = threading.get_ident(), signal.signal(signal.SIGURG, lambda *_: None)
    try:
        yield lambda: signal.pthread_kill(main, signal.SIGURG)
    finally:
        if threading.get_ident() == main:
            signal.signal(signal.SIGURG, previous or signal.SIG_DFL)
