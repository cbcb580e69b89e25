"""From what a user names to a task that is known to be possible, before anything is connected."""

from hman_control.control.adaptation.readout import readout_along
from hman_control.control.plan import make_plan, require_fit
from hman_control.control.settings import Extent, Settings
from hman_control.control.tasks import RecordingTask, TracingTask
from hman_control.curves.curve import Curve
from hman_control.files.curves import load_curve
from hman_control.files.models import load_model
from hman_control.files.writing import PathLike
from hman_control.learning.model import Model
from hman_drivers.profile import Profile


def recording_task(curve: Curve | PathLike, extent: Extent, profile: Profile) -> RecordingTask:
    """Return a recording of a curve that the handle can reach all of."""
    shape = load_curve(curve)
    if shape.closed:
        extent.require_end()
    elif extent == Extent():
        extent = Extent(laps=1.0)
    width, depth = profile.workspace_m
    require_fit(shape, (width / 2, depth / 2))
    return RecordingTask(shape, extent)


def tracing_task(
    model: Model | PathLike,
    curve: Curve | PathLike,
    settings: Settings,
    extent: Extent,
    profile: Profile,
) -> TracingTask:
    """Return a powered trial that has been rehearsed, and stays within the walls."""
    shape, settings = load_curve(curve), settings.changed()
    plan = make_plan(load_model(model), shape, settings, profile)
    if shape.closed:
        extent.require_end()
    readout = None
    if settings.adapt and settings.adapt_readout and settings.profile == "learned":
        readout = readout_along(plan.model, plan.generator, plan.track)  # type: ignore[arg-type]
    return TracingTask(plan, settings, extent, readout)
