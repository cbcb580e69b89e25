"""A stored trial: its metadata at once, and its samples when they are asked for."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hman_control.files.mistaken import require_not_json
from hman_control.files.writing import PathLike, has_trial_columns
from hman_control.recordings.metadata import Metadata, read_metadata, sidecar_of
from hman_drivers.errors import InputError

if TYPE_CHECKING:
    from hman_control.curves.curve import Curve
    from hman_control.learning.generator import Model
    from hman_control.recordings.summary import Summary
    from hman_control.traces.trace import Trace


@dataclass(frozen=True, eq=False)
class Trial:
    """It stands for its path wherever a trace file is expected."""

    path: Path
    metadata: Metadata

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def trace(self) -> "Trace":
        """Every sample, with the columns after `t,x,y` in its `columns`."""
        from hman_control.files.traces import read_trace

        return read_trace(self.path)

    @cached_property
    def curve(self) -> "Curve":
        """The curve that was traced."""
        from hman_control.curves.record import curve_from_record

        return curve_from_record(self.metadata.curve)

    @cached_property
    def adapted_model(self) -> "Model":
        """The model as online adaptation left it, however the trial ended."""
        from hman_control.files.models import model_from_record

        if (record := self.metadata.adapted_model) is None:
            raise InputError(f"{self.path} has no adapted model: trace with --adapt")
        version = {"format_version": self.metadata.format_version}
        return model_from_record(version | record, str(sidecar_of(self.path)))

    @cached_property
    def summary(self) -> "Summary":
        """Laps, lap time, tracking error and force."""
        from hman_control.recordings.summary import summarise

        return summarise(self.trace)


def load_trial(path: PathLike) -> Trial:
    """Open a trial by the path of its CSV."""
    csv = Path(path)
    if not csv.is_file():
        raise InputError(f"cannot read {csv}: no such file")
    require_not_json(csv)
    metadata = read_metadata(sidecar_of(csv))
    if metadata is None:
        raise InputError(f"{csv} is not a trial: it has no metadata in {sidecar_of(csv)}")
    # A trial that has only just begun, or died at once, may not have its header yet.
    if csv.stat().st_size and not has_trial_columns(csv):
        raise InputError(f"{csv} is not a trial: {sidecar_of(csv)} describes other samples")
    return Trial(csv, metadata)
