"""Record how a person traces a curve, learn their style, and trace with them on the H-Man.

Each name is imported when it is first used, so that the servo and `hman --help` stay light.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hman_control.analyzing import analyze as analyze
    from hman_control.commissioning.calibrating import calibrate as calibrate
    from hman_control.commissioning.checking import check as check
    from hman_control.commissioning.findings import CalibrationError as CalibrationError
    from hman_control.control.settings import Extent as Extent
    from hman_control.control.settings import Settings as Settings
    from hman_control.control.tasks import common_slowdown as common_slowdown
    from hman_control.curves.curve import Curve as Curve
    from hman_control.emulation import emulate as emulate
    from hman_control.exporting import export as export
    from hman_control.files.curves import load_curve as load_curve
    from hman_control.files.models import load_model as load_model
    from hman_control.files.models import save_model as save_model
    from hman_control.files.profiles import load_profile as load_profile
    from hman_control.files.traces import read_trace as read_trace
    from hman_control.files.traces import write_trace as write_trace
    from hman_control.generation import generate as generate
    from hman_control.homing import home as home
    from hman_control.recordings.force import interaction_force as interaction_force
    from hman_control.recordings.metadata import Labels as Labels
    from hman_control.recordings.trial import Trial as Trial
    from hman_control.recordings.trial import load_trial as load_trial
    from hman_control.relaying import relay_to_lsl as relay_to_lsl
    from hman_control.remote.client import Client as Client
    from hman_control.remote.errors import RefusedError as RefusedError
    from hman_control.remote.server import CommandServer as CommandServer
    from hman_control.reporting import report as report
    from hman_control.service.keys import make_keys as make_keys
    from hman_control.service.outcomes import TrialError as TrialError
    from hman_control.service.outcomes import TrialInterrupted as TrialInterrupted
    from hman_control.service.preparing import recording_task as recording_task
    from hman_control.service.preparing import tracing_task as tracing_task
    from hman_control.service.session import Session as Session
    from hman_control.serving import serve as serve
    from hman_control.traces.trace import Trace as Trace
    from hman_control.training import train as train
    from hman_control.trials import record as record
    from hman_control.trials import trace as trace
    from hman_control.visits.folder import VisitFolder as VisitFolder
    from hman_control.visits.plan import plan_visit as plan_visit
    from hman_control.visits.running import run_visit as run_visit
    from hman_control.visits.visit import Visit as Visit
    from hman_drivers.errors import HmanError as HmanError
    from hman_drivers.errors import InputError as InputError
    from hman_drivers.errors import RobotError as RobotError

_EXPORTS = {
    "hman_control.analyzing": ("analyze",),
    "hman_control.commissioning.calibrating": ("calibrate",),
    "hman_control.commissioning.checking": ("check",),
    "hman_control.commissioning.findings": ("CalibrationError",),
    "hman_control.control.settings": ("Extent", "Settings"),
    "hman_control.control.tasks": ("common_slowdown",),
    "hman_control.curves.curve": ("Curve",),
    "hman_control.emulation": ("emulate",),
    "hman_control.files.curves": ("load_curve",),
    "hman_control.files.models": ("load_model", "save_model"),
    "hman_control.files.profiles": ("load_profile",),
    "hman_control.files.traces": ("read_trace", "write_trace"),
    "hman_control.generation": ("generate",),
    "hman_control.recordings.force": ("interaction_force",),
    "hman_control.homing": ("home",),
    "hman_control.recordings.metadata": ("Labels",),
    "hman_control.recordings.trial": ("Trial", "load_trial"),
    "hman_control.remote.client": ("Client",),
    "hman_control.remote.errors": ("RefusedError",),
    "hman_control.remote.server": ("CommandServer",),
    "hman_control.service.keys": ("make_keys",),
    "hman_control.service.outcomes": ("TrialError", "TrialInterrupted"),
    "hman_control.service.preparing": ("recording_task", "tracing_task"),
    "hman_control.service.session": ("Session",),
    "hman_control.serving": ("serve",),
    "hman_control.traces.trace": ("Trace",),
    "hman_control.training": ("train",),
    "hman_control.trials": ("record", "trace"),
    "hman_control.visits.folder": ("VisitFolder",),
    "hman_control.visits.plan": ("plan_visit",),
    "hman_control.visits.running": ("run_visit",),
    "hman_control.visits.visit": ("Visit",),
    "hman_control.exporting": ("export",),
    "hman_control.relaying": ("relay_to_lsl",),
    "hman_control.reporting": ("report",),
    "hman_drivers.errors": ("HmanError", "InputError", "RobotError"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}


def __dir__() -> list[str]:
    return sorted(_HOMES)


if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
