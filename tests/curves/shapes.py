"""Point lists, and measures of a curve against them."""

import numpy as np

from hman_control.curves.alignment import align

SQUARE = 0.08 * np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])


def lap(count, warp=0.0, start=0.0):
    p = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return p + warp * np.sin(p) + start


def eight(p):
    return np.column_stack([0.05 * np.sin(2 * p), 0.1 * np.sin(p)])


def polar(radius, angle):
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def along(corners, step=5e-4):
    """Return even points along the straight edges through `corners`."""
    corners = np.array(corners, dtype=float)
    arc = np.r_[0, np.cumsum(np.hypot(*np.diff(corners, axis=0).T))]
    s = np.linspace(0, arc[-1], round(arc[-1] / step) + 1)
    return np.column_stack([np.interp(s, arc, axis) for axis in corners.T])


def farthest(points, others):
    """Return how far the worst of `points` is from its nearest among `others`."""
    squares = (points**2).sum(1)[:, None] + (others**2).sum(1) - 2 * points @ others.T
    return np.sqrt(max(squares.min(axis=1).max(), 0))


def curvature_errors(curve, truth):
    s = align(truth, curve.points).s
    return np.abs(truth.sample(truth.curvature, s) - curve.curvature)


def assert_sound(curve):
    """The table is even in arc length, and its points, tangents and curvature agree."""
    steps = np.diff(curve.points, axis=0) / curve.spacing
    assert np.abs(np.hypot(*steps.T) - 1).max() < 0.02
    assert np.abs(steps - (curve.tangents[1:] + curve.tangents[:-1]) / 2).max() < 0.03
    turns = np.diff(np.unwrap(np.arctan2(*curve.tangents.T[::-1])))
    bends = curve.spacing * (curve.curvature[1:] + curve.curvature[:-1]) / 2
    assert np.abs(turns - bends).max() < 0.02
    assert (np.diff(curve.parameter) >= 0).all()
    if curve.closed:
        assert np.abs(curve.points[0] - curve.points[-1]).max() < 1e-9
        assert np.abs(curve.tangents[0] - curve.tangents[-1]).max() < 1e-6
