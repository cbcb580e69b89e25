"""A quick slice of the fault campaign. Release times are the campaign's to judge, not a test's."""

import sys

import pytest

from scripts.faults import live, simulated
from tests.drivers.articares.stand_in import require_dotnet
from tests.wall_clock import retried_if_stalled

posix = pytest.mark.skipif(sys.platform == "win32", reason="these faults are POSIX signals")


@pytest.mark.parametrize("state", simulated.STATES)
def test_every_kind_of_fault_breaks_no_limit_and_loses_no_sample(tmp_path, state):
    for seed, kind in enumerate(simulated.KINDS):
        case = simulated.run_case(100 * len(state) + seed, tmp_path, kind, state)
        assert (case.violations, case.lost) == ([], 0), case


def test_the_campaign_notices_a_missing_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("hman_control.control.safety.stage.shortened", lambda x, y, _: (x, y))
    cases = [simulated.run_case(seed, tmp_path, "shove", "approaching") for seed in range(4)]
    assert any("force slew" in case.violations for case in cases)


@posix
@pytest.mark.realtime
@pytest.mark.parametrize(
    ("driver", "kind", "says"),
    [
        ("imperial", "ctrl_c_twice", "interrupted"),
        ("imperial", "closed_terminal", "terminal closing"),
        ("imperial", "kill_supervisor", ""),
        ("imperial", "kill_servo", "servo process died"),
        ("imperial", "freeze_supervisor", "supervisor was silent"),
        ("imperial", "freeze_servo", "servo process was silent"),
        ("imperial", "silence", "MAY STILL BE POWERED"),
        ("serial", "kill_servo", "motors are at zero"),
        ("serial", "garbage", "trial so far"),
        ("zmq", "sigterm", "motors are at zero"),
        ("zmq", "drop", "was dropped"),
        ("articares", "kill_servo", "motors are at zero"),
    ],
)
@retried_if_stalled
def test_the_motors_end_at_zero_and_the_trial_is_kept(tmp_path, driver, kind, says):
    if driver == "articares":
        require_dotnet()
    case = live.run_case(driver, kind, tmp_path)
    assert (case.violations, case.lost) == ([], 0), case
    assert says in case.message, case
    assert case.missing < 1
