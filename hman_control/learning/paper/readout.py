"""The readout of the paper's ELM, by ridge regression on running sums."""

import numpy as np
from scipy.linalg.lapack import dposv

from hman_control.arrays import Array
from hman_control.learning.paper.network import OUTPUTS, UNITS, Activation, activate

CHUNK = 1024
"""Samples whose hidden states are held at once."""


def design_rows(inputs: Array, targets: Array, projection: Array, activation: Activation) -> Array:
    """Return a row per sample of its hidden state, its target and a one."""
    states = activate(inputs @ projection.T, activation)
    return np.concatenate([states, targets, np.ones((len(states), 1))], axis=1)


def moments(inputs: Array, targets: Array, projection: Array, activation: Activation) -> Array:
    """Return the summed products of `design_rows`, which are all that the readout needs."""
    total = np.zeros((UNITS + OUTPUTS + 1,) * 2)
    for start in range(0, len(inputs), CHUNK):
        span = slice(start, start + CHUNK)
        rows = design_rows(inputs[span], targets[span], projection, activation)
        total += rows.T @ rows
    return total


def readout(products: Array, penalty: float) -> tuple[Array, Array]:
    """Return the weights, a row per output, and the bias, from `moments`.

    As in the released code, the states are not centred before the solve. Centring them moves the
    speed of a run by several per cent from the authors' own.
    """
    gram = products[:UNITS, :UNITS].copy()
    gram.flat[:: UNITS + 1] += penalty
    weights = dposv(gram.T, products[:UNITS, UNITS:-1], lower=True, overwrite_a=True)[1].T
    mean = products[-1, :-1] / products[-1, -1]
    return weights, mean[UNITS:] - weights @ mean[:UNITS]
