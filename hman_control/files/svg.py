"""The one line that an SVG drawing holds, as points in the workspace."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np
import svgelements

from hman_control.arrays import Array
from hman_control.curves.points import TOLERANCE, require_size
from hman_control.files.reading import MEGABYTE, read_bytes
from hman_drivers.errors import InputError

LARGEST, DEEPEST, LONGEST_ENTITY = 10 * MEGABYTE, 100, 100
ELEMENT_BYTES = 1000
"""What an element counts for beside its attributes, which allows about 10,000 of them."""

FITTED_SIZE = 0.2
"""The longer side, in metres, of a drawing with no real size: the height of the eight."""
METRES_PER_PIXEL = 0.0254 / 96
JOINED = 0.005
"""Ends nearer than this fraction of the drawing's size are meant to meet."""
MOST_STROKES = 1000


def _read_document(path: Path) -> Element:
    """Return the root element, with whatever SVG does not draw directly moved into `defs`."""
    content = read_bytes(path, LARGEST)

    def check_entity(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        # Illustrator abbreviates its namespaces with short, plain entities.
        if is_parameter or value is None or "&" in value or len(value) > LONGEST_ENTITY:
            raise InputError(f"{path} defines the XML entity {name!r}: save it as plain SVG")

    scanner = expat.ParserCreate()
    scanner.EntityDeclHandler = check_entity
    try:
        scanner.Parse(content, True)
        root = ElementTree.fromstring(content)
    except InputError:
        raise
    except (expat.ExpatError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not valid SVG: {error}") from None
    if _tag(root) != "svg":
        raise InputError(f"{path} is not SVG: its root element is <{_tag(root)[:40]}>")
    _check_unfolded_size(root, path)
    for parent in list(root.iter()):
        for index, child in enumerate(parent):
            if _tag(child) in ("marker", "mask", "symbol"):
                parent[index] = Element("defs")
                parent[index].append(child)
    return root


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _check_unfolded_size(root: Element, path: Path) -> None:
    by_id = {element.get("id"): element for element in root.iter() if "id" in element.attrib}
    pending, size = [(root, 0)], 0
    while pending:
        element, depth = pending.pop()
        size += ELEMENT_BYTES + len(element.text or "") + sum(map(len, element.attrib.values()))
        if size > LARGEST or depth > DEEPEST:
            raise InputError(f"{path} is too large or too deeply nested: keep only the one path")
        pending += [(child, depth + 1) for child in element]
        if _tag(element) == "use":
            links = [value[1:] for key, value in element.items() if key.endswith("href")]
            pending += [(by_id[link], depth + 1) for link in links if link in by_id]


class Piece(NamedTuple):
    """One segment of a path, the transform that places it, and which way it is run."""

    segment: Any
    matrix: Array
    backwards: bool = False

    def points(self, count: int) -> Array:
        """Return points from one end to the other, in pixels on the page."""
        local = np.array(self.segment.npoint(np.linspace(0, 1, count)), dtype=float)
        placed: Array = local @ self.matrix[:2] + self.matrix[2]
        return placed[::-1] if self.backwards else placed


Stroke = list[Piece]


def read_svg(path: Path, choice: str | None, scale: float) -> tuple[Array, bool]:
    """Return points in metres, centred and with y upwards, and whether they form a loop.

    `choice` picks among separate lines, by id or by number. The points are dense enough to be
    enlarged by `scale`.
    """
    root = _read_document(path)
    try:
        strokes, page = _strokes(ElementTree.tostring(root), choice)
        outlines = [_outline(stroke) for stroke in strokes]
    except Exception as error:  # svgelements lets errors of many kinds out of a malformed path.
        raise InputError(
            f"{path} is not valid SVG: a shape, length or transform is malformed"
        ) from error
    if not all(np.abs(outline).max() < 1e12 for outline in outlines):
        raise InputError(f"{path} has an infinite or huge coordinate")
    drawn = [i for i, outline in enumerate(outlines) if np.ptp(outline, axis=0).any()]
    # Many programs put a rectangle the size of the page behind the drawing.
    drawn = [i for i in drawn if not _is_page(strokes[i], outlines[i], page)] or drawn
    if not drawn:
        named = f" named {choice!r}" if choice else ""
        raise InputError(f"{path} has no visible path or shape{named}. Convert any text to a path")
    if len(drawn) > MOST_STROKES:
        raise InputError(f"{path} has over {MOST_STROKES} separate lines: keep only one")
    near = JOINED * np.ptp(np.concatenate([outlines[i] for i in drawn]), axis=0).max()
    lines = _joined([strokes[i] for i in drawn], near)
    if choice and choice.isdecimal() and 1 <= int(choice[:9]) <= len(lines):
        lines = [lines[int(choice) - 1]]
    elif len(lines) > 1 or (choice or "").isdecimal():
        raise InputError(
            f"{path} has {len(lines)} separate line(s), and the handle can trace one: choose it "
            f"with {path.name}#1 to #{len(lines)}, or {path.name}#ID"
        )
    has_real_size = re.search(r"(mm|cm|in)\s*$", root.get("width", root.get("height", "")))
    return _sampled(lines[0], bool(has_real_size), scale, str(path))


def _strokes(document: bytes, choice: str | None) -> tuple[list[Stroke], Array]:
    """Return each visible subpath, and the page's width and height."""
    # Transforms are applied here, to points: svgelements distorts arcs when it skews them.
    svg = svgelements.SVG.parse(io.BytesIO(document), reify=False, on_error="raise")
    chosen = svg.get_element_by_id(choice) if choice and not choice.isdecimal() else svg
    strokes: list[Stroke] = []
    for shape in chosen.select() if hasattr(chosen, "select") else [chosen]:
        if not isinstance(shape, svgelements.Shape) or shape.values.get("visibility") == "hidden":
            continue
        m = shape.transform
        matrix = np.array([[m.a, m.b], [m.c, m.d], [m.e, m.f]], dtype=float)
        for segment in shape.segments(transformed=False):
            if isinstance(segment, svgelements.Move):
                strokes.append([])
            else:
                strokes[-1].append(Piece(segment, matrix))
    return [stroke for stroke in strokes if stroke], np.array([svg.width, svg.height], dtype=float)


def _outline(stroke: Stroke) -> Array:
    return np.concatenate([piece.points(_probes(piece)) for piece in stroke])


def _probes(piece: Piece) -> int:
    return 2 if isinstance(piece.segment, svgelements.Linear) else 33


def _is_page(stroke: Stroke, outline: Array, page: Array) -> bool:
    on_corner = (np.abs(outline) < 0.01 * page) | (np.abs(outline - page) < 0.01 * page)
    return len(stroke) >= 4 and bool(on_corner.all())


def _joined(strokes: list[Stroke], near: float) -> list[Stroke]:
    """Chain the strokes whose ends meet, in whatever order and direction they were drawn."""
    ends = np.array([[stroke[0].points(2)[0], stroke[-1].points(2)[1]] for stroke in strokes])
    free = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) > 1e-6 * near
    lines, used = [], set()
    for first, line in enumerate(strokes):
        if first in used:
            continue
        tips, is_open, free[first] = ends[first].copy(), free[first], False
        for side in (1, 0) if is_open else ():
            while True:
                gaps = np.where(free[:, None], np.linalg.norm(ends - tips[side], axis=2), np.inf)
                other, end = divmod(int(gaps.argmin()), 2)
                if gaps[other, end] > near:
                    break
                more = strokes[other]
                if end == side:
                    more = [piece._replace(backwards=True) for piece in reversed(more)]
                line = line + more if side else more + line
                tips[side], free[other] = ends[other, 1 - end], False
                used.add(other)
        lines.append(line)
    return lines


def _sampled(line: Stroke, has_real_size: bool, scale: float, name: str) -> tuple[Array, bool]:
    outlines = [piece.points(_probes(piece)) for piece in line]
    across = float(np.ptp(np.concatenate(outlines), axis=0).max())
    metres = METRES_PER_PIXEL if has_real_size else FITTED_SIZE / across
    lengths = np.array([np.hypot(*np.diff(outline, axis=0).T).sum() for outline in outlines])
    lengths *= metres * scale
    require_size(name, across * metres * scale, lengths.sum())
    counts = np.ceil(lengths / (TOLERANCE / 2)).astype(int) + 1
    points = np.concatenate(
        [piece.points(max(n, 2)) for piece, n in zip(line, counts, strict=True)]
    )
    low, high = points.min(axis=0), points.max(axis=0)
    metres = METRES_PER_PIXEL if has_real_size else FITTED_SIZE / (high - low).max()
    closed = bool(np.hypot(*(points[0] - points[-1])) <= JOINED * across)
    return (points - (low + high) / 2) * [metres, -metres], closed
