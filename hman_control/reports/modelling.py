"""The model that traces are shown against, run on its own along their curve."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hman_control.analysis.summary import Examination, examine
from hman_control.analyzing import Study
from hman_control.curves.curve import Curve
from hman_control.files.models import FORMAT_VERSION, model_from_record
from hman_control.generation import generate
from hman_control.learning.demonstration import demonstration
from hman_control.learning.generator import Generator, Model, PathKind
from hman_control.learning.style.training import train_style
from hman_control.traces.trace import Trace
from hman_drivers.errors import InputError

SLOWEST, LONGEST_RUN = 0.03, 300.0
"""A run has time for three laps at this many m/s, up to so many seconds."""


class Modelled(NamedTuple):
    """A model's generator, and its self-looped runs by their label in a figure."""

    generator: Generator
    runs: dict[str, Examination]
    origin: str
    """A sentence on where the model is from."""


def modelled(studies: Sequence[Study], curve: Curve, given: Model | None) -> Modelled:
    """Run the model that is given, or else the trial's own, or else one trained on the traces."""
    trial = studies[0].source.trial
    metadata = trial.metadata if trial else None
    exact = metadata is not None and metadata.settings.get("path") == "exact"
    path: PathKind = "exact" if exact else "personal"
    if given is not None:
        models, origin = {"model": given}, "The model is the one that was named."
    elif metadata and metadata.model:
        stored = {"model": metadata.model}
        if metadata.adapted_model and len(studies) == 1:
            stored["adapted"] = metadata.adapted_model
        models = {
            label: model_from_record(
                {"format_version": FORMAT_VERSION, **record}, "the trial's model"
            )
            for label, record in stored.items()
        }
        origin = "The model is the trial's own, at its learned tempo and profile."
    else:
        trained = train_style([demonstration(each.source.steady(), curve) for each in studies])
        models = {"model": trained}
        origin = (
            "No model was named, so one was trained on these very laps: this is a fit, not a "
            f"prediction. Held out, its speed errs by {trained.report.model_error:.1f}% RMS."
        )
    runs = {label: _run(model, curve, path) for label, model in models.items()}
    return Modelled(models["model"].generator(curve, path), runs, origin)


def _run(model: Model, curve: Curve, path: PathKind) -> Examination:
    # By duration, because a model that stalls would never finish a number of laps.
    seconds = float(np.clip(3 * curve.length / SLOWEST, 5, LONGEST_RUN))
    run = generate(model, curve, duration=seconds, path=path)
    travelled = np.cumsum(np.hypot(run.columns["vx"], run.columns["vy"])) * run.t[1]
    rows = slice(int(np.searchsorted(travelled, 3 * curve.length)) + 1)
    found = examine(Trace(run.t[rows], run.xy[rows], "the model's run"), curve)
    if found.alignment is None:
        raise InputError("the model does not follow this curve")
    return found
