"""A curve as plain data, small enough for a trial's metadata or a network message."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from hman_control.arrays import Array
from hman_control.curves.curve import MOST_NODES, Curve
from hman_control.curves.interpolation import interpolate
from hman_drivers.errors import InputError, require_not_newer

FORMAT_VERSION = 1
COLUMNS = ("x", "y", "heading", "curvature", "parameter")
ERRORS = np.array([1e-7, 1e-7, 1e-5, 2e-3, 2e-3])
"""How far each column may be off once restored, in m, m, rad, 1/m and rad."""
DECIMALS = (9, 9, 7, 5, 6)

Column = Annotated[list[float], Meta(min_length=2, max_length=MOST_NODES + 1)]
Node = Annotated[int, Meta(ge=0, le=MOST_NODES)]


class _Record(msgspec.Struct):
    """Chosen nodes of a curve's table, between which `interpolate` restores the rest."""

    format_version: Annotated[int, Meta(ge=1)]
    name: Annotated[str, Meta(max_length=1000)]
    closed: bool
    length: Annotated[float, Meta(ge=1e-6, le=1e4)]
    node: Annotated[list[Node], Meta(min_length=2, max_length=MOST_NODES + 1)]
    x: Column
    y: Column
    heading: Column
    curvature: Column
    parameter: Column


def curve_record(curve: Curve) -> dict[str, Any]:
    """Return a curve as a map of strings, numbers and lists, which JSON and msgpack both take."""
    heading = np.unwrap(np.arctan2(curve.tangents[:, 1], curve.tangents[:, 0]))
    exact = np.column_stack([curve.points, heading, curve.curvature, curve.parameter])
    rounded = np.column_stack([c.round(n) for c, n in zip(exact.T, DECIMALS, strict=True)])
    nodes = np.linspace(0, len(exact) - 1, 17).astype(np.intp)
    while True:
        wrong = (np.abs(_restored(nodes.astype(float), rounded[nodes]) - exact) > ERRORS).any(
            axis=1
        )
        halves = ((nodes[:-1] + nodes[1:]) // 2)[np.logical_or.reduceat(wrong, nodes[:-1])]
        if np.isin(halves, nodes).all():
            break
        nodes = np.union1d(nodes, halves)
    return {
        "format_version": FORMAT_VERSION,
        "name": curve.name,
        "closed": bool(curve.closed),
        "length": float(curve.length),
        "node": nodes.tolist(),
        **dict(zip(COLUMNS, rounded[nodes].T.tolist(), strict=True)),
    }


def curve_from_record(record: Mapping[str, Any]) -> Curve:
    """Restore a curve, refusing a record that is malformed or does not describe a smooth line."""
    version = record.get("format_version") if isinstance(record, Mapping) else None
    require_not_newer("the curve", version, FORMAT_VERSION)
    try:
        fields = msgspec.convert(record, _Record)
    except msgspec.ValidationError as error:
        raise InputError(f"the curve's record is malformed: {error}") from None
    nodes = np.array(fields.node, dtype=float)
    columns = [getattr(fields, name) for name in COLUMNS]
    if {len(column) for column in columns} != {len(nodes)}:
        raise InputError("the curve's record has columns of different lengths")
    values = np.column_stack(columns)
    if nodes[0] != 0 or (np.diff(nodes) <= 0).any() or not (np.abs(values) < 1e9).all():
        raise InputError("the curve's record needs finite values, at nodes that rise from 0")
    table = _restored(nodes, values)
    _require_consistent(table, fields.length / nodes[-1], fields.closed)
    x, y, heading, curvature, parameter = table.T
    return Curve(
        fields.name,
        fields.closed,
        fields.length,
        np.column_stack([x, y]),
        np.column_stack([np.cos(heading), np.sin(heading)]),
        curvature.copy(),
        np.maximum.accumulate(np.clip(parameter, 0, math.tau)),
    )


def _restored(nodes: Array, values: Array) -> Array:
    return interpolate(nodes, values, np.arange(nodes[-1] + 1))


def _require_consistent(table: Array, spacing: float, closed: bool) -> None:
    """Refuse a table whose points, headings and curvature disagree: a robot would jerk on it."""
    points, heading, curvature = table[:, 0] + 1j * table[:, 1], table[:, 2], table[:, 3]
    turns = np.diff(heading)
    steps = spacing * np.exp(1j * (heading[:-1] + turns / 2))
    slack = 0.02 + 0.5 * np.abs(turns)
    agrees = (np.abs(np.diff(points) - steps) < slack * spacing + 2 * ERRORS[0]).all()
    excess = turns - spacing * (curvature[:-1] + curvature[1:]) / 2
    bends = (np.abs(excess) < slack).all() and (np.abs(np.cumsum(excess)) < 0.2 + slack).all()
    twist = abs(math.remainder(heading[-1] - heading[0], math.tau))
    meets = abs(points[-1] - points[0]) < 1e-5 and twist < 0.01
    if not (agrees and bends and (meets or not closed)):
        raise InputError("the curve's record is not a smooth line: its columns disagree")
