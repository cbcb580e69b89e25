import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import hman_control as hman
from tests import made_trials


def assert_whole(variables, trial):
    table = pd.read_csv(trial)
    names = np.array(list(variables["state_names"]))[variables["state_code"].astype(int)]
    assert names.tolist() == table.pop("state").tolist()
    for name, column in table.items():
        np.testing.assert_array_equal(variables[name], column)
    stored = json.loads(trial.with_suffix(".json").read_bytes())
    assert json.loads(variables["metadata_json"]) == stored
    assert variables["metadata"].keys() >= {key for key in stored if key.isidentifier()}


def test_a_trial_loses_no_sample_and_no_metadata_and_reads_back(tmp_path):
    trial = made_trials.trials(tmp_path) / "paused.csv"
    made_trials.relabel(trial, later={"1 odd-key": [1, "two", None, [], {}], "seed": 2**63 + 1})
    done = hman.export(trial, tmp_path / "one.MAT")
    assert done == (1, 1, [tmp_path / "one.MAT"], [])
    variables = loadmat(done.written[0], simplify_cells=True, appendmat=False)
    assert_whole(variables, trial)
    metadata = variables["metadata"]
    assert variables["simulated"]
    assert variables["units"]["fx"] == "N"
    assert metadata["notes"] == made_trials.NASTY.replace("😀", "\ufffd")
    states = [each["text"] for each in metadata["events"] if each["kind"] != "backed off"]
    assert states[:2] == ["approaching", "tracing"]
    assert metadata["model"]["v_c"] == hman.load_model(trial.with_name("model.json")).v_c
    assert metadata["later"]["x1_odd_key"][1] == "two"
    np.testing.assert_array_equal(hman.read_trace(done.written[0]).xy, hman.read_trace(trial).xy)


def test_a_folder_is_a_struct_array_or_a_file_each(tmp_path):
    folder = made_trials.trials(tmp_path)
    visit = made_trials.visit(folder)
    hman.export(folder, tmp_path / "all.mat")
    trials = {
        each["name"]: each for each in loadmat(tmp_path / "all.mat", simplify_cells=True)["trials"]
    }
    assert len(trials) == 6
    for path in folder.rglob("*.csv"):
        if path.name != "results.csv":
            assert_whole(trials[path.stem], path)
    assert trials["shown"]["ref_x"].size == 0
    (rejected,) = (each["visit"] for each in trials.values() if each["status"] == "rejected")
    assert (rejected["condition"], rejected["reason"]) == ("first", "<i>sneezed</i>")
    written = hman.export([folder, visit], tmp_path / "each", format="matlab").written
    assert len(written) == 6
    assert len(list((tmp_path / "each/visit").glob("*.mat"))) == 3


@pytest.mark.parametrize(
    ("trial", "out", "options", "message"),
    [
        ("shown.csv", "taken.mat", {}, "already exists"),
        ("shown.csv", "shown.json", {}, "either format"),
        ("shown.csv", "a.mat", {"subject": "1"}, "belong to --format bids"),
        ("shown.csv", "a.mat", {"format": "bids"}, "is a folder"),
        ("shown.csv", "a", {"format": "hdf5"}, "unknown format"),
        ("model.json", "a.mat", {}, "is a model"),
        ("absent.csv", "a.mat", {}, "no such file"),
        ("empty", "a.mat", {}, "holds no trials"),
        ("shown.csv", ".", {"force": True}, "holds other files"),
        ("shown.csv", "a", {"subject": "../up"}, "cannot follow sub-"),
    ],
)
def test_bad_requests_name_their_cause_and_write_nothing(tmp_path, trial, out, options, message):
    folder = made_trials.trials(tmp_path)
    (folder / "empty").mkdir()
    (folder / "taken.mat").write_text("mine")
    before = made_trials.contents(tmp_path)
    with pytest.raises(hman.InputError, match=message):
        hman.export(folder / trial, folder / out, **options)
    assert made_trials.contents(tmp_path) == before
