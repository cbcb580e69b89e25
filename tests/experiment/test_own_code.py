"""Fields and models in protocols."""

import shutil

import pytest

import hman_control as hman
from hman_control.experiment.protocol import load_protocol
from hman_control.files.plugins import fields_by_name
from tests.experiment.protocols import rehearsal, results, written
from tests.support import ROOT

STUDY = """
[defaults]
curve = "ellipse"
laps = 2

[conditions]
null = { field = "" }
right = { field_parameters = { viscosity = 5 } }
channel = { field = "fields.py:force_channel" }

[[block]]
do = "trace"
mode = "free"
lap_s = 4
field = "fields.py:curl"
field_parameters = { viscosity = -5 }
conditions = ["null", "right", "channel"]

[[block]]
do = "trace"
model = "own_model.py:Surging"
lap_s = 6
"""
TRAP = "import pathlib\npathlib.Path(__file__).with_suffix('.ran').touch()\ndef curl(tick): ..."


@pytest.fixture
def folder(tmp_path):
    for name in ("fields.py", "own_model.py"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    return tmp_path


def test_a_visit_runs_fields_and_models_and_resumes_only_with_the_same_code(folder):
    out = folder / "visit"
    assert hman.run_visit(rehearsal(folder, STUDY), out).kept == 4
    rows = results(out)
    assert [(row["field"], row["field_parameters"]) for row in rows] == [
        ("", ""),
        ("curl", "viscosity=5"),
        ("force_channel", ""),
        ("", ""),
    ]
    assert (rows[3]["model"], rows[3]["set_lap_s"]) == ("own_model.py:Surging", "6")
    assert float(rows[3]["lap_s"]) == pytest.approx(6, rel=0.05)
    assert float(rows[1]["tracking_rms_mm"]) > 2 * float(rows[2]["tracking_rms_mm"])
    assert hman.run_visit(rehearsal(folder, STUDY), out).left == 0
    (folder / "fields.py").write_text((folder / "fields.py").read_text().replace("13.0", "14.0"))
    with pytest.raises(hman.InputError, match="another version of the field fields"):
        hman.run_visit(rehearsal(folder, STUDY), out)


@pytest.mark.parametrize("key", ['field = "trap.py:curl"', 'model = "trap.py:curl"'])
@pytest.mark.parametrize("served", [[], ["fields.py:curl"]])
def test_a_servers_protocol_loads_no_code(folder, key, served):
    (folder / "trap.py").write_text(TRAP)
    path = written(folder, f'[[block]]\ndo="trace"\ncurve="spiral"\nmode="free"\nlap_s=4\n{key}')
    with pytest.raises(hman.InputError, match=r"hman serve --field|hman run|choose from curl"):
        load_protocol(path, fields_by_name(folder / name for name in served))
    assert not (folder / "trap.ran").exists()
