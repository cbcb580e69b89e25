"""Letting a client attend trials that other code runs."""

import queue
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from time import perf_counter
from typing import TYPE_CHECKING

from hman_control.runtime.metadata import plain
from hman_control.runtime.session import Session
from hman_control.server import replies, requests
from hman_control.server.lease import Lease
from hman_control.server.pending import Pending, Steps
from hman_control.server.requests import RefusedError
from hman_drivers.errors import InputError

if TYPE_CHECKING:
    from hman_control.experiment.visit import Visit, VisitStatus


@dataclass(frozen=True)
class Warrant:
    """What an order was given under: a lease, and the number of stops until then."""

    lease: Lease
    stops: int

    def require_control(self) -> None:
        """Refuse if the lease has lapsed."""
        if not self.lease.alive:
            raise RefusedError("control", "the lease lapsed before this request was carried out")


class OrderTaker(ABC):
    """Any thread may `submit`, and the one that drives the session carries the orders out."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.stops = 0
        """Whoever stops the robot counts that here first, which voids the orders given before."""
        self.starting_motors = False
        self.upcoming: replies.Upcoming | None = None
        self._go_ahead: Warrant | None = None
        self._called_off = False
        # SimpleQueue's `get` can miss its timeout and wait for ever, notably after a signal.
        self._inbox: queue.Queue[tuple[Steps[object], Future[object]]] = queue.Queue()
        self._pending = Pending()

    @property
    @abstractmethod
    def visit_view(self) -> dict[str, object] | None:
        """The open visit, as the status gives it."""

    def submit(self, order: requests.LeasedRequest, lease: Lease) -> "Future[object]":
        """Queue an order. Its future gets the result, or the exception as a result."""
        future: Future[object] = Future()
        future.set_running_or_notify_cancel()
        self._queue(self._carry_out(order, Warrant(lease, self.stops)), future)
        return future

    @abstractmethod
    def _carry_out(self, order: requests.LeasedRequest, warrant: Warrant) -> Steps[object]: ...

    def _queue(self, steps: Steps[object], future: "Future[object]") -> None:
        self._inbox.put((steps, future))

    def _take_order(self, within: float) -> None:
        with suppress(queue.Empty):
            steps, future = self._inbox.get(timeout=within)
            self._pending.begin(steps, future.set_result)

    def _count_down(
        self, kind: replies.Kind, seconds: float, check: Callable[[], None]
    ) -> Steps[None]:
        before, until = self.upcoming, perf_counter() + seconds
        try:
            while (left := until - perf_counter()) > 0:
                check()
                self.upcoming = replies.Upcoming(kind, left)
                yield
        finally:
            self.upcoming = before

    def _reset(self, centred: bool, warrant: Warrant) -> Steps[None]:
        session = self._session
        while session.task is not None and session.fault is not None:
            yield
        self._require_standing(warrant)
        session.reset(centred)
        self._keep_stops(warrant)
        if warrant.stops != self.stops:
            raise RefusedError("cancelled", "a stop came during the reset")

    def _steer(self, visit: "Visit", order: requests.VisitRequest, warrant: Warrant) -> None:
        match order:
            case requests.Proceed():
                self._require_standing(warrant)
                visit.proceed()
                self._go_ahead = warrant
            case requests.Hold():
                visit.pause()
            case requests.Redo():
                visit.redo(order.reason, order.trial)
            case requests.Skip():
                visit.skip(order.reason, order.whole_block)

    def _review_go_ahead(self, visit: "Visit") -> None:
        """A go-ahead holds only until a stop, and while the lease that gave it is alive."""
        given = self._go_ahead
        self.starting_motors = given is not None and self._session.task is None
        if given is None or not given.lease.alive or given.stops != self.stops:
            self._go_ahead, self.starting_motors = None, False
            visit.pause()

    def _keep_stops(self, warrant: Warrant) -> None:
        """Repeat a stop that a reset, or a new connection, has just wiped out."""
        if warrant.stops != self.stops:
            self._session.stop("a stop came during a reset")

    def _require_standing(self, warrant: Warrant) -> None:
        if warrant.stops != self.stops:
            raise RefusedError("cancelled", "a stop came after this request")
        warrant.require_control()

    def _require_wanted(self, warrant: Warrant) -> None:
        """Refuse to begin a trial that has been stopped, left or finished since it was ordered."""
        self._require_standing(warrant)
        if self._called_off:
            raise RefusedError("cancelled", "the trial was finished before it began")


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

    def attend(self, visit: "Visit", status: "VisitStatus") -> bool:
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

    def _carry_out(self, order: requests.LeasedRequest, warrant: Warrant) -> Steps[object]:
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
            case requests.VisitRequest() if self._visit is not None:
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
