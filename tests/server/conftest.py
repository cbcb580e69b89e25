import pytest

import hman_control as hman
from scripts.harness.processes import Served
from scripts.harness.waiting import eventually


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A data folder with a simulated recording, and its model."""
    folder = tmp_path_factory.mktemp("data")
    trial = hman.record(
        "ellipse", folder / "shown.csv", robot="sim", laps=3, simulated_time=True, publish=None
    )
    hman.save_model(hman.train(trial, "ellipse"), folder / "style.json")
    return folder


@pytest.fixture(scope="package")
def shared_server(data):
    with Served(data) as server:
        yield server


@pytest.fixture
def server(shared_server):
    """Idle, with a curve and a model loaded, and nobody in control."""
    with shared_server.client() as client:
        client.stop()
        eventually(lambda: client.status().controller is None)
        client.reset()
        client.load_curve("ellipse")
        client.load_model("style.json")
    return shared_server
