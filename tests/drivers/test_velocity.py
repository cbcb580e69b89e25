import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hman_drivers.velocity import LAG, VelocityEstimator

RATES = [100, 200, 500, 1000, 2000]


def estimate(t, x):
    estimator = VelocityEstimator(t[0], x[0], -x[0])
    vx, vy = np.array([estimator.update(*sample) for sample in zip(t, x, -x, strict=True)]).T
    assert (vx == -vy).all()
    return vx


@given(st.lists(st.floats(0, 0.02), min_size=1, max_size=5), st.floats(-5, 5))
def test_constant_acceleration_is_exact_however_uneven_the_samples(steps, acceleration):
    t = np.cumsum([*steps, 0.005] * 60)
    velocity = estimate(t, 0.3 * t + acceleration * t**2 / 2)
    assert velocity[-1] == pytest.approx(0.3 + acceleration * t[-1], abs=1e-4)


@pytest.mark.parametrize("rate", RATES)
def test_encoder_steps_cost_a_few_millimetres_a_second(rate):
    t = np.arange(rate) / rate
    velocity = estimate(t, np.round(0.01234 * t / 1e-5) * 1e-5)
    assert np.abs(velocity[rate // 5 :] - 0.01234).max() < 0.002


@pytest.mark.parametrize("rate", RATES)
def test_the_lag_is_no_more_than_stated(rate):
    t, turn = np.arange(2 * rate) / rate, 2 * np.pi * 6
    velocity = estimate(t, np.sin(turn * t))
    lag = -np.angle(np.sum((velocity * np.exp(-1j * turn * t))[rate:])) / turn
    assert LAG / 3 < lag <= LAG
