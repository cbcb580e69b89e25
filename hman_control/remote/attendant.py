"""Letting a client attend trials that other code runs."""

from concurrent.futures import Future
from typing import TYPE_CHECKING

from hman_control.remote import replies, requests
from hman_control.remote.errors import RefusedError
from hman_control.remote.orders import OrderTaker, Warrant
from hman_control.remote.steps import Pending, Steps
from hman_control.service.describing import plain
from hman_control.service.session import Session
from hman_drivers.errors import InputError

if TYPE_CHECKING:
    from hman_control.visits.status import Status
    from hman_control.visits.visit import Visit

COUNTDOWN = 3.0


class Attendant(OrderTaker):
    """The client says when to begin, and the motors are cut if it goes. It chooses no trial."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._visit: Visit | None = None
        self._view: dict[str, object] | None = None
        self._begun = self._left = False

    @property
    def visit_view(self) -> dict[str, object] | None:
        """The visit as it stood at the last `attend`."""
        return self._view

    def await_go_ahead(self, kind: replies.Kind) -> None:
        """Return once a client has sent `proceed`, and the countdown has run undisturbed."""
        self.upcoming = replies.Upcoming(kind, None)
        while not self._begun:
            self._take_order(0.01)
            self._pending.advance()

    def attend(self, visit: "Visit", status: "Status") -> bool:
        """Be a visit's operator between two of its polls. Return False to leave."""
        self._visit = visit
        names = {"protocol": visit.plan.protocol.path.name, "folder": str(visit.folder.path)}
        self._view = names | plain(status)
        self._take_order(0.0)
        self._pending.advance()
        self._review_go_ahead(visit)
        return not self._left

    def _queue(self, steps: Steps[object], future: "Future[object]") -> None:
        if self._begun:  # The driving thread now waits for its trial, and no order left takes time.
            Pending().begin(steps, future.set_result)
        else:
            super()._queue(steps, future)

    def _carry_out(self, order: requests.Order, warrant: Warrant) -> Steps[object]:
        warrant.require_control()
        session, upcoming = self._session, self.upcoming
        match order:
            case requests.Pause():
                session.pause()
            case requests.Resume():
                session.resume()
            case requests.Finish():
                self._called_off = True
                session.finish(order.reason)
            case requests.Reset() if not self._begun:
                yield from self._reset(order.centred, warrant)
            case requests.CloseProtocol() if self._visit is not None:
                if session.task is not None:
                    raise InputError("a trial is running: finish or stop it first")
                self._left = True
            case requests.VisitOrder() if self._visit is not None:
                self._steer(self._visit, order, warrant)
            case requests.Proceed() if upcoming and upcoming.starts_in_s is None:
                yield from self._begin(upcoming.kind, warrant)
            case _:
                raise RefusedError("unavailable", "the program that runs these trials decides that")
        return None

    def _begin(self, kind: replies.Kind, warrant: Warrant) -> Steps[None]:
        self._session.require_ready()
        self._called_off = False
        yield from self._count_down(kind, COUNTDOWN, lambda: self._require_wanted(warrant))
        # From here on, a lapsed lease stops the robot, and a stop makes the servo refuse to start.
        self.starting_motors = kind == "trace"
        try:
            self._require_wanted(warrant)
            self._begun, self.upcoming = True, None
        finally:
            self.starting_motors &= self._begun
