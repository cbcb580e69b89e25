import numpy as np
import pytest

from hman_control.control.modes.guidance import WAITING_FORCE
from hman_control.runtime import messages
from tests.control.together import Together, person


@pytest.mark.parametrize(
    "settings", [{}, {"tempo": 1.6}, {"stiffness_n_per_m": 300}, {"adapt": True}]
)
def test_it_waits_for_a_person_who_holds_back_and_resumes_without_a_lunge(settings):
    trial = Together(**settings)
    free = trial.run(5)
    trial.world.person.behave("resisting")
    trial.run(2)
    waiting = trial.run(2)
    assert np.ptp(waiting.laps) < 0.002
    assert np.abs(waiting.force).max() < WAITING_FORCE + 0.5

    trial.world.person.behave("absent")
    released = trial.run(4)
    assert np.abs(released.true_v[:30]).max() < 0.19
    assert np.abs(released.true_v).max() < 1.05 * np.abs(free.true_v).max()
    assert released.largest_step < 2.0
    assert np.ptp(released.laps) > 0.7


def test_fixed_timing_never_waits():
    free, held = Together(), Together(person("resisting"), fixed_timing=True)
    assert held.run(3).laps[-1] == pytest.approx(free.run(3).laps[-1], abs=1e-3)


def test_a_pause_does_not_wrench_a_person_who_traces_on():
    trial = Together(person())
    trial.run(5)
    trial.send(messages.Pause(on=True))
    assert np.abs(trial.run(2).force).max() < 14
