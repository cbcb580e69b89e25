from itertools import product

import pytest

from hman_control import InputError, check
from hman_control.commissioning.closing import closing_finding
from hman_control.commissioning.dialogue import Dialogue
from hman_control.commissioning.link_quality import time_round_trips
from hman_control.commissioning.procedure import Procedure
from hman_drivers.profile import Dynamics
from hman_drivers.registry import parse_profile
from scripts.harness.lab_member import LabMember, guided, hidden_plant
from scripts.harness.processes import EmulatorProcess
from tests.commissioning.counting_robot import CountingRig, Countless
from tests.support import hman

MEASURED = {"metres_per_count": 1e-5, "newtons_at_full_drive": 20.0}


def miswirings(part):
    names = f"reversed_{part}_0", f"reversed_{part}_1", f"swapped_{part}s"
    chosen = product((False, True), repeat=3)
    return [tuple(n for n, on in zip(names, each, strict=True) if on) for each in chosen][1:]


def checked(rig, member=None, **keys):
    profile = Countless(**MEASURED | keys)
    return check(profile, answer=member or LabMember(rig), simulated_time=True)


def failed(report):
    return [finding.item for finding in report.failures]


def test_a_sound_robot_passes_with_a_small_slow_push():
    rig = CountingRig({})
    report = checked(rig)
    assert not report.failures
    assert report["strength"].status == "passed"
    assert 0.6 < rig.peak_force < 2
    assert rig.peak_speed < 0.08


@pytest.mark.parametrize("faults", [*miswirings("encoder"), ("frozen_encoder_1",)], ids="+".join)
def test_encoder_faults_are_named_and_nothing_is_powered(faults):
    rig = CountingRig({"faults": [*faults, "reversed_motor_0"]})
    report = checked(rig)
    assert failed(report) == ["encoders"]
    assert report["encoders"].faults == faults
    assert report["motors"].status == "skipped"
    assert rig.peak_force == 0


@pytest.mark.parametrize("faults", miswirings("motor"), ids="+".join)
def test_motor_faults_are_named_and_nothing_runs_away(faults):
    rig = CountingRig({"faults": faults})
    report = checked(rig)
    assert failed(report) == ["motors"]
    assert report["motors"].faults == faults
    assert ("plugs" in report["motors"].fix) == ("swapped_motors" in faults)
    assert rig.peak_speed < 0.08


@pytest.mark.parametrize("side", [0, 1])
def test_a_dead_motor_is_named(side):
    rig = CountingRig({"coulomb_n": [0.4, 0.7]})
    rig.motor_gains = float(side), 1.0 - side
    assert checked(rig)["motors"].faults == (f"dead_motor_{side}",)


@pytest.mark.parametrize("believed", [1.04e-5, 0.25e-5, 1e-4, None])
def test_a_wrong_or_missing_length_scale_fails_unpowered(believed):
    rig = CountingRig({})
    report = checked(rig, metres_per_count=believed)
    assert failed(report) == ["scale"]
    assert "is about 1e-05" in report["scale"].fix
    assert rig.peak_force == 0


@pytest.mark.parametrize("seed", range(6))
def test_sticking_does_not_pass_for_mass(seed):
    plant = hidden_plant(seed)
    scales = {key: plant[key] for key in MEASURED}
    dynamics = Dynamics(**{key: tuple(plant[key]) for key in plant.keys() - scales})
    assert not checked(CountingRig(plant), dynamics=dynamics, **scales).failures


@pytest.mark.parametrize("believed", [10.0, 40.0])
def test_a_wrong_force_scale_fails(believed):
    assert failed(checked(CountingRig({}), newtons_at_full_drive=believed)) == ["strength"]


def test_an_unmeasured_force_scale_and_a_wrong_home_fail_unpowered():
    rig = CountingRig({})
    assert failed(checked(rig, newtons_at_full_drive=None)) == ["motors"]
    assert failed(checked(rig, origin="home", home_to_centre_m=(0.03, 0.0))) == ["centre"]
    assert rig.peak_force == 0


@pytest.mark.parametrize("reply", [None, "", "n", "yesterday"])
def test_only_a_yes_powers_the_motors(reply):
    rig = CountingRig({})
    with pytest.raises(InputError):
        checked(rig, LabMember(rig, power=[reply]))
    assert rig.peak_force == 0


def test_a_push_on_a_stuck_handle_grows_only_with_consent():
    rig = CountingRig({"coulomb_n": [8, 8]})
    report = checked(rig, LabMember(rig, stronger=["n"]))
    assert "hardly moved at 2.9 N" in report["motors"].seen
    assert rig.peak_force <= 2.9


def test_the_command_exits_with_3_and_gives_the_fix(tmp_path):
    (tmp_path / "sim.toml").write_text('driver = "sim"\nplant.faults = ["swapped_motors"]')
    done = hman("check", "--robot", tmp_path / "sim.toml", "--simulated-time")
    assert done.returncode == 3
    assert "exchange the two motors' plugs" in done.stdout


@pytest.mark.realtime
def test_the_command_passes_a_sound_emulator(tmp_path):
    with EmulatorProcess("serial", tmp_path, plant=hidden_plant(5)) as emulator:
        member = LabMember(emulator)
        status, report, _ = guided(member, "check", "--robot", emulator.profile_path, "--yes")
        assert status == 0, report
        assert [line.split()[0] for line in report.splitlines()] == ["passed"] * 10
        assert member.asked[0] == "centred"
        assert "power" not in member.asked
        assert emulator.do("truth")["peak_force"] < 3


@pytest.mark.realtime
def test_a_robot_that_keeps_pushing_after_a_close_fails_and_is_zeroed(tmp_path):
    with EmulatorProcess("imperial", tmp_path) as emulator:
        emulator.do("keep_drive")
        profile = parse_profile(emulator.profile)
        with Procedure(Dialogue(LabMember(emulator), None), 100, simulated_time=False) as procedure:
            procedure.connect(profile)
            procedure.require_consent(True, "")
            finding = closing_finding(procedure, profile, 2.9)
        assert finding.status == "failed"
        assert "went on for" in finding.seen
        assert emulator.do("truth")["zero_since"] is not None


def test_a_slow_link_fails(tmp_path):
    with EmulatorProcess("imperial", tmp_path, link_delay_s=0.036) as emulator:
        _, trips, losses = time_round_trips(parse_profile(emulator.profile), 0.01)
        assert (trips.status, losses.status) == ("failed", "passed")
        assert float(trips.seen.split()[0]) >= 36
        assert emulator.do("truth")["peak_force"] == 0


@pytest.mark.parametrize("pull", [(-4.9, 0), (-1.5, 0), (0, -1.5), (-1.2, -1.2)])
def test_a_handle_that_is_pulled_is_not_called_miswired(pull):
    rig = CountingRig({})
    member = LabMember(rig)

    def answer(question):
        if question.topic == "power":
            command = rig.command

            def pulled(impedance):
                rig.do("push", *pull, 0.01)
                return command(impedance)

            rig.command = pulled
        return member(question)

    (failure,) = checked(rig, answer).failures
    assert (failure.item, failure.faults) == ("motors", ())
    assert failure.fix.startswith("Check that nothing pulls the handle and the table is level")
    assert "power off" not in failure.fix
