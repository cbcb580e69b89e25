import numpy as np
import pytest

from hman_control.control.safety.stage import YIELDING_FORCE
from hman_control.curves.builtin import builtin_curve
from hman_control.runtime import messages
from hman_sim.profile import SimProfile
from hman_sim.settings import Plant
from tests.control.together import Together, person


@pytest.mark.parametrize(
    "settings", [{}, {"tempo": 1.6}, {"stiffness_n_per_m": 300}, {"adapt": True}]
)
@pytest.mark.parametrize("preset", ["ideal", "realistic"])
def test_it_waits_for_a_person_who_holds_back_and_resumes_without_a_lunge(settings, preset):
    trial = Together(SimProfile(plant=Plant(preset=preset)), **settings)
    free = trial.run(5)
    trial.world.person.behave("resisting")
    trial.run(2)
    waiting = trial.run(2)
    assert np.ptp(waiting.laps) < 0.002
    assert np.abs(waiting.force).max() < YIELDING_FORCE + 0.5

    trial.world.person.behave("absent")
    released = trial.run(4)
    # A cable leaves a fifth less damping to catch the handle with.
    slack = 1.0 if preset == "ideal" else 1.1
    assert np.abs(released.true_v[:30]).max() < 0.19 * slack
    assert np.abs(released.true_v).max() < 1.05 * np.abs(free.true_v).max()
    assert released.largest_step < 2.0 * slack
    assert np.ptp(released.laps) > 0.7


def test_fixed_timing_never_waits():
    free, held = Together(), Together(person("resisting"), fixed_timing=True)
    assert held.run(3).laps[-1] == pytest.approx(free.run(3).laps[-1], abs=1e-3)


def test_a_pause_does_not_wrench_a_person_who_traces_on():
    trial = Together(person())
    trial.run(5)
    trial.send(messages.Pause(on=True))
    assert np.abs(trial.run(2).force).max() < 14


@pytest.mark.parametrize("moment", [1.2, 1.7, 2.3, 2.9])
def test_it_yields_to_a_person_who_stops_dead(moment):
    trial = Together()
    trial.run(moment)
    trial.world.person.behave("resisting")
    force = np.abs(trial.run(2).force)
    assert force.max() < 13
    assert force[30:].max() < YIELDING_FORCE + 1.5


def test_it_joins_a_fast_person_who_is_already_under_way():
    trial = Together(person(v_c=0.39), curve=builtin_curve("ellipse"))
    assert not trial.ended
    assert trial.last.t < 8
