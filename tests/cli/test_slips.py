"""A first day's slips get a message that names them, and lose nothing."""

from importlib.metadata import version

import pytest

import hman_control
from tests.support import hman

SIMULATED = {"robot": "sim", "simulated_time": True, "publish": None}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slips")
    trial = hman_control.record("ellipse", folder / "p01.csv", laps=3, **SIMULATED)
    hman_control.save_model(hman_control.train([trial], "ellipse"), folder / "model.json")
    return folder


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("generate model.json --curve eight --out p01.csv --force", "only record and trace"),
        ("analyze model.json", "model.json is a model"),
        ("train model.json --out m2.json", "model.json is a model"),
        ("train p01.json --out m2.json", "is a trial's metadata: give p01.csv"),
        ("export p01.json --out p01.mat", "is a trial's metadata: give p01.csv"),
        ("trace p01.csv --curve eight --laps 1 --out t.csv", "train on it first"),
        ("trace p01.json --curve eight --laps 1 --out t.csv", "train on p01.csv first"),
        (
            "trace model.json --curve eight --laps 1 --out t.csv --tempo -1",
            "from 0.01 to 3, not -1",
        ),
        ("generate model.json --curve eight --out t.csv --move-m -50 0", "-10 to 10 m, not -50"),
        ("train p01.csv --out new/", "new/ is a folder"),
    ],
)
def test_a_slip_is_named_and_changes_no_file(line, message, folder, monkeypatch):
    monkeypatch.chdir(folder)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = hman(*line.split())
    assert result.returncode == 2
    assert message in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_other_samples_beside_a_trials_metadata_are_not_a_trial(folder, tmp_path):
    (tmp_path / "p01.json").write_bytes((folder / "p01.json").read_bytes())
    (tmp_path / "p01.csv").write_text("t,x,y\n0,0,0\n0.01,0.001,0\n")
    with pytest.raises(hman_control.InputError, match="is not a trial"):
        hman_control.export([tmp_path / "p01.csv"], tmp_path / "p01.mat")


def test_the_summary_and_the_analysis_agree_on_the_lap_time(folder):
    trial = hman_control.load_trial(folder / "p01.csv")
    assert trial.summary.lap_s == pytest.approx(hman_control.analyze(trial).laps.mean_s, abs=0.01)


def test_the_version_is_shown():
    assert hman("--version").stdout == f"hman-control {version('hman-control')}\n"
