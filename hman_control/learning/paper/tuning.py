"""The paper's closed-loop choice of the input scale c and the ridge penalty λ."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.linalg.blas import dgemm
from scipy.optimize import minimize

from hman_control.arrays import Array
from hman_control.learning.paper.forecast import HORIZON, Forecaster
from hman_control.learning.paper.network import STEP, Activation, authors_projection
from hman_control.learning.paper.readout import CHUNK, design_rows, moments, readout
from hman_control.learning.paper.samples import Samples
from hman_drivers.errors import InputError

SCALE_BOUNDS, PENALTY_BOUNDS = (0.01, 10.0), (1e-5, 800.0)
FEWEST_SAMPLES = 300
BATCH = 256
"""Forecasts that run together, few enough to stay in the processor's cache."""


class ForecastError:
    """The tuning objective: how badly ELMs fitted on sliding windows forecast the next second.

    Neighbouring windows share nearly all their samples, so each one's sums are updated from the
    last one's, and all the forecasts advance together.
    """

    def __init__(self, shown: Samples, activation: Activation = "gaussian") -> None:
        count = len(shown.t)
        if count < FEWEST_SAMPLES:
            raise InputError(
                f"the paper's tuning needs {FEWEST_SAMPLES * STEP:g} s of movement, "
                f"and the traces hold {count * STEP:.1f} s"
            )
        self.shown, self.activation = shown, activation
        self._projection = authors_projection()
        self._stride, share = (100, 0.5) if count > 8000 else (10, 0.75)
        self.length = int(share * (count - HORIZON)) - 50
        self.starts = np.arange(10, (count - HORIZON) // 4 + 1, self._stride)
        self._last = self.starts + self.length - 1
        after = self._last + HORIZON
        self._unbroken = (shown.trial[after] == shown.trial[self._last]) & (
            shown.t[after] - shown.t[self._last] < (HORIZON + 0.5) * STEP
        )
        if not self._unbroken.any():
            raise InputError(
                "the paper's tuning forecasts a second at a time, and these traces are too "
                "broken up for that: record one longer trial without gaps"
            )
        self._forecasters = [Forecaster(shown, curve, activation) for curve in shown.curves]

    def __call__(self, scale: float, penalty: float) -> float:
        """Return the mean squared error in standardised velocity."""
        shown, projection = self.shown, scale * self._projection
        fits = [readout(products, penalty) for products in self._window_moments(projection)]
        weights, bias = (np.array(part) for part in zip(*fits, strict=True))
        errors = []
        for trial, forecast in enumerate(self._forecasters):
            windows = np.flatnonzero(self._unbroken & (shown.trial[self._last] == trial))
            for first in range(0, len(windows), BATCH):
                batch = windows[first : first + BATCH]
                last = self._last[batch]
                made = forecast(
                    shown.xy[last], shown.s[last], projection, weights[batch], bias[batch]
                )
                wanted = shown.targets[last + np.arange(1, HORIZON + 1)[:, None]]
                errors.append(np.mean((made - wanted) ** 2, axis=(0, 2)))
        return float(np.concatenate(errors).mean())

    def _window_moments(self, projection: Array) -> Iterator[Array]:
        inputs, targets, stride = self.shown.inputs, self.shown.targets, self._stride
        span = slice(self.starts[0], self.starts[0] + self.length)
        products = moments(inputs[span], targets[span], projection, self.activation)
        yield products
        leaving_then_entering = np.concatenate([np.arange(stride), np.arange(stride) + self.length])
        signs = np.repeat([-1.0, 1.0], stride)[:, None]
        together = CHUNK // (2 * stride)
        for first in range(0, len(self.starts) - 1, together):
            changed = (
                self.starts[:-1][first : first + together, None] + leaving_then_entering
            ).ravel()
            rows = design_rows(inputs[changed], targets[changed], projection, self.activation)
            rows = rows.reshape(-1, 2 * stride, rows.shape[1])
            for block, signed in zip(rows, rows * signs, strict=True):
                products = dgemm(
                    1.0, block.T, signed.T, 1.0, products.T, trans_b=1, overwrite_c=1
                ).T
                yield products


def tune(objective: ForecastError) -> tuple[float, float]:
    """Return the c and λ that minimise the objective, within the paper's bounds.

    The paper starts a local search at (0.1, 10). That is one point of the coarse grid searched
    first here, because the objective has several minima.
    """
    bounds = np.log([SCALE_BOUNDS, PENALTY_BOUNDS])

    def cost(point: Array) -> float:
        return objective(*np.exp(point))

    grid = np.log(list(itertools.product((0.1, 0.4, 1.5, 5.0), (1e-3, 0.1, 10.0, 300.0))))
    start = min(grid, key=cost)
    simplex = start + np.array([[0, 0], [-0.6, 0], [0, -2.0]])
    found = minimize(
        cost,
        start,
        method="Nelder-Mead",
        bounds=[(low, high) for low, high in bounds],
        options={"initial_simplex": simplex, "xatol": 0.2, "fatol": 1e-3, "maxfev": 40},
    )
    scale, penalty = np.clip(np.exp(found.x), *np.transpose([SCALE_BOUNDS, PENALTY_BOUNDS]))
    return float(scale), float(penalty)
