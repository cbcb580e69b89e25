"""A process of low priority, for work that would hold up the watchdog's interpreter."""

import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import ParamSpec

from hman_control.server.pending import Result
from hman_control.server.requests import RefusedError
from hman_drivers import launcher
from hman_drivers.errors import HmanError

Arguments = ParamSpec("Arguments")


class Worker:
    """A process that calls functions in turn. It starts when first needed, and again if it died."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "hman_worker")
        self._child: launcher.Child | None = None
        self._lock = threading.Lock()
        self._closed = False

    def submit(
        self, job: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> "Future[Result]":
        """Queue a call. The function, its arguments and its result must pickle."""
        return self._thread.submit(self._call, pickle.dumps((job, args, kwargs)))  # type: ignore[arg-type]

    def close(self) -> None:
        """End the process, whatever it is doing."""
        with self._lock:
            self._closed = True
            if self._child is not None:
                self._child.close()
        self._thread.shutdown(cancel_futures=True)

    def _call(self, job: bytes) -> object:
        child = self._running()
        try:
            with child.socket.makefile("rwb") as pipe:
                pickle.dump(job, pipe)
                pipe.flush()
                outcome = pickle.load(pipe)
        except (OSError, EOFError, pickle.UnpicklingError):
            child.close()
            raise RefusedError("unavailable", "the worker process ended: ask again") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _running(self) -> launcher.Child:
        with self._lock:
            if self._closed:
                raise RefusedError("cancelled", "the server is closing")
            if self._child is None or not self._child.running:
                if self._child is not None:
                    self._child.close()
                self._child = launcher.Child(__name__, role="background")
            return self._child


def main() -> None:
    """Answer each job with its result or its error. The job in hand ends with the parent too."""
    with suppress(EOFError, OSError), launcher.parent(lambda: None).makefile("rwb") as pipe:
        while True:
            request = pickle.load(pipe)
            try:
                job, args, kwargs = pickle.loads(request)
                outcome = pickle.dumps(job(*args, **kwargs))
            except Exception as error:
                known = isinstance(error, HmanError)
                outcome = pickle.dumps(error if known else RuntimeError(repr(error)))
            pipe.write(outcome)
            pipe.flush()


if __name__ == "__main__":
    main()
