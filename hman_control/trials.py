"""One trial in one call: connect, run, save and disconnect."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from hman_control.control.settings import Extent, Settings
from hman_control.control.tasks import Task, TracingTask
from hman_control.curves.curve import Curve
from hman_control.experiment.spec import recording_task, tracing_task
from hman_control.files.models import save_model
from hman_control.files.profiles import load_profile
from hman_control.files.trials.claim import require_free_trial
from hman_control.files.trials.metadata import checked_labels, sidecar_of
from hman_control.files.trials.trial import Trial
from hman_control.files.writing import PathLike, require_apart, require_writable
from hman_control.learning.model import Model
from hman_control.runtime.consent import Ask, require_centred, require_power
from hman_control.runtime.endpoints import DEFAULT_STREAM
from hman_control.runtime.keys import ServerKeys
from hman_control.runtime.metadata import pace_of
from hman_control.runtime.session import Progress, Session
from hman_control.server.web.page import Offer, Page
from hman_drivers.errors import InputError
from hman_drivers.profile import Profile

Attach = Callable[[Session], AbstractContextManager[object]]
"""Entered once the robot is connected, and left after the trial. `CommandServer` is one."""

log = logging.getLogger("hman_control")


def record(
    curve: Curve | PathLike,
    out: PathLike,
    *,
    robot: Profile | PathLike,
    duration: float | None = None,
    laps: float | None = None,
    rate: float = 100.0,
    publish: str | None = DEFAULT_STREAM,
    keys: ServerKeys | PathLike | None = None,
    participant: str = "",
    hand: str = "unknown",
    notes: str = "",
    centred: bool = False,
    simulated_time: bool = False,
    force: bool = False,
    ask: Ask | None = None,
    progress: Progress | None = None,
    attach: Attach = nullcontext,
    page: Offer | None = None,
) -> Trial:
    """Record a person tracing `curve` with the motors off. No force is ever commanded.

    `centred` says that a real robot's handle is at the centre; otherwise `ask` is asked.
    `progress` is called with the newest sample, about forty times a second. With
    `attach=CommandServer`, clients can watch, mark and stop the trial. `keys` is as for `Session`.
    With `page=print`, a web page's address is printed, and the trial waits for its Ready button.
    """
    _require_own_name(Path(out), force, curve, robot)
    labels, profile = checked_labels(participant, hand, notes), load_profile(robot)
    task = recording_task(curve, Extent(duration, laps), profile)
    require_centred(profile, centred, ask)
    connection = _connected(task, profile, rate, publish, keys, simulated_time, page)
    with connection as session, attach(session):
        return session.run(task, out, labels, force, progress)


def trace(
    model: Model | PathLike,
    curve: Curve | PathLike,
    out: PathLike,
    *,
    robot: Profile | PathLike = "sim",
    duration: float | None = None,
    laps: float | None = None,
    rate: float = 100.0,
    publish: str | None = DEFAULT_STREAM,
    keys: ServerKeys | PathLike | None = None,
    participant: str = "",
    hand: str = "unknown",
    notes: str = "",
    confirmed: bool = False,
    centred: bool = False,
    simulated_time: bool = False,
    force: bool = False,
    ask: Ask | None = None,
    progress: Progress | None = None,
    attach: Attach = nullcontext,
    page: Offer | None = None,
    save_adapted: PathLike | None = None,
    **settings: object,
) -> Trial:
    """Have the robot trace `curve` in the model's style, with whoever holds the handle.

    Further keywords are those of `Settings`, such as `mode`, `path` and `tempo`. `confirmed` allows
    a real robot to be powered; otherwise `ask` is asked. With `adapt`, the model
    that results is written to `save_adapted`. The rest is as for `record`.
    """
    _require_own_name(Path(out), force, model, curve, robot)
    labels, profile = checked_labels(participant, hand, notes), load_profile(robot)
    chosen = Settings().changed(**settings)
    if save_adapted is not None:
        _require_savable(Path(save_adapted), Path(out), model, chosen, force)
    task = tracing_task(model, curve, chosen, Extent(duration, laps), profile)
    require_power(profile, confirmed, ask)
    require_centred(profile, centred, ask)
    connection = _connected(task, profile, rate, publish, keys, simulated_time, page)
    with connection as session, attach(session):
        _warn_if_slowed(task, session)
        trial = session.run(task, out, labels, force, progress)
    if save_adapted is not None:
        save_model(trial.adapted_model, save_adapted, force)
    return trial


def _require_own_name(out: Path, force: bool, *inputs: object) -> None:
    require_apart(out, [each for each in inputs if isinstance(each, str | os.PathLike)])
    require_free_trial(out, force)


def _require_savable(
    path: Path, out: Path, model: Model | PathLike, settings: Settings, force: bool
) -> None:
    if not settings.adapt:
        raise InputError("only a model that adapts can be saved: add --adapt")
    if str(path.resolve()).casefold() in (
        str(each.resolve()).casefold() for each in (out, sidecar_of(out))
    ):
        raise InputError(f"{path} is a file of the trial itself: name the adapted model otherwise")
    if isinstance(model, str | os.PathLike):
        require_apart(path, [model])
    require_writable(path, force)


@contextmanager
def _connected(
    task: Task,
    profile: Profile,
    rate: float,
    publish: str | None,
    keys: ServerKeys | PathLike | None,
    simulated_time: bool,
    page: Offer | None,
) -> Iterator[Session]:
    """Connect for a task whose consents have been given, and wait for the page if there is one."""
    screen = Page(page, publish, keys, simulated_time) if page else None
    with Session(
        profile,
        rate=rate,
        publish=screen.publish if screen else publish,
        keys=screen.keys if screen else keys,
        confirmed=isinstance(task, TracingTask),
        centred=True,
        simulated_time=simulated_time,
        publish_idle=screen is not None,
    ) as session:
        if screen is None:
            yield session
            return
        from hman_control.server.web.page import attended_trial

        with attended_trial(screen, session, task):
            yield session


def _warn_if_slowed(task: TracingTask, session: Session) -> None:
    pace = pace_of(task, session.rig)
    if pace["slowed_percent"] > 0:
        log.warning(
            "Slowed by %.1f%% to stay within the limits of speed, acceleration and force: "
            "a lap takes %.2f s instead of %.2f s.",
            pace["slowed_percent"],
            pace["planned_lap_s"],
            task.plan.lap_time / task.settings.tempo,
        )
