"""Stepping through a visit without ever blocking the caller's loop."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from time import perf_counter
from typing import Literal, Self

import msgspec

from hman_control.control.tasks import Task
from hman_control.experiment.conditions import Condition
from hman_control.experiment.folder import VisitFolder
from hman_control.experiment.plan import Step
from hman_control.experiment.preparation import prepare_tasks, train_block
from hman_control.experiment.results import update_results
from hman_control.experiment.runner import Advance, Gate, VisitState
from hman_control.experiment.simulation import Headway, cue_person
from hman_control.files.trials.metadata import SOUND, Outcome
from hman_control.files.trials.trial import Trial, account_of
from hman_control.files.visits import Attempt, checked_reason
from hman_control.runtime.session import ATTENTION, Session
from hman_drivers.errors import HmanError, InputError

Trouble = Literal["input", "robot"]
STAND_BY = "Let go of the handle, and wait for the operator."


class VisitStatus(msgspec.Struct, frozen=True, kw_only=True):
    """It describes the step that is running, or else the one that comes next."""

    state: VisitState
    simulated: bool
    trials: int
    blocks: int
    trial: int = 0
    """From 1 to `trials`, or 0 for a training or a rest."""
    attempt: int = 0
    block_number: int = 0
    block: str = ""
    activity: str = ""
    """"record", "train", "trace" or "rest"."""
    condition: str = ""
    """For the operator: a participant's screen should not show it."""
    hands_off: bool = False
    seconds_left: float | None = None
    """Of a rest or a countdown."""
    instructions: str = ""
    """For the participant."""
    message: str = ""
    """For the operator: what went wrong, or what to know before going on."""
    trouble: Trouble | None = None
    """Set while the message is of a failure that the operator has not yet dealt with."""
    paused: bool = False
    """Whether the next trial will wait for the operator, whatever the way of advancing."""
    slowdown: float | None = None


def status_of(
    folder: VisitFolder,
    step: Step | None,
    state: VisitState,
    left: float,
    message: str,
    trouble: Trouble | None,
    paused: bool,
) -> VisitStatus:
    """Describe a visit whose next step is `step`."""
    plan = folder.plan
    blocks = plan.protocol.blocks
    status = VisitStatus(
        state=state,
        simulated=plan.profile.simulated,
        trials=len(plan.trials),
        blocks=len(blocks),
        seconds_left=left if state in ("resting", "countdown") else None,
        message=message,
        trouble=trouble,
        paused=paused,
        slowdown=folder.journal.slowdown,
    )
    if step is None:
        return status
    condition, last = step.condition, folder.last(step)
    at_hand = state in ("waiting", "countdown", "running")
    return msgspec.structs.replace(
        status,
        trial=step.trial,
        attempt=last.number + (not last.open) if last else 1,
        block_number=blocks.index(step.block) + 1,
        block=step.block.name,
        activity=step.block.do,
        condition=condition.name if condition else "",
        hands_off=bool(condition and condition.hands_off),
        instructions=(
            STAND_BY
            if state == "halted"
            else condition.instructions
            if condition and at_hand
            else step.block.instructions
        ),
    )


class Visit:
    """Runs a folder's visit on a session that was opened with `folder.plan.profile`.

    Call `poll` and `pump` in turn, and everything else from the same thread; any may call `stop`.
    Slow work is done on another thread, and no trial starts while it lasts.
    """

    def __init__(self, folder: VisitFolder, session: Session, advance: Advance = "block") -> None:
        self.folder, self.session, self.plan = folder, session, folder.plan
        self.plan.require_session(session)
        countdown = self.plan.protocol.outline.countdown_s
        self._gate = Gate(advance, countdown, session.profile.simulated)
        self._worker = ThreadPoolExecutor(1, "hman-visit")
        self._job: Future[None] | None = None
        self._tasks: dict[Condition, Task] | None = None
        self._attempt: Attempt | None = None
        self._resting: Attempt | None = None
        self._pending = folder.pending()
        self._headway = Headway(session)
        self._stale = True
        self._trouble: Trouble | None = None
        self._state: VisitState = "working"
        self._message = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def status(self) -> VisitStatus:
        """Where the visit stood at the last `poll`."""
        step = self._pending[0] if self._pending else None
        left = self._gate.seconds_left(self._now())
        return status_of(
            self.folder, step, self._state, left, self._message, self._trouble, self._gate.held
        )

    def poll(self) -> VisitStatus:
        """Do whatever is due, and return at once."""
        self._gate.look(self._now())
        if self.session.fault is not None:
            self._gate.hold()
        try:
            self._state = self._advance()
        except HmanError as error:
            self._state = "waiting"
            self._hold(str(error), "input" if isinstance(error, InputError) else "robot")
        return self.status

    def pump(self) -> None:
        """Let a moment pass. Simulated time stands still for slow work, so rehearsals repeat."""
        if self._job is not None and self.session.simulated_time:
            wait([self._job], 0.01)
        else:
            self.session.pump()

    def proceed(self) -> None:
        """Give the go-ahead that the visit is waiting for. It is never kept for later."""
        if self._state != "waiting" or self.session.fault is not None:
            cure = "reset the fault first" if self.session.fault else f"it is {self._state}"
            raise InputError(f"the visit is not waiting for a go-ahead: {cure}")
        self._trouble, self._message, self._state = None, "", "working"
        self._gate.open()

    def pause(self) -> None:
        """Have the next trial wait for `proceed`. A running one goes on to its end."""
        self._gate.hold()

    def stop(self, reason: str = "emergency stop", outcome: Outcome = "stopped") -> None:
        """Cut the motors at once. Going on takes the session's `reset`, and then `proceed`."""
        self._gate.hold()
        self.session.stop(reason, outcome)

    def skip(self, reason: str, whole_block: bool = False) -> None:
        """Leave out the next step, or what is left of its block. The visit then waits."""
        reason = checked_reason(reason)
        if not self._pending:
            raise InputError("there is nothing left to skip")
        step = self._pending[0]
        steps = [each for each in self._pending if each.block is step.block]
        self._amend(lambda: self.folder.skip(steps if whole_block else [step], reason))
        if step.block.do == "rest":
            self._gate.rest(0.0, self._now())

    def redo(self, reason: str, trial: int | None = None) -> None:
        """Reject a trial, by default the last one tried, and wait to do it again."""
        reason = checked_reason(reason)
        self._amend(lambda: self.folder.reject(self.folder.tried(trial), reason))
        self._tasks = None

    def close(self) -> None:
        """Stop any running trial, finish the slow work, and bring the results up to date."""
        if self._attempt is not None:
            self.stop("the visit was closed", "interrupted")
            while (trial := self.session.poll()) is None and self.session.task is not None:
                self.session.pump()
            self._end_trial(trial or self.session.last_trial)
        self._worker.shutdown()
        self._end_rest("interrupted")
        update_results(self.folder)

    def _now(self) -> float:
        if not self.session.simulated_time:
            return perf_counter()
        return self.session.latest.clock if self.session.latest else 0.0

    def _advance(self) -> VisitState:
        if self._attempt is not None:
            self.session.expect_attention(ATTENTION)
            if (trial := self.session.poll()) is None and self.session.task is not None:
                self._headway.check()
                return "running"
            self._end_trial(trial or self.session.last_trial)
        if self._job is not None:
            if not self._job.done():
                return "working"
            job, self._job = self._job, None
            self._pending = self.folder.pending()
            job.result()
        if self._stale:
            self._stale = False
            return self._work(self._tabulate)
        if not self._pending:
            return "done"
        if self.session.fault is not None:
            if self._trouble != "robot":
                self._hold(self.session.fault, "robot")
            return "halted"
        if self._trouble:
            return "waiting"
        step = self._pending[0]
        if step.block.do == "train":
            return self._work(lambda: self._train(step))
        if self._tasks is None:
            return self._work(self._prepare)
        if step.condition is None:
            return self._rest(step)
        if step.condition not in self._tasks:
            raise InputError(f"the model {step.condition.model} was not trained: skip this block")
        state = self._gate.state(step, self._now())
        if state == "running":
            self._start(step, step.condition, self._tasks[step.condition])
        return state

    def _work(self, job: Callable[[], None]) -> VisitState:
        self._job = self._worker.submit(job)
        return "working"

    def _tabulate(self) -> None:
        try:
            update_results(self.folder)
        except InputError as error:  # On Windows, a table that is open in Excel is locked.
            self._message = f"{self._message}\n{error}: it is tried again after each trial".lstrip()

    def _train(self, step: Step) -> None:
        self._tasks, self._stale = None, True
        train_block(self.folder, step, self.session.rig)

    def _prepare(self) -> None:
        journal = self.folder.journal
        self._tasks = prepare_tasks(self.folder, self.session.rig)
        used = [attempt.slowdown for attempt in journal.attempts if attempt.slowdown]
        if used and journal.slowdown and journal.slowdown < used[-1]:
            self._message = (
                f"To stay within the limits, all conditions now run at {journal.slowdown:.3f} of "
                f"their tempo. Earlier trials ran at {used[-1]:.3f}."
            )
            if not self.plan.rehearsal:
                self._gate.hold()

    def _rest(self, step: Step) -> VisitState:
        if self._resting is None:
            self._resting = self.folder.begin(step)
            self._gate.rest(step.block.duration_s, self._now())
        if self._gate.seconds_left(self._now()):
            return "resting"
        self._end_rest("completed")
        self._stale, self._pending = True, self.folder.pending()
        return "working"

    def _end_rest(self, outcome: Outcome) -> None:
        if self._resting is not None:
            self.folder.end(self._resting, outcome)
            self._resting = None

    def _start(self, step: Step, condition: Condition, task: Task) -> None:
        folder = self.folder
        attempt = folder.begin(step, folder.journal.slowdown if condition.settings else None)
        cue_person(self.session, condition.hands_off)
        try:
            self.session.start(task, folder.path / attempt.file, self.plan.labels(step))
        except HmanError as error:
            folder.end(attempt, "fault", str(error))
            self._stale = True
            raise
        self._attempt, self._message, self._headway = attempt, "", Headway(self.session)
        self.session.expect_attention(ATTENTION)

    def _end_trial(self, trial: Trial | None) -> None:
        step, attempt = self._pending[0], self._attempt
        assert trial is not None
        assert attempt is not None
        ended = trial.metadata.ended
        self.folder.end(attempt, ended.outcome, ended.reason)
        self._attempt, self._stale, self._pending = None, True, self.folder.pending()
        self._gate.passed(step, self._now())
        if ended.outcome not in SOUND:
            self._hold(account_of(trial), "robot")
        elif ended.outcome != "completed":
            self._hold(f"Trial {step.trial} ended early. It is kept unless it is redone.")

    def _hold(self, message: str, trouble: Trouble | None = None) -> None:
        self._message, self._trouble = message, trouble
        self._gate.hold()

    def _amend(self, change: Callable[[], None]) -> None:
        if self._job is not None or self._attempt is not None:
            raise InputError(f"the visit is {self._state}: try again between trials")
        self._gate.hold()
        try:
            change()
        finally:
            self._pending, self._stale, self._state = self.folder.pending(), True, "working"
        self._end_rest("interrupted")
        self._trouble, self._message = None, ""
