import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hman_control as hman
from hman_control.control.recording import LapCounter


def counted(curve, *stops):
    """Return the count after each of many small steps along the curve, through these shares."""
    shares = np.interp(np.linspace(0, 1, 2000), np.linspace(0, 1, len(stops)), stops)
    counter = LapCounter(curve)
    return [counter.update(x, y) for x, y in curve.sample(curve.points, shares * curve.length)]


@given(st.sampled_from(["eight", "ellipse", "limacon"]), st.floats(0, 1), st.sampled_from([2, -2]))
def test_laps_are_counted_from_any_start_and_in_either_direction(name, start, laps):
    assert counted(hman.load_curve(name), start, start + laps)[-1] == pytest.approx(2, abs=0.12)


@pytest.mark.parametrize("stops", [(0, 1), (1, 0), (0.2, 0, 0.98), (0.1, 1)])
def test_an_open_curve_is_done_at_its_far_end_and_not_before(stops):
    laps = counted(hman.load_curve("spiral"), *stops)
    assert laps[-1] >= 1
    assert max(laps[:-100]) < 1


@pytest.mark.parametrize("reverse", [False, True])
def test_a_recording_of_the_spiral_ends_by_itself(tmp_path, reverse):
    curve = hman.load_curve("spiral", reverse=reverse)
    trial = hman.record(curve, tmp_path / "r.csv", robot="sim", simulated_time=True, publish=None)
    assert 5 < trial.trace.duration < 12
