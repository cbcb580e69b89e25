"""Orders on their way to the thread that drives the session, and what voids them."""

import queue
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from time import perf_counter
from typing import TYPE_CHECKING

from hman_control.remote import replies, requests
from hman_control.remote.errors import RefusedError
from hman_control.remote.lease import Lease
from hman_control.remote.steps import Pending, Steps
from hman_control.service.session import Session

if TYPE_CHECKING:
    from hman_control.visits.visit import Visit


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

    def submit(self, order: requests.Order, lease: Lease) -> "Future[object]":
        """Queue an order. Its future gets the result, or the exception as a result."""
        future: Future[object] = Future()
        future.set_running_or_notify_cancel()
        self._queue(self._carry_out(order, Warrant(lease, self.stops)), future)
        return future

    @abstractmethod
    def _carry_out(self, order: requests.Order, warrant: Warrant) -> Steps[object]: ...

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

    def _steer(self, visit: "Visit", order: requests.VisitOrder, warrant: Warrant) -> None:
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
