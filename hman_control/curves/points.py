"""A list of points made into a curve whose curvature can be used."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.curves.interpolation import STENCIL, interpolate
from hman_control.curves.smoothing import Path, arc_lengths, blur, denoise, round_corners
from hman_drivers.errors import InputError

TOLERANCE = 0.001
"""How far the curve may pass from a point, in metres, beyond the points' own noise."""
WORKSPACE_SIZE = 0.5
"""Past this size a curve can only run offline, and the tolerance grows in proportion."""
SMALLEST, LARGEST, LONGEST = 0.005, 3.0, 100.0
CORNER = math.radians(35)
"""A sharper turn at one point is a corner, not a sample of a smooth bend."""


def curve_from_points(points: ArrayLike, name: str = "points", closed: bool | None = None) -> Curve:
    """Return the smooth curve through rows of x, y in metres.

    Unless `closed` says, it is closed if its ends are about as near as its other neighbours.
    """
    path = _checked(as_rows(points, name), name)
    size = 2 * float(np.abs(path - path.mean()).max())
    tolerance = TOLERANCE * max(1, size / WORKSPACE_SIZE)
    if closed is None:
        closed = _ends_meet(path, size)
    if closed:
        path = _one_lap(path, size)
    arc = arc_lengths(path)
    # Points nearer together than this add nothing to the shape, and their rounding bends it.
    kept = np.flatnonzero(np.diff(arc // (tolerance / 10), prepend=-1))
    kept = np.append(kept[arc[kept] < arc[-1] - tolerance / 20], len(path) - 1)
    path, parameter = path[kept], kept * (math.tau / kept[-1])
    moves = np.abs(np.diff(path, prepend=np.inf)) > 0
    path, parameter = path[moves], parameter[moves]
    arc = arc_lengths(path)
    if arc[-1] > LONGEST:
        raise InputError(f"{name} is {arc[-1]:.0f} m long: the limit is {LONGEST:g} m")

    # A power of two keeps the Fourier transforms quick.
    count = 2 ** max(math.ceil(math.log2(8 * arc[-1] / tolerance)), 11)
    even, spacing = np.linspace(0, arc[-1], count + 1, retstep=True)
    fine = _through(path, closed, even, tolerance)
    parameter = np.interp(even, arc, parameter)
    noise = _noise(path)
    if 1e-8 < noise < 1.5 * tolerance:
        finest = max(4 * noise, float(np.median(np.diff(arc))) / 2) / spacing
        # Noise lengthens the path, so widths along it are stretched to match.
        stretch = arc[-1] / arc_lengths(blur(fine, 4 * finest, closed, passes=2))[-1]
        fine = denoise(fine, closed, noise, finest, 0.06 * size * stretch / spacing)
    fine = blur(fine, 0.1 * tolerance / spacing, closed)
    fine, source = round_corners(fine, closed, 0.9 * tolerance)
    return _tabulated(name, fine, closed, np.interp(source, np.arange(count + 1), parameter))


def as_rows(points: ArrayLike, name: str) -> Array:
    """Return points as an array, refusing anything but two or more rows of finite x, y."""
    try:
        xy = np.asarray(points, dtype=float)
    except (TypeError, ValueError):
        xy = np.empty(0)
    if xy.ndim != 2 or xy.shape[1] != 2 or len(xy) < 2 or not np.isfinite(xy).all():
        raise InputError(f"{name} must be two or more rows of finite x, y")
    return xy


def _checked(xy: Array, name: str) -> Path:
    """Return points of a sensible size as complex numbers, without immediate repeats."""
    if not np.abs(xy).max() < 1e9 or (size := np.ptp(xy, axis=0).max()) > LARGEST:
        raise InputError(
            f"{name} reaches {np.abs(xy).max():.4g} m, so it is not in metres. For millimetres, "
            "head its columns x_mm,y_mm or give --scale 0.001"
        )
    if size < SMALLEST:
        raise InputError(f"{name} is only {size * 1e3:.2g} mm across: check its unit and --scale")
    path = xy[:, 0] + 1j * xy[:, 1]
    distinct: Path = path[np.abs(np.diff(path, prepend=np.inf)) > 1e-12]
    return distinct


def _ends_meet(path: Path, size: float) -> bool:
    steps, gap = np.abs(np.diff(path)), abs(path[-1] - path[0])
    usual = max(1.5 * np.quantile(steps, 0.95, method="higher"), 0.03 * size)
    return bool(gap <= usual and gap < 0.75 * steps.sum())


def _one_lap(path: Path, size: float) -> Path:
    """Return the path ending on its first point, less any short overrun past that point."""
    arc = arc_lengths(path)
    ahead = path[min(np.searchsorted(arc, 0.02 * size), len(path) - 1)] - path[0]
    heading = path[-1] - path[max(np.searchsorted(arc, arc[-1] - 0.02 * size) - 1, 0)]
    near = np.abs(path - path[0]) < 0.05 * size
    past = ((path - path[0]) * np.conj(ahead)).real > 0
    overrun = (near & past & ((heading * np.conj(ahead)).real > 0)) | (
        np.abs(path - path[0]) < 1e-9
    )
    return np.append(path[: len(path) - np.argmin(overrun[::-1])], path[0])


def _through(path: Path, closed: bool, places: Array, tolerance: float) -> Path:
    """Interpolate smoothly between corners. An edge that would bulge too far stays straight."""
    arc = arc_lengths(path)
    straight: Path = np.interp(places, arc, path)
    if closed:
        lap, index = np.divmod(np.arange(-STENCIL, len(path) + STENCIL), len(path) - 1)
        path, arc = path[index], arc[index] + lap * arc[-1]
    chords = np.diff(path)
    xy = np.column_stack([path.real, path.imag])
    breaks: NDArray[np.intp] = 1 + np.flatnonzero(
        np.abs(np.angle(chords[1:] / chords[:-1])) > CORNER
    )
    middles = interpolate(arc, xy, (arc[1:] + arc[:-1]) / 2, breaks) @ [1, 1j]
    bulging = np.abs(middles - path[:-1] - chords / 2) > np.minimum(tolerance, np.abs(chords) / 8)
    edges = np.flatnonzero(bulging)
    smooth = interpolate(arc, xy, places, np.concatenate([breaks, edges, edges + 1])) @ [1, 1j]
    return np.where(np.abs(smooth - straight) < 1.5 * tolerance, smooth, straight)


def _noise(path: Path) -> float:
    """Estimate the points' scatter from how far each lies aside of its neighbours' polynomial."""
    if len(path) < 40:
        return 0.0
    arc, xy = arc_lengths(path), np.column_stack([path.real, path.imag])
    miss = path[1:-1:2] - interpolate(arc[::2], xy[::2], arc[1:-1:2]) @ [1, 1j]
    aside = (miss * np.exp(-1j * np.angle(path[2::2] - path[:-2:2]))).imag
    return float(np.quantile(np.abs(aside), 0.75)) / 1.4


def _tabulated(name: str, path: Path, closed: bool, parameter: Array) -> Curve:
    grid, step = np.linspace(0, math.tau, len(path), retstep=True)
    derivatives = [path]
    for _ in range(2):
        last = derivatives[-1]
        padded = np.concatenate([last[-2:-1], last, last[1:2]]) if closed else last
        derivatives.append(
            np.gradient(padded, step, edge_order=2)[1 if closed else 0 :][: len(path)]
        )

    def shape(p: Array, order: int) -> Array:
        z = np.interp(p, grid, derivatives[order])
        return np.column_stack([z.real, z.imag])

    curve = Curve.from_function(name, shape, closed)
    parameter = np.interp(curve.parameter, grid, parameter)
    parameter[[0, -1]] = 0, math.tau
    return replace(curve, parameter=parameter)
