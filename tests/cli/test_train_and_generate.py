import numpy as np
import pytest

from hman_control.api import generate
from hman_control.curves.builtin import builtin_curve
from hman_control.files.models import load_model, save_model
from hman_control.files.traces import read_trace, write_trace
from tests.learning.people import model, traced
from tests.support import hman


def run(folder, line):
    return hman(*line.split(), cwd=folder)


def test_two_trials_train_a_model_that_generates_a_third_curve(tmp_path):
    write_trace(traced(seconds=12), tmp_path / "a.csv")
    write_trace(traced(builtin_curve("ellipse").reversed(), 12), tmp_path / "b.csv")
    trained = run(tmp_path, "train a.csv b.csv --curve eight --curve ellipse --out m.json")
    assert trained.returncode == 0, trained.stderr
    for words in ("held-out laps", "power law", "constant speed", "--reverse"):
        assert words in trained.stdout

    options = "--laps 2 --path personal --rate 200 --variability-seed 4"
    made = run(tmp_path, f"generate m.json --curve limacon --out g.csv {options}")
    assert made.returncode == 0, made.stderr
    expected = generate(
        tmp_path / "m.json", "limacon", laps=2, path="personal", rate=200, variability_seed=4
    )
    assert np.abs(read_trace(tmp_path / "g.csv").xy - expected.xy).max() < 1e-8


def test_the_papers_options_reach_its_model(tmp_path):
    write_trace(traced(seconds=12), tmp_path / "a.csv")
    options = "--method paper --activation tanh --c-and-lambda 2 30"
    trained = run(tmp_path, f"train a.csv --curve eight --out m.json {options}")
    assert trained.returncode == 0, trained.stderr
    paper = load_model(tmp_path / "m.json")
    assert (paper.activation, paper.scale, paper.penalty) == ("tanh", 2, 30)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train a.csv --curve circle --out new.json", "does not follow"),
        ("train a.csv --curve eight --out m.json", "--force"),
        ("generate m.json --curve eight --out a.csv", "--force"),
        ("generate a.csv --curve eight --out new.csv", "not a model"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(tmp_path, line, cause):
    write_trace(traced(seconds=8), tmp_path / "a.csv")
    save_model(model(), tmp_path / "m.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(tmp_path, line)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
