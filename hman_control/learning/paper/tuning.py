"""The paper's closed-loop choice of the input scale c and the ridge penalty λ."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.linalg.blas import dgemm
from scipy.optimize import minimize

from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.curves.tracker import FLATTEST, STRIDE
from hman_control.learning.paper.network import STEP, Activation, activate, authors_projection
from hman_control.learning.paper.samples import CHUNK, Samples, design_rows, moments, readout
from hman_drivers.errors import InputError

HORIZON = 100
"""Steps of each forecast."""
PULL = 0.01
"""The α of the forecasts, which is weaker than that of a run."""
NEAR = 2
"""Within this many nodes of the closest point, a first-order correction finishes the search."""


class Forecaster:
    """Self-loops along one curve. Points are complex numbers, so a frame is one multiplication."""

    def __init__(self, shown: Samples, curve: Curve, activation: Activation) -> None:
        self._shown, self._curve, self._activation = shown, curve, activation
        self._points, self._tangents = curve.points @ [1, 1j], curve.tangents @ [1, 1j]
        inputs = np.array([shown.bend(curve), curve.parameter])
        self._inputs = np.concatenate([inputs, np.gradient(inputs, axis=1)])

    def __call__(
        self, xy: Array, s: Array, projection: Array, weights: Array, bias: Array
    ) -> Array:
        """Return standardised outputs by step and then by loop, for loops that start at `xy`."""
        shown, curve = self._shown, self._curve
        cells, spacing = len(curve.points) - 1, curve.spacing
        gains = projection / shown.input_scale
        # Single precision is ample once the readouts are solved, and twice as fast.
        hidden = np.vstack([gains.T, -gains @ shown.input_mean]).astype(np.float32)
        by_loop = weights.astype(np.float32)
        to_travel, mean_travel = (
            STEP * shown.target_scale * [1, 1j],
            STEP * shown.target_mean @ [1, 1j],
        )
        hand, place, stride = xy @ [1, 1j], s / spacing, STRIDE / spacing
        inputs = np.ones((4, len(s)), dtype=np.float32)
        outputs = np.empty((HORIZON, len(s), 2))
        for output in outputs:
            for _ in range(12):
                node = np.rint(place).astype(np.intp)
                node = node % cells if curve.closed else node.clip(0, cells)
                tangent, curvature = self._tangents[node], curve.curvature[node]
                away = (hand - self._points[node]) * tangent.conj()
                node_travel = spacing * np.maximum(1 - curvature * away.imag, FLATTEST)
                miss = away.real / node_travel
                if not curve.closed:
                    miss = miss.clip(-node, cells - node)
                if abs(miss).max() < NEAR:
                    break
                place = np.minimum(np.maximum(miss, -stride), stride) + node
            else:
                miss = miss.clip(-NEAR, NEAR)
            at_node = self._inputs.take(node, axis=1)
            inputs[0], inputs[1:3] = away.imag, at_node[:2] + miss * at_node[2:]
            states = activate(inputs.T @ hidden, self._activation)
            np.add(np.vecdot(by_loop, states[:, None]), bias, output)
            travel = output @ to_travel + mean_travel
            turn = 1 + 1j * spacing * (curvature * miss)
            hand = hand + tangent * turn * (travel - PULL * (away - miss * node_travel))
            place = miss + np.minimum(travel.real / node_travel, 2 * stride) + node
        return outputs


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
