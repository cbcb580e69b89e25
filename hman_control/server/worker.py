"""A process of low priority, for work that would hold up the watchdog's interpreter."""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import ParamSpec

from hman_control.runtime.supervisor import OWN_CONSOLE, child_environment
from hman_control.server.pending import Result
from hman_control.server.requests import RefusedError
from hman_drivers.errors import HmanError

Arguments = ParamSpec("Arguments")
NICENESS = 10

if sys.platform == "win32":
    FLAGS = OWN_CONSOLE | subprocess.BELOW_NORMAL_PRIORITY_CLASS
else:
    FLAGS = OWN_CONSOLE


class Worker:
    """Calls functions one after another. It starts when first needed, and again if it died."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "hman_worker")
        self._process: subprocess.Popen[bytes] | None = None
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
            if self._process is not None:
                self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        self._bury()

    def _call(self, job: bytes) -> object:
        try:
            process = self._running()
            assert process.stdin
            assert process.stdout
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            outcome = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._bury()
            raise RefusedError("unavailable", "the worker process ended: ask again") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _running(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._closed:
                raise EOFError
            if self._process is None or self._process.poll() is not None:
                self._bury()
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=child_environment(),
                    # Ctrl-C passes it by. In a session of its own, Linux would ignore its niceness.
                    process_group=None if sys.platform == "win32" else 0,
                    creationflags=FLAGS,
                )
            return self._process

    def _bury(self) -> None:
        if self._process is not None:
            with suppress(OSError), self._process:
                self._process.kill()


def _take_jobs(jobs: "queue.SimpleQueue[bytes]") -> None:
    """Read until the server is gone, however it went, and then end the job in hand too."""
    try:
        while True:
            jobs.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def main() -> None:
    """Answer each job on standard input with its result or its error."""
    if sys.platform != "win32":
        os.nice(NICENESS)
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_take_jobs, args=(jobs,), daemon=True).start()
    while True:
        try:
            job, args, kwargs = pickle.loads(jobs.get())
            outcome = pickle.dumps(job(*args, **kwargs))
        except Exception as error:
            known = isinstance(error, HmanError)
            outcome = pickle.dumps(error if known else RuntimeError(repr(error)))
        answers.write(outcome)
        answers.flush()


if __name__ == "__main__":
    main()
