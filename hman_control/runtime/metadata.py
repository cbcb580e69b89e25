"""The metadata that a trial starts with."""

from datetime import datetime
from importlib.metadata import version
from typing import Any

import msgspec

from hman_control.control.robot_model import RobotModel
from hman_control.control.tasks import RecordingTask, Task, TracingTask
from hman_control.curves.record import curve_record
from hman_control.files.trials.metadata import Labels, Metadata


def plain(value: object) -> Any:
    """Return structs and arrays as the dicts and lists of JSON."""
    return msgspec.to_builtins(value, enc_hook=lambda array: array.tolist())


def pace_of(task: TracingTask, rig: RobotModel) -> dict[str, float]:
    """Return what the limits make of the tempo and the stiffness that were asked for."""
    settings = task.settings
    tempo = task.applied_tempo(rig)
    stable = rig.stable_gains(rig.spring_delay if settings.mode == "lead" else rig.delay).stiffness
    return {
        "applied_tempo": tempo,
        "slowed_percent": 100 * (1 - tempo / settings.tempo),
        "planned_lap_s": task.plan.lap_time / tempo,
        "applied_stiffness_n_per_m": min(settings.stiffness_n_per_m, stable),
    }


def describe_trial(
    task: Task, labels: Labels, rig: RobotModel, realtime: bool, simulated_time: bool
) -> Metadata:
    """Return the metadata of a trial that is about to start."""
    settings = {"rate_hz": round(1 / rig.period, 6), **plain(task.extent)}
    if isinstance(task, TracingTask):
        settings |= plain(task.settings) | pace_of(task, rig)
    return Metadata(
        software=f"hman-control {version('hman-control')}",
        kind="record" if isinstance(task, RecordingTask) else "trace",
        **msgspec.structs.asdict(labels),
        started=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        settings=settings,
        robot={
            **plain(rig.description),
            "simulated": rig.profile.simulated or rig.profile.emulated,
            "simulated_time": simulated_time,
            "realtime_priority": realtime,
            "person_force": "measured" if rig.description.has_force_sensor else "estimated",
            "profile": plain(rig.profile),
        },
        curve={} if task.curve is None else plain(curve_record(task.curve)),
        model=plain(task.plan.model) if isinstance(task, TracingTask) else None,
    )
