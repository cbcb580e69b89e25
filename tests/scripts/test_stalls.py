from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from hman_control.files.trials.metadata import Ending
from scripts.harness.stalls import ATTEMPTS, HostStalled, abandon_if_stalled, repeated_if_stalled

STALL = "the supervisor was silent for 40 ms"


def attempts(*outcomes):
    return Mock(side_effect=outcomes, __name__="scene")


def emulator(zero_since):
    return SimpleNamespace(do=lambda _: {"zero_since": zero_since})


@pytest.mark.parametrize("kind", [AssertionError, RuntimeError])
def test_a_violation_that_mentions_the_watchdog_fails_at_once(kind):
    scene = attempts(kind(f"the motors stayed on, though the watchdog tripped: {STALL}"), "passed")
    with pytest.raises(kind, match="stayed on"):
        repeated_if_stalled(scene)()
    assert scene.call_count == 1


def test_a_stalled_scene_is_set_again_but_not_for_ever():
    with pytest.warns(UserWarning, match=STALL):
        assert repeated_if_stalled(attempts(HostStalled(STALL), "passed"))() == "passed"
    scene = attempts(*[HostStalled(STALL)] * ATTEMPTS, "passed")
    with pytest.warns(UserWarning, match=STALL), pytest.raises(HostStalled):
        repeated_if_stalled(scene)()


@pytest.mark.parametrize(
    ("released", "robot", "raised"),
    [
        (True, None, HostStalled),
        (True, emulator(1.0), HostStalled),
        (False, emulator(1.0), HostStalled),
        (False, None, AssertionError),
        (True, emulator(None), AssertionError),
        (False, emulator(None), AssertionError),
    ],
)
def test_an_attempt_is_abandoned_only_with_the_motors_at_zero(released, robot, raised):
    with pytest.raises(raised):
        abandon_if_stalled(Ending("fault", STALL, released), robot)


@pytest.mark.parametrize(
    "reason",
    ["the servo process died", "the link has been silent for 0.5 s. It has no watchdog"],
)
def test_no_other_fault_counts_as_a_stall(reason):
    abandon_if_stalled(Ending("fault", reason, True))
