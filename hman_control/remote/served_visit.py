"""A visit that a client runs on the served robot."""

from contextlib import ExitStack
from pathlib import Path

from hman_control.curves.curve import Curve
from hman_control.remote import requests
from hman_control.service.describing import plain
from hman_control.service.session import Session
from hman_control.visits.folder import VisitFolder
from hman_control.visits.plan import VisitPlan
from hman_control.visits.visit import Visit


class ServedVisit:
    """Opens or resumes a visit, connecting anew if it needs other limits or another rate."""

    def __init__(
        self, session: Session, plan: VisitPlan, folder: Path, order: requests.OpenProtocol
    ) -> None:
        with ExitStack() as stack:
            opened = stack.enter_context(VisitFolder(plan, folder))
            session.adopt(plan.profile, plan.protocol.outline.rate_hz, order.centred)
            self.visit = stack.enter_context(Visit(opened, session, order.advance))
            self.close = stack.pop_all().close
        self._names = {"protocol": order.name, "folder": str(folder)}
        self.curve: Curve | None = None
        """That of the trial that is running or comes next."""
        self.view: dict[str, object] = {}
        self.visit.pause()
        self.poll()

    def poll(self) -> None:
        """Do what is due, and renew what other threads read."""
        status = self.visit.poll()
        self.view = self._names | plain(status)
        if status.trial and (condition := self.visit.plan.trials[status.trial - 1].condition):
            self.curve = condition.curve
