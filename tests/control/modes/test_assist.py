import numpy as np
import pytest

from hman_control.control.adaptation.fading import LEAST, HelpFading
from hman_control.control.safety.stage import YIELDING_FORCE
from hman_control.curves.builtin import builtin_curve
from tests.control.together import EVERY_MOTION, Together, model, person
from tests.learning.people import EIGHT


def steering(trial, tempo, aside=0.0):
    """Return a tick's work for a hand that moves on at a multiple of the learned pace."""
    generator = model().generator(EIGHT)
    generator.seek(trial.last.laps * EIGHT.length)

    def each_tick(_):
        generator.step(tempo * trial.period)
        trial.steer(generator.s, aside)

    return each_tick


def along(run):
    return (run.force * np.conj(run.ref_v) / np.abs(run.ref_v)).real


@pytest.mark.parametrize(("tempo", "aside"), [(1.0, 0.0), (0.85, 0.004), (1.2, -0.004)])
def test_there_is_no_force_at_all_inside_the_tunnel(tempo, aside):
    trial = Together(mode="assist")
    hand = steering(trial, tempo, aside)
    trial.run(1, each_tick=hand)
    assert not trial.run(5, each_tick=hand).force.any()


@pytest.mark.parametrize(("tempo", "sign"), [(0.4, 1), (2.0, -1)])
def test_a_slow_person_is_helped_on_and_a_hasty_one_held_back(tempo, sign):
    trial = Together(mode="assist", fade=False)
    hand = steering(trial, tempo)
    trial.run(2, each_tick=hand)
    push = sign * along(trial.run(3, each_tick=hand))
    assert 2 < push.mean() < YIELDING_FORCE + 4


def test_a_person_outside_the_tunnel_is_pushed_back_to_it():
    trial = Together(mode="assist", tunnel_m=0.002, pace_tolerance=0.6)
    hand = steering(trial, 1.0, aside=0.008)
    trial.run(1, each_tick=hand)
    run = trial.run(2, each_tick=hand)
    assert (run.force * np.conj(run.ref - run.xy)).real.min() > 0
    assert np.abs(run.force).mean() > 2


@pytest.mark.parametrize(("method", "path"), EVERY_MOTION)
@pytest.mark.parametrize(("who", "curve"), [("absent", "eight"), ("limp", "spiral")])
def test_an_absent_or_limp_person_is_brought_round_with_no_fading(who, curve, method, path):
    trial = Together(
        person(who), builtin_curve(curve), model(method), laps=2, mode="assist", path=path
    )
    run = trial.run(40)
    assert trial.ended.ending.outcome == "completed"
    assert run.laps[-1] > (2 if curve == "eight" else 0.99)
    assert np.abs(run.xy - run.ref).max() < 0.018
    assert trial.controller._context.fading.level == 1


def test_it_waits_for_a_person_who_holds_back():
    trial = Together(person("resisting"), mode="assist")
    assert np.abs(trial.run(4).force).max() < YIELDING_FORCE + 1
    trial.world.person.behave("absent")
    assert np.abs(trial.run(1).true_v).max() < 0.2


def test_help_fades_for_a_good_person_and_returns_when_they_let_go():
    trial, levels = Together(mode="assist"), []
    hand = steering(trial, 1.0)
    for lap in range(4):
        trial.run(laps=lap + 0.9, each_tick=hand)
        levels.append(trial.last.help)
    assert levels == pytest.approx([1, 0.7, 0.49, 0.343])
    trial.world.person.let_go()
    trial.run(laps=5.8)
    assert trial.last.help == 1


def levels_after(shares, fades=True):
    """Return the level after each lap, of which some share is spent outside in short spells."""
    fading, levels = HelpFading(1.0), []
    for share in shares:
        for tick in range(256):
            fading.update(tick % 32 < 32 * share, 1 / 256, 0.02, fades)
        levels.append(fading.level)
    return levels


def test_help_follows_the_persons_need():
    assert levels_after([0.4] * 5) == pytest.approx([1] * 5)
    assert levels_after([0.0] * 5, fades=False) == [1] * 5
    improving = levels_after([0.5, 0.4, 0.3, 0.2, 0.1, 0, 0, 0, 0, 0.5, 0.5])
    assert improving[:9] == sorted(improving[:9], reverse=True)
    assert improving[8] == pytest.approx(LEAST)
    assert improving[-1] == 1
