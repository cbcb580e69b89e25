import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hman_control.curves.builtin import builtin_curve
from hman_control.curves.points import TOLERANCE, curve_from_points
from hman_control.files.curves import load_curve
from hman_drivers.errors import InputError
from tests.curves.shapes import (
    SQUARE,
    along,
    assert_sound,
    curvature_errors,
    eight,
    farthest,
    lap,
    polar,
)
from tests.support import shared

EIGHT = builtin_curve("eight")
P = lap(600)


def jitter(points, deviation, seed=0):
    return points + np.random.default_rng(seed).normal(0, deviation, points.shape)


def test_the_papers_point_list_is_the_builtin_eight():
    curve = load_curve(shared("data/eight/curve.csv"))
    assert curve.closed
    assert curve.length == pytest.approx(EIGHT.length, abs=5e-6)
    for name, error in [("points", 5e-6), ("curvature", 0.02), ("parameter", 1e-4)]:
        values = curve.sample(getattr(curve, name), EIGHT.arc[:-1])
        assert np.abs(values - getattr(EIGHT, name)[:-1]).max() < error


@pytest.mark.parametrize(("name", "bends"), [("ellipse", 2), ("flower3", 3), ("lemniscate", 4)])
def test_tablet_lists_have_one_curvature_peak_per_bend(name, bends):
    curve = load_curve(shared(f"data/tablet/{name}.curve.csv"))
    k = np.abs(curve.curvature[:-1])
    assert curve.closed
    assert np.sum((k > np.roll(k, 1)) & (k > np.roll(k, -1)) & (k > 0.5 * k.max())) == bends


@given(st.integers(300, 3000), st.floats(-0.6, 0.6), st.floats(0, 6.28), st.floats(0, 6.28))
def test_curvature_at_a_place_ignores_sampling_start_and_pose(count, warp, start, angle):
    first = curve_from_points(eight(lap(1000))).rotated(angle).moved(0.02, -0.01)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    second = curve_from_points(eight(lap(count, warp, start)) @ turn + [0.02, -0.01])
    # Speed goes as the cube root of curvature, so this is a 0.01% change of speed.
    assert (curvature_errors(second, first) < 3e-4 * np.maximum(abs(second.curvature), 10)).all()


@pytest.mark.parametrize(
    ("points", "rms"),
    [
        (eight(lap(100)), 0.03),
        (eight(np.sort(np.random.default_rng(0).uniform(0, 2 * np.pi, 500))), 0.01),
        (np.repeat(eight(P), 3, axis=0), 0.01),
        (eight(np.linspace(0, 2 * np.pi + 0.03, 900)), 0.01),
        (eight(lap(2000)).round(6), 0.03),
        (eight(lap(2000)).round(4), 0.4),
        (eight(lap(2000)).round(3), 2),
        (jitter(eight(lap(2000)), 2e-4), 1.5),
        (jitter(eight(np.sort(np.random.default_rng(1).uniform(0, 2 * np.pi, 500))), 5e-5), 1.5),
        (jitter(eight(lap(100_000)), 1e-4), 2),
        (np.insert(eight(P), 200, jitter(np.tile(eight(P)[200], (100, 1)), 1e-4), axis=0), 0.3),
    ],
    ids=[
        "sparse",
        "uneven",
        "repeated",
        "overrun",
        "µm",
        "0.1mm",
        "mm",
        "noisy",
        "uneven-noisy",
        "dense-noisy",
        "dwelling",
    ],
)
def test_imperfect_lists_give_the_true_curvature(points, rms):
    curve = curve_from_points(points)
    assert_sound(curve)
    assert curve.closed
    assert farthest(curve.points[::5], EIGHT.points) < TOLERANCE
    assert np.sqrt(np.mean(curvature_errors(curve, EIGHT) ** 2)) < rms
    assert curve.sharpest < 1.15 * EIGHT.sharpest


@pytest.mark.parametrize(
    "corners",
    [
        SQUARE,
        polar(0.1, lap(3)),
        polar(0.1, lap(12)),
        polar(np.tile([0.1, 0.04], 5), lap(10)),
        polar(np.tile([0.1, 0.09], 30), lap(60)),
        np.vstack([polar(0.02, np.linspace(-1, 1, 30) * np.pi / 2), [[-0.2, 0.02], [-0.2, -0.02]]]),
    ],
    ids=["square", "triangle", "dodecagon", "star", "gear", "round-ended"],
)
def test_a_polygon_stays_that_polygon(corners):
    corners = np.vstack([corners, corners[:1]])
    curve = curve_from_points(corners)
    assert_sound(curve)
    assert farthest(corners, curve.points) < TOLERANCE
    assert farthest(curve.points[::5], along(corners, 2e-4)) < TOLERANCE


@pytest.mark.parametrize(
    ("points", "sharpest"),
    [
        (SQUARE, 550),
        (jitter(along([*SQUARE, SQUARE[0]]), 5e-5), 550),
        (polar(0.05 * (1 - np.cos(P)), P), 1500),
        (0.1 * polar(1, P) ** 3, 1500),
        (np.array([[0, 0], [0.1, 0], [0, 0]]), 1500),
    ],
    ids=["square", "noisy square", "cardioid", "astroid", "there and back"],
)
def test_corners_and_cusps_become_short_bounded_bends(points, sharpest):
    curve = curve_from_points(points)
    assert_sound(curve)
    assert 300 < curve.sharpest < sharpest
    assert np.mean(np.abs(curve.curvature) > 100) < 0.15
    assert farthest(points, curve.points) < TOLERANCE


def test_a_corner_is_the_same_bend_wherever_the_list_starts():
    first = curve_from_points(SQUARE)
    second = curve_from_points([[0.0123, -0.08], *SQUARE[1:], SQUARE[0]])
    assert curvature_errors(second, first).max() < 3e-3 * first.sharpest


@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=2, max_size=9, unique=True)
)
def test_any_typed_polyline_is_followed(corners):
    points = np.array(corners) / 100
    curve = curve_from_points(points)
    assert_sound(curve)
    assert farthest(points, curve.points) < 1.01 * TOLERANCE
    assert curve.sharpest < 2500


@pytest.mark.parametrize(
    ("points", "closed"),
    [
        (SQUARE, True),
        (polar(0.1, lap(30)), True),
        (polar(0.1, 0.95 * P), False),
        (builtin_curve("spiral").points[::20], False),
        ([[0, 0], [0.1, 0.1]], False),
        ([[0, 0], [0.09, 0], [0.1, 0]], False),
        ([[0, 0], [0.03, 0.05], [0.06, 0], [0.09, 0.05], [0.12, 0]], False),
    ],
)
def test_closed_or_open_is_detected(points, closed):
    curve = curve_from_points(points)
    assert curve.closed == closed
    if not closed:
        assert np.abs(curve.points[[0, -1]] - np.array(points)[[0, -1]]).max() < 1e-9


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([[0, 0]], "two or more"),
        ([[0, 0], [np.nan, 1]], "finite"),
        ([[0, 0, 0], [1, 1, 1]], "rows of finite x, y"),
        ([[0, 0], [0, 0]], "only 0 mm"),
        (1000 * SQUARE, "--scale 0.001"),
        ([[-1e308, 0], [1e308, 0]], "beyond an arm"),
        (np.random.default_rng(0).uniform(-0.1, 0.1, (5000, 2)), "limit is 100 m"),
    ],
)
def test_unusable_points_are_refused(points, cause):
    with pytest.raises(InputError, match=cause):
        curve_from_points(points)
