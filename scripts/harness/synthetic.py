"""Traces and a model that need no human data."""

import functools
import math
import tempfile
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

import hman_control as hman
from hman_control.curves.builtin import builtin_curve
from hman_control.curves.trace import Trace


def drift(rng, count, memory_s):
    """Return smooth noise of unit variance at 100 Hz that forgets itself over `memory_s`."""
    keep = math.exp(-0.01 / memory_s)
    noise = lfilter([math.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=count + 3000))
    return gaussian_filter1d(noise, 3)[3000:]


def lawful(
    curve="eight",
    seconds=20.0,
    *,
    v_c=0.2,
    kappa_c=20.0,
    exponent=1 / 3,
    tempo_sd=0.0,
    memory_s=0.5,
    wobble_m=0.0,
    seed=0,
):
    """Return a trace at 100 Hz along a curve, with drifting tempo and a sideways wobble."""
    curve = builtin_curve(curve) if isinstance(curve, str) else curve
    rng, count = np.random.default_rng(seed), round(seconds * 100) + 1
    pace = np.maximum(np.abs(curve.curvature) / kappa_c, 1) ** exponent / v_c
    arrival = np.concatenate([[0], np.cumsum(pace[1:] + pace[:-1]) * curve.spacing / 2])
    clock = np.cumsum(np.exp(tempo_sd * drift(rng, count, memory_s))) / 100
    s = np.interp(clock % arrival[-1] if curve.closed else clock, arrival, curve.arc)
    xy = np.array([curve.at(each)[:2] for each in s.tolist()])
    wobble = wobble_m * gaussian_filter1d(drift(rng, count, 0.5), 15)
    xy += wobble[:, None] * curve.sample(curve.normals, s)
    return Trace(np.arange(count) / 100, xy, "lawful")


@functools.cache
def simulated_model():
    """Return a model that is learned from the simulated person."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "eight.csv"
        trial = hman.record("eight", out, robot="sim", laps=5, simulated_time=True, publish=None)
        return hman.train(trial.trace, "eight")
