"""The ELM's readouts along one track, in the form in which the servo can change them."""

import math
from typing import NamedTuple

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.places import Places
from hman_control.curves.track import Track
from hman_control.learning.generator import Generator
from hman_control.learning.style.model import StyleModel

SPREAD, SPREAD_TIME = 0.015, 0.08
"""The metres, and the seconds of travel, over which what is felt at one place is taken to hold.

Over less time the arm's inertia outweighs its stiffness, and giving way would raise the force.
"""
RIDGE = 0.01
"""Of the usual unit's squared activation. It keeps changes to the weights small."""


class Readout(NamedTuple):
    """Tables with a row for each of the path's places. Vectors in the plane are complex."""

    places: Places
    activations: Array
    gains: Array
    """A column per place: the change of weights that raises the output there and thereabouts."""
    points: Array
    normals: Array
    """Those of the curve, along which the model's offset is measured."""
    speeds: Array


def readout_along(model: StyleModel, generator: Generator, track: Track) -> Readout:
    """Tabulate a model on the track of its generator. This is too slow for the servo."""
    places, curve = Places.on(track.path), track.curve
    s = np.array([track.progress_at(distance) for distance in places.middles.tolist()])
    hidden = model.activations(curve, s)
    points = track.path.sample(track.path.points, places.middles)
    speeds = [
        math.hypot(*generator.velocity_at(each, *xy)) for each, xy in zip(s, points, strict=True)
    ]
    apart = np.abs(places.middles[:, None] - places.middles)
    if curve.closed:
        apart = np.minimum(apart, track.path.length - apart)
    width = max(SPREAD, SPREAD_TIME * float(np.mean(speeds)))
    spread = np.exp(-((apart / width) ** 2) / 2)
    spread /= spread.sum(axis=1, keepdims=True)
    gram = hidden.T @ hidden
    ridge = RIDGE * np.trace(gram) / len(gram) * np.eye(len(gram))
    return Readout(
        places,
        hidden,
        np.linalg.solve(gram + ridge, hidden.T @ spread),
        points @ np.array([1, 1j]),
        curve.sample(curve.normals, s) @ np.array([1, 1j]),
        np.array(speeds),
    )
