"""Many short self-loops at once, each with a readout of its own, as tuning needs them."""

import numpy as np

from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.curves.tracker import FLATTEST, STRIDE
from hman_control.learning.paper.network import STEP, Activation, activate
from hman_control.learning.paper.samples import Samples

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
