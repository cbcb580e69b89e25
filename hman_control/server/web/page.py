"""The page for commands that run their own trials."""

import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from hman_control.control.tasks import Task, TracingTask
from hman_control.files.writing import PathLike
from hman_control.runtime.endpoints import ANY_FREE_PORT, DEFAULT_COMMANDS, reachable
from hman_control.runtime.keys import ClientKeys, ServerKeys, load_server_keys
from hman_control.runtime.session import Session
from hman_control.runtime.supervisor import OWN_CONSOLE, child_environment
from hman_control.server.command_server import CommandServer
from hman_control.server.status import StatusSource
from hman_control.server.steering import Attendant
from hman_drivers.errors import InputError, RobotError

if TYPE_CHECKING:
    from hman_control.experiment.visit import Visit, VisitStatus
    from hman_control.running import Operator

Offer = Callable[[str], None]
"""Is given the console's address, with its token, to show to the operator. `print` will do."""

LEAVING = 3.0


class Introduction(msgspec.Struct, frozen=True):
    """What the process reads on its standard input, where no other user can see it."""

    token: str
    commands: str
    stream: str
    keys: ClientKeys | None
    data: str | None


class Page:
    """Open the session with this object's `publish` and `keys`, which also suit the page."""

    def __init__(
        self,
        offer: Offer,
        publish: str | None,
        keys: ServerKeys | PathLike | None,
        simulated_time: bool = False,
    ) -> None:
        if simulated_time:
            raise InputError("a page needs the wall clock: leave out --page, or simulated time")
        self._offer, self.keys = offer, load_server_keys(keys)
        self.publish = publish or ANY_FREE_PORT
        self._own_keys: ClientKeys | None = None
        if self.keys is not None:
            self.keys, self._own_keys = self.keys.with_new_client()

    @contextmanager
    def shown(self, commands: str, stream: str | None, data: Path | None) -> Iterator[None]:
        """Serve the page for a block. It lists the files of `data`, and no others."""
        assert stream is not None
        introduction = Introduction(
            secrets.token_urlsafe(24),
            reachable(commands, DEFAULT_COMMANDS),
            reachable(stream, DEFAULT_COMMANDS),
            self._own_keys,
            str(data) if data else None,
        )
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hman_control.server.web.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=child_environment(),
            # Ctrl-C passes it by, so that it can still show how the trial ended.
            process_group=None if sys.platform == "win32" else 0,
            creationflags=OWN_CONSOLE,
        )
        assert process.stdin
        assert process.stdout
        with process:
            try:
                with suppress(OSError):
                    process.stdin.write(msgspec.json.encode(introduction) + b"\n")
                if not (port := process.stdout.readline().strip()).isdigit():
                    raise RobotError("the page's process did not start")
                self._offer(f"http://127.0.0.1:{int(port)}/?token={introduction.token}")
                yield
            finally:
                process.stdin.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(LEAVING)
                process.kill()


@contextmanager
def attended_trial(page: Page, session: Session, task: Task) -> Iterator[None]:
    """Enter once the participant has said that they are ready, and the countdown is over."""
    with _attended(page, session, None) as (attendant, board):
        board.show(task.curve)
        attendant.await_go_ahead("trace" if isinstance(task, TracingTask) else "record")
        yield


@contextmanager
def attended_visit(page: Page, visit: "Visit", other: "Operator") -> Iterator["Operator"]:
    """Yield an operator that adds the page to another. No trial starts without the page."""
    with _attended(page, visit.session, visit.folder.path.resolve()) as (attendant, board):

        def operator(visit: "Visit", status: "VisitStatus") -> bool:
            if status.trial and (condition := visit.plan.trials[status.trial - 1].condition):
                board.show(condition.curve)
            return other(visit, status) and attendant.attend(visit, status)

        visit.pause()
        yield operator


@contextmanager
def _attended(
    page: Page, session: Session, data: Path | None
) -> Iterator[tuple[Attendant, StatusSource]]:
    attendant = Attendant(session)
    with (
        CommandServer(session, ANY_FREE_PORT, attendant) as server,
        page.shown(server.endpoint, session.endpoint, data),
    ):
        yield attendant, server.board
