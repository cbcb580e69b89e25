import numpy as np
import pytest

import hman_control as hman
from hman_control.control.robot_model import RobotModel
from hman_control.control.speed_profiles import dry_run, generator_for
from hman_control.curves.alignment import align
from hman_control.curves.builtin import builtin_curve
from hman_drivers.robot import Description
from hman_sim.profile import SimProfile
from tests.control.together import EVERY_MOTION, model

PROFILES = ("learned", "power-law", "constant", "inverse")
ELLIPSE = builtin_curve("ellipse")


@pytest.mark.parametrize(("method", "path"), EVERY_MOTION)
@pytest.mark.parametrize("name", ["eight", "spiral"])
def test_profiles_share_the_learned_lap_time_and_path(name, method, path):
    curve = builtin_curve(name)
    learned, *others = (
        dry_run(
            generator_for(model(method), curve, hman.Settings(path=path, profile=profile))[0],
            3 if curve.closed else 1,
        )
        for profile in PROFILES
    )
    points = learned.motions[:, :2] @ [1, 1j]
    for run in others:
        assert run.lap_time == pytest.approx(learned.lap_time, rel=1e-3)
        apart = np.abs((run.motions[::40, :2] @ [1, 1j])[:, None] - points).min(axis=1)
        assert apart.max() < 0.001


@pytest.mark.parametrize(
    ("profile", "exponent", "slope"),
    [
        ("power-law", None, -1 / 3),
        ("power-law", np.float64(0.6), -0.6),
        ("constant", None, 0),
        ("inverse", None, 1 / 3),
    ],
)
def test_generated_speed_has_the_exponent(profile, exponent, slope):
    trace = hman.generate(model(), ELLIPSE, profile=profile, exponent=exponent, tempo=0.5)
    speed = np.hypot(*np.gradient(trace.xy, trace.t, axis=0).T)
    curvature = ELLIPSE.sample(np.abs(ELLIPSE.curvature), align(ELLIPSE, trace.xy).s)
    assert np.polyfit(np.log(curvature), np.log(speed), 1)[0] == pytest.approx(slope, abs=0.01)
    assert np.hypot(trace.columns["vx"], trace.columns["vy"]) == pytest.approx(speed, rel=0.01)
    assert trace.duration == pytest.approx(2 * hman.generate(model(), ELLIPSE).duration, abs=0.02)


def test_seeking_gives_the_motion_of_a_run():
    generator = generator_for(model(), ELLIPSE, hman.Settings(path="personal", profile="inverse"))[
        0
    ]
    motion = generator.step(7.3)
    assert generator.seek(generator.s) == pytest.approx(motion, abs=1e-6)


@pytest.mark.parametrize("name", ["ellipse", "spiral"])
def test_one_slowdown_gives_equal_achieved_lap_times(name, tmp_path):
    robot = SimProfile()
    rig, extent = RobotModel(robot, Description("", 28.0, 0.007), 0.01), hman.Extent(laps=2)
    tasks = [
        hman.tracing_task(model(), name, hman.Settings(profile=each, tempo=3), extent, robot)
        for each in PROFILES
    ]
    factor = hman.common_slowdown(tasks, rig)
    assert factor < 1
    trials = [
        hman.trace(
            model(),
            name,
            tmp_path / f"{each}.csv",
            laps=2,
            profile=each,
            tempo=3 * factor,
            publish=None,
            simulated_time=True,
        )
        for each in PROFILES
    ]
    assert [trial.metadata.settings["slowed_percent"] for trial in trials] == [0] * 4
    lap_times = [trial.summary.lap_s for trial in trials]
    assert max(lap_times) / min(lap_times) < 1.005


@pytest.mark.parametrize(
    "bad",
    [
        {"exponent": 0.3},
        {"profile": "inverse", "exponent": float("nan")},
        {"profile": "constant", "variability_seed": 1},
        {"adapt": True, "fixed_timing": True},
        {"tunnel_m": -1},
        {"pace_tolerance": 1},
    ],
)
def test_settings_that_make_no_sense_are_refused(bad):
    with pytest.raises(hman.InputError):
        hman.Settings().changed(**bad)
