"""A model that needs no human data: it is learned from the simulated person."""

import functools
import tempfile
from pathlib import Path

import hman_control as hman


@functools.cache
def simulated_model():
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "eight.csv"
        trial = hman.record("eight", out, robot="sim", laps=5, simulated_time=True, publish=None)
        return hman.train(trial.trace, "eight")
