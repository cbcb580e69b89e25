"""The readout of the paper's ELM, by ridge regression on running sums."""

import numpy as np
from scipy.linalg.lapack import dposv

from hman_control.arrays import Array
from hman_control.learning.paper.network import INPUTS, OUTPUTS, UNITS, Activation, activate

CHUNK = 400
"""Samples whose hidden states are held at once: few enough to stay in the cache."""


def design_rows(inputs: Array, targets: Array, projection: Array, activation: Activation) -> Array:
    """Return a row per sample of its hidden state, its target and a one."""
    with_spare_columns = np.concatenate([projection, np.zeros((OUTPUTS + 1, INPUTS))])
    rows = activate(inputs @ with_spare_columns.T, activation)
    rows[:, UNITS:-1], rows[:, -1] = targets, 1
    return rows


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
