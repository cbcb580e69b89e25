"""The trial runner's states, and what voids a go-ahead."""

import random
from concurrent.futures import Future

import pytest

import hman_control as hman
from hman_control.experiment.runner import CalledOffError, GoAhead

SPEC = hman.TrialSpec.tracing(None, "circle", mode="free", lap_s=4, duration=0.3)


@pytest.fixture
def runner():
    with hman.Session(simulated_time=True, publish=None) as session:
        yield hman.TrialRunner(session)


def states(runner, seconds):
    """Return the states that it goes through."""
    seen = []
    for _ in range(round(10 * seconds)):
        runner.poll()
        seen += [runner.state] * (seen[-1:] != [runner.state])
        runner.session.pump()
    return seen


def test_a_trial_is_planned_rested_for_asked_for_counted_down_and_run(runner, tmp_path):
    task = Future()
    begun = runner.submit(SPEC, tmp_path / "t.csv", task, countdown=1, ask_first=True, waits=True)
    runner.rest(1)
    assert states(runner, 2) == ["resting", "planning"]
    task.set_result(SPEC.plan(runner.session.profile))
    assert states(runner, 5) == ["waiting"]
    with pytest.raises(hman.InputError, match="under way"):
        runner.submit(SPEC, tmp_path / "other.csv")
    runner.proceed()
    assert states(runner, 4) == ["countdown", "running", "idle"]
    assert begun.result().metadata.ended.outcome == "completed"


def suspend(runner):
    for _ in range(25):
        runner.session.pump()


def stop_and_reset(runner):
    runner.session.stop()
    runner.session.pump()
    runner.reset()


@pytest.mark.parametrize("waits", [True, False])
@pytest.mark.parametrize("how", [hman.TrialRunner.hold, suspend, stop_and_reset, "leave"])
def test_a_withdrawn_go_ahead_starts_nothing(runner, tmp_path, how, waits):
    present = [True]
    runner.proceed(GoAhead(0, lambda: present[0]))
    begun = runner.submit(SPEC, tmp_path / "t.csv", countdown=1, waits=waits)
    assert states(runner, 0.5) == ["countdown"]
    present.insert(0, False) if how == "leave" else how(runner)
    assert states(runner, 3) == ["waiting" if waits else "idle"]
    assert not list(tmp_path.iterdir())
    if waits:
        runner.proceed()
        assert states(runner, 0.9) == ["countdown"]
    else:
        assert isinstance(begun.exception(), CalledOffError)


def test_a_remote_runner_takes_only_a_clients_go_ahead(runner, tmp_path):
    remote = hman.TrialRunner(runner.session, remote=True)
    remote.submit(SPEC, tmp_path / "t.csv", waits=True)
    with pytest.raises(hman.InputError, match="from the page"):
        remote.proceed()
    assert states(remote, 1) == ["waiting"]


def test_a_stop_during_a_reset_stays_in_force(runner):
    asked = GoAhead(runner.session.stops)
    runner.session.stop()
    with pytest.raises(CalledOffError):
        runner.reset(asked=asked)
    assert states(runner, 0.3)[-1] == "halted"


@pytest.mark.parametrize("seed", range(10))
def test_no_trial_ever_begins_without_a_standing_go_ahead_and_a_whole_countdown(
    runner, tmp_path, seed
):
    rng, session, begun, agreed = random.Random(seed), runner.session, None, None
    runner.hold()
    for number in range(400):
        if begun is None or (begun.done() and runner.state != "running"):
            begun = runner.submit(SPEC, tmp_path / f"{number}.csv", countdown=0.5, waits=True)
        action = rng.choices(["proceed", "hold", "stop", "reset", ""], [3, 1, 1, 4, 30])[0]
        if action == "proceed":
            runner.proceed()
            agreed = runner.now
        elif action in ("hold", "stop"):
            runner.hold() if action == "hold" else session.stop()
            agreed = None
        elif action == "reset" and session.task is None:
            runner.reset()
        waiting = not begun.done()
        runner.poll()
        if waiting and begun.done():
            assert agreed is not None
            assert runner.now - agreed > 0.5 - 1e-9
        session.pump()
    assert list(tmp_path.glob("*.csv"))


@pytest.mark.parametrize("countdown", [0, 1])
def test_an_exception_leaves_no_trial_armed_and_the_runner_usable(runner, tmp_path, countdown):
    with pytest.raises(ZeroDivisionError):
        runner.run(
            runner.submit(SPEC, tmp_path / "a.csv", countdown=countdown), between=lambda: 1 / 0
        )
    assert "running" not in states(runner, 3)
    runner.reset()
    runner.proceed()
    for name in "bc":
        trial = runner.run(runner.submit(SPEC, tmp_path / f"{name}.csv"))
        assert trial.metadata.ended.outcome == "completed"
        suspend(runner)  # Work between two runs withdraws nothing.
