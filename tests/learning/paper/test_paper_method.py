import pickle
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from hman_control.curves.builtin import BUILTIN_NAMES, builtin_curve
from hman_control.curves.trace import Trace
from hman_control.files.traces import read_trace
from hman_control.learning.paper.model import PaperModel
from hman_control.learning.paper.samples import samples
from hman_control.learning.paper.training import train as train_paper
from hman_control.learning.paper.tuning import ForecastError
from hman_control.reports.figures.path import velocity_field, velocity_field_figure
from hman_control.reports.figures.style import render_figure
from hman_drivers.errors import InputError
from scripts.harness.synthetic import lawful
from scripts.paper.plain_objective import plain_objective
from scripts.paper.published import SETTINGS
from tests.support import shared, yardstick

EIGHT = builtin_curve("eight")


def person(curve=EIGHT, seconds=12):
    return lawful(curve, seconds, tempo_sd=0.03, wobble_m=0.003)


def run(generator, steps, dt=0.01):
    return np.array([generator.seek(0)] + [generator.step(dt) for _ in range(steps)])


@pytest.fixture(scope="module")
def model():
    return train_paper([person()], [EIGHT])


@pytest.mark.parametrize("subject", SETTINGS)
def test_the_authors_settings_give_the_authors_run(subject):
    trace = read_trace(shared(f"data/eight/s{subject:02}.csv"))
    theirs = read_trace(shared(f"data/eight/s{subject:02}.authors-elm.csv"))
    ours = run(train_paper([trace], [EIGHT], c_and_lambda=SETTINGS[subject]).generator(EIGHT), 1500)
    traces = np.c_[theirs.t, theirs.xy][:1501], np.c_[theirs.t[:1501], ours[:, :2]]
    assert yardstick().compare(*traces, EIGHT.points)["profile"] < 2


@pytest.mark.parametrize("settings", [(0.1, 10), (2, 1e-3)])
def test_the_fast_objective_is_the_plain_one(settings):
    shown = samples([person(seconds=7)], [EIGHT])
    assert ForecastError(shown)(*settings) == pytest.approx(plain_objective(shown, *settings), 2e-3)


def test_tuning_improves_on_the_papers_start_and_learns_the_slowing(model):
    objective = ForecastError(samples([person()], [EIGHT]))
    assert model.forecast_error == pytest.approx(objective(model.scale, model.penalty))
    assert model.forecast_error < 0.7 * objective(0.1, 10)
    speed = np.hypot(*run(model.generator(EIGHT), 700)[:, 2:].T)
    assert np.percentile(speed, [2, 70]) == pytest.approx([0.15, 0.2], rel=0.12)


def test_steps_of_ten_milliseconds_are_the_published_loop(model):
    generator = model.generator(EIGHT)
    for _ in range(40):
        state = generator._states[1]
        (cx, cy, tx, ty, bend), (s, *hand) = EIGHT.at(state[0]), state
        frame, away = np.array([[tx, -ty], [ty, tx]]), np.subtract(hand, (cx, cy))
        inputs = [away @ frame[:, 1], bend, EIGHT.sample(EIGHT.parameter, np.array(s))]
        drive = model.projection @ (np.subtract(inputs, model.input_mean) / model.input_scale)
        output = np.exp(-((model.scale * drive) ** 2)) @ model.weights + model.bias
        velocity = frame @ (output * model.target_scale + model.target_mean)
        assert generator.velocity_at(*state) == pytest.approx(velocity)
        generator.step(0.01)
        assert generator._states[1][1:] == pytest.approx(hand + 0.01 * velocity - 0.05 * away)


@given(st.lists(st.floats(0, 0.02), min_size=1, max_size=100), st.floats(-1, 5))
def test_the_motion_does_not_depend_on_the_steps(model, steps, start):
    generator = model.generator(EIGHT)
    generator.seek(start)
    assert generator.s == pytest.approx(start)
    whole, reached = generator.step(sum(steps)), generator.s
    generator.seek(start)
    assert [generator.step(dt) for dt in steps][-1] == pytest.approx(whole, abs=1e-9)
    assert generator.s == pytest.approx(reached)


def test_the_velocity_is_the_positions_derivative(model):
    motion = run(model.generator(EIGHT), 8000, 5e-4)
    assert np.gradient(motion[:, :2], 5e-4, axis=0) == pytest.approx(motion[:, 2:], abs=2e-3)


def test_seeking_lands_on_the_motion_of_a_run(model):
    generator, other = model.generator(EIGHT), model.generator(EIGHT)
    for _ in range(12):
        motion = generator.step(0.77)
        assert other.seek(generator.s)[:2] == pytest.approx(motion[:2], abs=5e-4)


def test_an_open_curve_is_run_once_and_then_held(model):
    spiral = builtin_curve("spiral")
    generator = model.generator(spiral)
    assert generator.seek(0)[:2] == pytest.approx(spiral.points[0])
    end = generator.step(200)
    assert (generator.s, end[2:]) == (spiral.length, (0, 0))
    assert generator.step(1) == end == generator.seek(99) == generator.seek(spiral.length)


@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_even_wild_weights_give_bounded_motion_that_finishes_a_lap(model, name):
    weights = np.random.default_rng(0).normal(0, 1e4, (100, 2))
    wild = msgspec.structs.replace(model, weights=tuple(map(tuple, weights.tolist())))
    curve = builtin_curve(name)
    generator = wild.generator(curve)
    motion = run(generator, round(100 * curve.length / 0.1))
    assert generator.s >= curve.length
    assert np.hypot(*motion[:, 2:].T).max() < 1.2 * model.top_speed
    assert KDTree(curve.points).query(motion[:, :2])[0].max() < 0.012


def test_a_curve_traced_the_other_way_round_is_mirrored():
    ellipse = builtin_curve("ellipse")
    model = train_paper([person(ellipse.reversed())], [ellipse], c_and_lambda=(1, 0.1))
    traced, mirrored = (run(model.generator(c), 400) for c in (ellipse.reversed(), ellipse))
    assert mirrored == pytest.approx(traced * [1, -1, 1, -1], abs=1e-5)


def test_several_trials_on_several_curves_and_tanh():
    curves = [builtin_curve(name) for name in ("circle", "spiral", "eight")]
    traces = [person(curve, 5) for curve in curves]
    for activation in ("gaussian", "tanh"):
        model = train_paper(traces, curves, activation=activation, c_and_lambda=(1, 1))
        for curve in curves:
            speed = np.hypot(*run(model.generator(curve), 300)[:, 2:].T)
            assert np.median(speed) == pytest.approx(0.2, rel=0.1)


def test_the_servo_can_unpickle_a_generator_without_scipy(model):
    generator = model.generator(EIGHT)
    code = (
        "import pickle, sys; print(pickle.load(sys.stdin.buffer).step(1), 'scipy' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(generator))
    assert printed.decode().strip() == f"{generator.step(1)} False"


@pytest.mark.parametrize(
    "damage",
    [
        {"weights": [[0, 0]]},
        {"bias": [1e300, 0]},
        {"input_scale": [1, 0, 1]},
        {"top_speed": -1},
        {"target_mean": [-0.2, 0]},
        {"activation": "relu"},
    ],
)
def test_a_damaged_model_is_refused(model, damage):
    stored = msgspec.to_builtins(model)
    assert msgspec.convert(stored, PaperModel) == model
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(stored | damage, PaperModel)


def test_what_the_method_cannot_do_is_refused(model):
    still = Trace(np.arange(500) / 100, np.zeros((500, 2)))
    for traces, options, cause in [
        ([person(seconds=2.5)], {}, "3 s of movement"),
        ([still], {}, "headway|moves"),
        ([], {}, "one curve"),
        ([person()], {"activation": "relu"}, "gaussian, tanh"),
        ([person()], {"c_and_lambda": (np.nan, 1)}, "c must be"),
    ]:
        with pytest.raises(InputError, match=cause):
            train_paper(traces, [EIGHT], **options)
    with pytest.raises(InputError, match="no variability"):
        model.generator(EIGHT, variability_seed=0)
    with pytest.raises(InputError, match="bias"):
        msgspec.structs.replace(model, bias=(np.nan, 0)).__post_init__()


def test_the_velocity_field_flows_along_the_curve(model):
    generator = model.generator(EIGHT)
    points, velocity = velocity_field(generator)
    assert (velocity[np.abs(points[:, 1]) > 0.095, 0] < 0).all()
    assert render_figure(velocity_field_figure(generator), "png").startswith(b"\x89PNG")
