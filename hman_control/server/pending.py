"""Commands that take a while, as generators, so that no thread waits on one of them."""

from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")
Steps = Generator[None, None, Result]
"""It yields while it waits, and returns its result."""


def awaited(future: "Future[Result]", check: Callable[[], None] = lambda: None) -> Steps[Result]:
    """Wait for a future. `check` can give up on it by raising, also at the last moment."""
    try:
        while not future.done():
            check()
            yield
        check()
        return future.result()
    finally:
        future.cancel()


class Pending:
    """Commands under way, each with what to call on its result or its exception."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Steps[object], Callable[[object], None]]] = []

    def __len__(self) -> int:
        return len(self._waiting)

    def begin(self, steps: Steps[object], deliver: Callable[[object], None]) -> None:
        """Take a command's first step now."""
        try:
            next(steps)
        except StopIteration as end:
            deliver(end.value)
        except Exception as error:
            deliver(error)
        else:
            self._waiting.append((steps, deliver))

    def advance(self) -> None:
        """Take the next step of each."""
        waiting, self._waiting = self._waiting, []
        for steps, deliver in waiting:
            self.begin(steps, deliver)

    def abandon(self, error: Exception) -> None:
        """End every command with an error."""
        while self._waiting:
            steps, deliver = self._waiting.pop(0)
            steps.close()
            deliver(error)
