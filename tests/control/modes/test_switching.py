from itertools import permutations

import numpy as np
import pytest

import hman_control as hman
from hman_control.runtime import messages
from hman_sim.profile import SimProfile
from hman_sim.settings import PersonSettings
from tests.control.together import Together, person
from tests.support import shared

MODES = ("lead", "assist", "follow")
# The slew limit alone would allow 3 N a tick. A plain lap in lead mode shows about 1, and
# a free handle that flies into the side of the tunnel nearly 2.
SMOOTH = 2.0


@pytest.mark.parametrize("who", ["absent", "tracing"])
@pytest.mark.parametrize(("first", "second"), list(permutations(MODES, 2)))
def test_modes_switch_with_no_step_in_force(first, second, who):
    trial = Together(person(who), mode=first)
    trial.run(4.3)
    trial.adjust(mode=second)
    run = trial.run(1)
    assert abs(run.force[1] - run.force[0]) < 0.01
    assert run.largest_step < SMOOTH
    assert np.abs(np.diff(run.laps)).max() < 0.01


@pytest.mark.parametrize("mode", MODES)
def test_settings_change_with_no_step_in_force(mode):
    trial = Together(mode=mode, stiffness_n_per_m=300, tunnel_m=0.002)
    trial.run(2, each_tick=lambda _: trial.steer(0.0, 0.012))
    for change in (
        {"stiffness_n_per_m": 1500},
        {"tempo": 2},
        {"tunnel_m": 0.02},
        {"stiffness_n_per_m": 0},
    ):
        trial.adjust(**change)
        assert trial.run(1).largest_step < 0.6, change


@pytest.mark.parametrize("mode", MODES)
def test_pausing_and_resuming_make_no_step_in_force(mode):
    trial = Together(person("limp"), mode=mode, path="personal")
    trial.run(2.5)
    trial.send(messages.Pause(on=True))
    pausing = trial.run(2.5)
    assert trial.last.state == "paused"
    assert abs(pausing.force[-1]) < 0.1
    trial.send(messages.Pause(on=False))
    resuming = trial.run(3)
    assert trial.last.state == "tracing"
    assert max(pausing.largest_step, resuming.largest_step) < SMOOTH


@pytest.mark.parametrize("mode", ["assist", "follow"])
def test_resuming_does_not_fight_a_person_who_traced_on(mode):
    trial = Together(person(), mode=mode)
    trial.run(4)
    trial.send(messages.Pause(on=True))
    trial.run(3)
    trial.send(messages.Pause(on=False))
    assert np.abs(trial.run(3).force).max() < 4


@pytest.mark.parametrize("mode", MODES)
def test_the_fastest_real_subject_trips_no_monitor(mode):
    trace = hman.read_trace(shared("data/eight/s01.csv"))
    robot = SimProfile(person=PersonSettings().replaying(trace.t, trace.xy))
    trial = Together(robot, of=hman.train(trace, "eight"), mode=mode, path="personal")
    assert trial.run(15).laps[-1] > 6
