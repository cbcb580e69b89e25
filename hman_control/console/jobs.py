"""What the page's workers do. Each job imports its own libraries, which the page never needs."""

import itertools
from pathlib import Path

from hman_control.console.library import reportable
from hman_control.files.writing import write_atomically
from hman_control.remote import requests
from hman_control.remote.data_folder import CURVE, MODEL, DataFolder, require_name
from hman_drivers.errors import InputError, UnknownNameError

UPLOADS = {"curve": CURVE, "model": MODEL, "protocol": (".toml",)}
THUMBNAIL_POINTS, PLACES = 100, 60


def builtin_shapes() -> dict[str, list[list[float]]]:
    """Return a few points of each built-in curve."""
    import numpy as np

    from hman_control.curves.builtin import BUILTIN_NAMES, builtin_curve

    shapes = {}
    for curve in map(builtin_curve, BUILTIN_NAMES):
        nodes = np.linspace(0, len(curve.points) - 1, THUMBNAIL_POINTS).astype(int)
        shapes[curve.name] = curve.points[nodes].round(4).tolist()
    return shapes


def keep_upload(data: DataFolder, kind: str, name: str, content: bytes) -> str:
    """Store a file under uploads/, overwriting nothing, and return the name that it got."""
    from hman_control.remote import jobs

    if kind not in UPLOADS:
        raise UnknownNameError("kind of upload", kind, tuple(UPLOADS))
    require_name(name, UPLOADS[kind])
    if "/" in name or name.startswith("."):
        raise InputError(f"{name!r} is not the name of an ordinary file")
    if kind == "curve":
        jobs.read_curve(requests.LoadCurve(name=name, content=content), data)
    elif kind == "model":
        jobs.read_model(requests.LoadModel(name=name, content=content), data)
    given = Path(name)
    for mark in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
        path = data.path_of(f"uploads/{given.stem}{mark}{given.suffix}", UPLOADS[kind])
        if not path.exists():
            write_atomically(path, content)
        if path.stat().st_size == len(content) and path.read_bytes() == content:
            break
    return data.name_of(path)


def speeds_by_place(data: DataFolder, model: str, trial: str) -> dict[str, list[float]]:
    """Return the person's median speed along a trial's curve, and the model's, in m/s."""
    import numpy as np

    from hman_control.generation import generate
    from hman_control.learning.demonstration import demonstration
    from hman_control.recordings.sources import open_source

    source = open_source(reportable(data, trial), None, None, None)
    if (curve := source.curve(None)) is None:
        raise InputError(f"{trial} has no curve")
    person = demonstration(source.steady(), curve)
    generated = generate(data.path_of(model, MODEL), person.curve, laps=1)
    speed = np.hypot(generated.columns["vx"], generated.columns["vy"])
    covered = np.cumsum(speed)
    places = (person.s / person.curve.length % 1 * PLACES).astype(int)
    medians = [
        float(np.median(person.speed[places == place])) if place in places else np.nan
        for place in range(PLACES)
    ]
    middles = (np.arange(PLACES) + 0.5) / PLACES
    return {"person": medians, "model": np.interp(middles, covered / covered[-1], speed).tolist()}


def report_of(data: DataFolder, name: str) -> bytes:
    """Return a fresh report on a trial or a visit. No stored HTML is ever served."""
    from hman_control.reporting import report

    return report(reportable(data, name)).html.encode()
