"""The page for commands that run their own trials."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hman_control.console.launch import Page
from hman_control.control.tasks import Task, TracingTask
from hman_control.remote.attendant import Attendant
from hman_control.remote.board import Board
from hman_control.remote.server import CommandServer
from hman_control.service.endpoints import ANY_FREE_PORT
from hman_control.service.session import Session

if TYPE_CHECKING:
    from hman_control.visits.running import Operator
    from hman_control.visits.status import Status
    from hman_control.visits.visit import Visit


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

        def operator(visit: "Visit", status: "Status") -> bool:
            if status.trial and (condition := visit.plan.trials[status.trial - 1].condition):
                board.show(condition.curve)
            return other(visit, status) and attendant.attend(visit, status)

        visit.pause()
        yield operator


@contextmanager
def _attended(page: Page, session: Session, data: Path | None) -> Iterator[tuple[Attendant, Board]]:
    attendant = Attendant(session)
    with (
        CommandServer(session, ANY_FREE_PORT, attendant) as server,
        page.shown(server.endpoint, session.endpoint, data),
    ):
        yield attendant, server.board
