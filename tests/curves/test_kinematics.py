import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hman_control.curves.kinematics import kinematics
from hman_control.curves.trace import Trace
from hman_drivers.errors import InputError


def circle(t, radius=0.05, speed=0.2):
    angle = speed / radius * t
    return radius * np.column_stack([np.cos(angle), np.sin(angle)])


@given(st.sampled_from([30, 85, 100, 500, 2000]), st.floats(0.03, 0.15), st.sampled_from([-1, 1]))
def test_any_sampling_gives_the_circles_speed_and_signed_curvature(rate, radius, side):
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, 2 * rate)
    t = (np.arange(2 * rate) + jitter) / rate
    motion = kinematics(Trace(t + 1000, circle(t, radius) * [1, side]))
    assert np.diff(motion.t) == pytest.approx(0.01)
    assert motion.speed[10:-10] == pytest.approx(0.2, rel=2e-3)
    assert motion.curvature[10:-10] == pytest.approx(side / radius, rel=0.02)


@pytest.mark.parametrize("rate", [100, 1000])
@pytest.mark.parametrize("count_m", [1e-5, 1e-4])
def test_encoder_counts_are_smoothed_away(rate, count_m):
    t = np.arange(10 * rate) / rate
    trace = Trace(t, np.round(circle(t, speed=0.11) / count_m) * count_m)
    assert kinematics(trace, cutoff_hz=None).curvature.std() > 5
    assert kinematics(trace).curvature[20:-20].std() < 1.5
    assert kinematics(trace).curvature.mean() == pytest.approx(20, rel=0.01)


def test_a_clean_trace_is_not_filtered():
    t = np.arange(300) / 100
    assert kinematics(Trace(t, circle(t))).cutoff_hz is None


def test_a_gap_is_marked_and_bridged_without_swinging_out():
    t = np.concatenate([np.arange(200), np.arange(900, 1100)]) / 100
    motion = kinematics(Trace(t, circle(t)))
    assert np.hypot(*motion.xy.T).max() < 0.0501
    assert not motion.measured[200:900].any()
    assert motion.speed[motion.moving] == pytest.approx(0.2, rel=1e-3)


def test_the_active_span_drops_rest_and_keeps_a_trace_that_is_already_cut():
    t = np.arange(800) / 100
    motion = kinematics(Trace(t, circle(np.clip(t, 2, 6))))
    assert motion.t[motion.active][[0, -1]] == pytest.approx([2, 6], abs=0.02)
    uneven = kinematics(Trace(t, circle(t - 0.1 * np.sin(3 * t))))
    assert uneven.active == slice(0, 800)


@pytest.mark.parametrize("t", [np.arange(3) / 2, np.arange(20) / 1000, np.arange(20) * 1e9])
def test_too_short_and_too_long_are_refused(t):
    with pytest.raises(InputError, match="needs at least"):
        kinematics(Trace(t, circle(t)))
