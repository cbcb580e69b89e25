"""Turning Ctrl-C, a termination and a closed terminal into an orderly emergency stop."""

import signal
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


@contextmanager
def stopping_on_signals(stop: Callable[[str], None]) -> Iterator[None]:
    """Call `stop` with the reason on each such signal, and raise `KeyboardInterrupt` on leaving.

    Nothing is raised inside the block, so a second Ctrl-C cannot cut the clean-up short. Off the
    main thread, where Python takes no signals, this does nothing.
    """
    caught: list[str] = []

    def handle(number: int, _: object) -> None:
        caught.append(REASONS[signal.Signals(number).name])
        stop(f"interrupted by {caught[0]}")

    on_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in REASONS if on_main and hasattr(signal, name)]
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
    if caught:
        raise KeyboardInterrupt
