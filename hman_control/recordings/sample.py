"""One tick, as it is published and recorded."""

import msgspec


class Sample(msgspec.Struct, gc=False):
    """The stream's message. While the motors are off, the reference is the handle at rest."""

    seq: int
    t: float
    x: float
    y: float
    vx: float
    vy: float
    ref_x: float
    ref_y: float
    ref_vx: float
    ref_vy: float
    fx: float
    fy: float
    desired_fx: float
    desired_fy: float
    person_fx: float
    person_fy: float
    laps: float
    ramp: float
    help: float
    sync: int
    age: float
    late: float
    work: float
    clock: float
    state: str
    state_code: int


_FINE, _COARSE = "%.7f", "%.4f"
_REFERENCE = {"ref_x": _FINE, "ref_y": _FINE, "ref_vx": "%.5f", "ref_vy": "%.5f"}
_DESIRED = {"desired_fx": _COARSE, "desired_fy": _COARSE, "ramp": "%.3f", "help": "%.3g"}

TRACING_COLUMNS = {
    "t": "%.6f",
    "x": _FINE,
    "y": _FINE,
    "vx": "%.5f",
    "vy": "%.5f",
    **_REFERENCE,
    "fx": _COARSE,
    "fy": _COARSE,
    **_DESIRED,
    "person_fx": "%.3f",
    "person_fy": "%.3f",
    "laps": "%.5f",
    "sync": "%d",
    "age": "%.5f",
    "late": "%.6f",
    "seq": "%d",
    "state": "%s",
    "state_code": "%d",
}
"""A trial's columns in order, each with its format."""
RECORDING_COLUMNS = {
    name: form for name, form in TRACING_COLUMNS.items() if name not in _REFERENCE | _DESIRED
}
