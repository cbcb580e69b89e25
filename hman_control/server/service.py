"""Carrying out the controlling client's orders, on the thread that drives the session."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from hman_control.control.settings import Extent, Settings
from hman_control.control.tasks import Task, TracingTask
from hman_control.curves.curve import Curve
from hman_control.experiment.folder import VisitFolder
from hman_control.experiment.plan import VisitPlan
from hman_control.experiment.spec import recording_task, tracing_task
from hman_control.experiment.visit import Visit
from hman_control.files.trials.claim import require_free_trial
from hman_control.files.trials.metadata import checked_labels
from hman_control.learning.model import Model
from hman_control.runtime.consent import require_power
from hman_control.runtime.metadata import plain
from hman_control.runtime.session import Session
from hman_control.server import jobs, replies, requests
from hman_control.server.data_folder import TRIAL, DataFolder
from hman_control.server.pending import Result, Steps, awaited
from hman_control.server.requests import RefusedError
from hman_control.server.steering import OrderTaker, Warrant
from hman_control.server.views import model_view, running_view
from hman_control.server.worker import Worker
from hman_drivers.errors import InputError, RobotError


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


class Operator(OrderTaker):
    """Holds the loaded curve, model and settings. Any thread may `submit`, and one calls `work`."""

    def __init__(self, session: Session, data: DataFolder) -> None:
        super().__init__(session)
        self.data = data
        self.curve: Curve | None = None
        self.model: replies.Model | None = None
        self.settings = Settings()
        self.busy: frozenset[str] = frozenset()
        """Which of loading, training, planning and resetting are under way."""
        self.visit: ServedVisit | None = None
        self._robot = session.profile
        self._model: Model | None = None
        self._last_recording: str | None = None
        # Two, so that a trial never waits for a training.
        self._planner, self._trainer = Worker(), Worker()
        self._planner.submit(jobs.warm_up)

    @property
    def next_curve(self) -> Curve | None:
        """The open visit's curve, or else the loaded one."""
        return visit.curve if (visit := self.visit) else self.curve

    @property
    def visit_view(self) -> dict[str, object] | None:
        """The open visit, as the status gives it."""
        return visit.view if (visit := self.visit) else None

    def work(self) -> None:
        """Take an order if one comes within a moment, and see to all that is under way."""
        self._take_order(0.002 if self._pending else 0.01)
        if self.visit is not None:
            self._step_visit(self.visit)
        elif (trial := self._session.poll()) and trial.metadata.kind == "record":
            self._last_recording = self.data.name_of(trial.path)
        self._pending.advance()

    def close(self) -> None:
        """End the workers, and leave any visit."""
        self._planner.close()
        self._trainer.close()
        self._close_visit()

    def _carry_out(self, order: requests.LeasedRequest, warrant: Warrant) -> Steps[object]:
        warrant.require_control()
        session = self._session
        if self.visit and isinstance(order, requests.Start | requests.Set | requests.OpenProtocol):
            raise RefusedError("busy", "a protocol is open: send close_protocol first")
        match order:
            case requests.OpenProtocol():
                return (yield from self._as("planning", self._open_visit(order, warrant)))
            case requests.VisitRequest():
                return self._steer_visit(order, warrant)
            case requests.LoadCurve():
                yield from self._as("loading", self._load_curve(order, warrant))
            case requests.LoadModel():
                return (yield from self._as("loading", self._load_model(order, warrant)))
            case requests.Train():
                return (yield from self._as("training", self._train(order, warrant)))
            case requests.Start():
                return (yield from self._as("planning", self._start(order, warrant)))
            case requests.Reset():
                yield from self._as("resetting", self._reset(order.centred, warrant))
            case requests.Set():
                return self._set(order.settings)
            case requests.Pause():
                session.pause()
            case requests.Resume():
                session.resume()
            case requests.Finish():
                if session.task is None and "planning" not in self.busy:
                    raise InputError("no trial is running")
                self._called_off = True
                session.finish(order.reason)
        return None

    def _as(self, activity: str, steps: Steps[Result]) -> Steps[Result]:
        """Refuse what could overtake an earlier order. Only training goes on beside the rest."""
        training = {"training"}
        _require_none(self.busy & training if activity in training else self.busy - training)
        self.busy |= {activity}
        try:
            return (yield from steps)
        finally:
            self.busy -= {activity}

    def _load_curve(self, order: requests.LoadCurve, warrant: Warrant) -> Steps[None]:
        job = self._planner.submit(jobs.read_curve, order, self.data)
        self.curve = yield from awaited(job, warrant.require_control)

    def _load_model(self, order: requests.LoadModel, warrant: Warrant) -> Steps[replies.Model]:
        job = self._planner.submit(jobs.read_model, order, self.data)
        model = yield from awaited(job, warrant.require_control)
        return self._adopt(order.name, model)

    def _train(self, order: requests.Train, warrant: Warrant) -> Steps[replies.Model]:
        traces = order.traces or tuple(filter(None, [self._last_recording]))
        if not traces:
            raise InputError("nothing has been recorded yet: record, or name the traces")
        if (running := self._session.trial) and self.data.name_of(running.path) in traces:
            raise InputError(f"{running.path.name} is still being recorded")
        order = requests.Train(traces, order.method, order.out, order.force)
        job = self._trainer.submit(jobs.train_model, order, self.curve, self.data)
        name, model = yield from awaited(job)
        if not warrant.lease.alive:
            raise RefusedError("control", f"{name} was saved, but not loaded: the lease lapsed")
        return self._adopt(name, model)

    def _adopt(self, name: str, model: Model) -> replies.Model:
        self._model, self.model = model, model_view(name, plain(model))
        return self.model

    def _start(self, order: requests.Start, warrant: Warrant) -> Steps[replies.RunningTrial]:
        session, check = self._session, partial(self._require_wanted, warrant)
        kind: replies.Kind = "trace" if isinstance(order, requests.Trace) else "record"
        self._called_off = False
        session.require_ready()
        labels = checked_labels(order.participant, order.hand, order.notes)
        name = order.out or self.data.next_name(kind, ".csv", order.participant)
        require_free_trial(self.data.path_of(name, TRIAL), order.force)
        task = yield from self._task(order, check)
        if kind == "record" and order.countdown_s:  # Idle seconds, which spare a wait later.
            self._trainer.submit(jobs.warm_up_training)
        yield from self._count_down(kind, order.countdown_s, check)
        # From here on, a lapsed lease stops the robot, and a stop makes the servo refuse to start.
        self.starting_motors = isinstance(task, TracingTask)
        try:
            check()
            session.start(task, self.data.path_of(name, TRIAL), labels, order.force)
        finally:
            self.starting_motors = False
        trial = session.trial
        assert trial is not None
        started = running_view(trial, task, session, name)
        while session.task is not None and session.state == "idle":
            yield
        if session.fault is not None:
            raise RobotError(f"the trial was stopped as it began: {session.fault}")
        return started

    def _task(self, order: requests.Start, check: Callable[[], None]) -> Steps[Task]:
        profile, extent = self._session.profile, Extent(order.duration, order.laps)
        if self.curve is None:
            raise InputError("no curve is loaded: send load_curve")
        if not isinstance(order, requests.Trace):
            return recording_task(self.curve, extent, profile)
        require_power(profile, self._session.confirmed)
        if self._model is None:
            raise InputError("no model is loaded: send load_model, or train")
        settings = self.settings.changed(**order.settings)
        job = self._planner.submit(tracing_task, self._model, self.curve, settings, extent, profile)
        return (yield from awaited(job, check))

    def _set(self, changes: requests.Changes) -> object:
        if self._session.task is None:
            _require_none(self.busy & {"planning"})
        settings = present = self.settings.changed(**changes)
        if isinstance(self._session.task, TracingTask):
            present = self._session.adjust(**changes)
        self.settings = settings
        return plain(present)

    def _open_visit(self, order: requests.OpenProtocol, warrant: Warrant) -> Steps[object]:
        self._session.require_ready()
        job = self._planner.submit(jobs.read_protocol, order, self._robot, self.data)
        plan, folder = yield from awaited(job, lambda: self._require_standing(warrant))
        if plan.powered:
            require_power(plan.profile, self._session.confirmed)

        self.visit = ServedVisit(self._session, plan, folder, order)
        self._keep_stops(warrant)
        return self.visit.view

    def _steer_visit(self, order: requests.VisitRequest, warrant: Warrant) -> object:
        if (served := self.visit) is None:
            raise InputError("no protocol is open: send open_protocol")
        if isinstance(order, requests.CloseProtocol):
            if self._session.task is not None:
                raise InputError("a trial is running: finish or stop it first")
            self._close_visit()
            return None
        self._steer(served.visit, order, warrant)
        self._step_visit(served)
        return served.view

    def _step_visit(self, served: "ServedVisit") -> None:
        self._review_go_ahead(served.visit)
        try:
            served.poll()
        finally:
            self.starting_motors = False

    def _close_visit(self) -> None:
        served, self.visit, self._go_ahead = self.visit, None, None
        if served is not None:
            served.close()


def _require_none(activities: frozenset[str]) -> None:
    if activities:
        raise RefusedError("busy", f"the server is still {min(activities)}: wait for that reply")
