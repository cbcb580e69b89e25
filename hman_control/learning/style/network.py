"""The extreme learning machine: invariant inputs, a random hidden layer and linear readouts."""

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.learning.style.path import smoothed
from hman_drivers.errors import InputError, require_range

LOOKS = (
    (0.0, 0.005),
    *(
        (side * distance, width)
        for distance, width in ((0.012, 0.006), (0.03, 0.012), (0.06, 0.02), (0.11, 0.035))
        for side in (-1, 1)
    ),
)
"""Each input is the curvature this far ahead, averaged over this width, in metres."""
BEND = 10.0
"""In 1/m. An input is proportional to curvature below this, and to its logarithm above."""
MOST_UNITS = 256
BROAD_UNITS, BROAD_WIDTH, BROAD_LOOKS = 24, 1.2, (0, 3, 4)
CHUNK = 4096


def inputs_along(curve: Curve) -> Array:
    """Return the ELM's inputs, with a row per node."""
    looks = [smoothed(curve, curve.curvature, width, ahead=ahead) for ahead, width in LOOKS]
    inputs: Array = np.arcsinh(np.column_stack(looks) / BEND)
    return inputs


def expanded(inputs: Array) -> Array:
    """Return rows of z, z² and 1, in which a Gaussian unit's exponent is linear."""
    return np.column_stack([inputs, inputs**2, np.ones(len(inputs))])


def random_layer(shown: Array, width: float) -> tuple[Array, Array]:
    """Return the centres and sharpness of hidden units, of which nothing is fitted.

    Narrow units sit on inputs that were `shown`, and so fall silent on unfamiliar geometry. The
    last `BROAD_UNITS` answer to any curve, so that a readout can be adapted there too.
    """
    random = np.random.default_rng(0)
    centres = [shown[random.integers(len(shown))]]
    distance = np.linalg.norm(shown - centres[0], axis=1)
    while len(centres) < MOST_UNITS - BROAD_UNITS and distance.max() > width / 3:
        centres.append(shown[random.choice(len(shown), p=distance**8 / (distance**8).sum())])
        distance = np.minimum(distance, np.linalg.norm(shown - centres[-1], axis=1))
    narrow = np.full((len(centres), len(LOOKS)), 1 / max(width, float(distance.max())))
    broad = np.zeros((BROAD_UNITS, len(LOOKS)))
    broad[:, BROAD_LOOKS] = 1 / BROAD_WIDTH
    anywhere = np.linspace(-3, 3, BROAD_UNITS)[:, None] + random.normal(0, 0.7, broad.shape)
    return np.vstack([centres, anywhere]), np.vstack([narrow, broad])


def exponents(centres: Array, sharpness: Array) -> Array:
    """Return the matrix that takes `expanded` inputs to the logarithm of each unit's activation."""
    square = sharpness**2
    return np.column_stack([square * centres, -square / 2, -(square * centres**2).sum(axis=1) / 2])


def activations(layer: Array, inputs: Array) -> Array:
    """Return a row of hidden activations, from 0 to 1, for each row of inputs."""
    hidden: Array = np.exp(expanded(inputs) @ layer.T)
    return hidden


class Network(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Unit i gives exp(−|sharpness[i]·(z − centres[i])|²/2). The readouts correct the prior."""

    centres: tuple[tuple[float, ...], ...]
    sharpness: tuple[tuple[float, ...], ...]
    speed_weights: tuple[float, ...]
    """To log speed."""
    personal_weights: tuple[float, ...]
    """To further log speed, on the personal path only."""
    offset_weights: tuple[float, ...]
    """To metres left of the curve."""

    def __post_init__(self) -> None:
        units = len(self.centres)
        require_range("the number of hidden units", units, 1, MOST_UNITS)
        for name in self.__struct_fields__:
            values = getattr(self, name)
            if len(values) != units:
                raise InputError(f"{name} has {len(values)} rows for {units} hidden units")
            if name in ("centres", "sharpness") and any(len(row) != len(LOOKS) for row in values):
                raise InputError(f"each row of {name} must have {len(LOOKS)} numbers")
            most = {"sharpness": 4, "offset_weights": 1}.get(name, 20)
            require_range(f"the largest of {name}", np.abs(values).max(), 0, most)

    @property
    def layer(self) -> Array:
        """The hidden layer, for `activations`."""
        return exponents(np.array(self.centres), np.array(self.sharpness))

    def readout(self, inputs: Array, weights: ArrayLike) -> Array:
        """Return the output for each row of inputs, of weights that have a row per unit."""
        layer, parts = self.layer, np.split(inputs, range(CHUNK, len(inputs), CHUNK))
        return np.concatenate([activations(layer, part) @ np.asarray(weights) for part in parts])
