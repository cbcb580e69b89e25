from time import perf_counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hman_control.runtime.realtime import Deadlines, next_slot


@given(st.floats(0, 0.2), st.sampled_from([0.001, 0.01]))
def test_the_next_deadline_is_on_the_grid_and_never_a_burst(late, period):
    following = next_slot(5.0, period, 5.0 + late)
    slots = (following - 5.0) / period
    assert slots == pytest.approx(round(slots))
    assert period / 2 - 1e-9 <= following - (5.0 + late) <= 1.5 * period + 1e-9


def test_no_tick_comes_early():
    began, deadlines = perf_counter(), Deadlines(0.002)
    for count in range(50):
        assert deadlines.wait() >= 0
        assert perf_counter() - began >= 0.002 * (count + 0.5)
