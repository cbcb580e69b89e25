"""The smoothest way round a given path (Todorov and Jordan, 1998)."""

import numpy as np

from hman_control.arrays import Array

ALONG_WEIGHT = 1.5
"""How much more a jerk along the path counts than one across it."""
LEAST_BEND = 2.0
"""In 1/m. Without it, the smoothest speed along a straight line would be infinite."""
TOLERANCE, MOST_ITERATIONS, LONGEST_STRIDE = 1e-4, 40, 0.5


def smoothest_log_speed(curvature: Array, spacing: float) -> Array:
    """Return the log speed, but for a constant, that has the least jerk in a given lap time.

    `curvature` is one period, every `spacing` metres. With x = log v and ' = d/ds, jerk is
    v³(x'' + 2x'² − κ²) along the path and v³(3κx' + κ') across it. Its square plus a price on
    time, integrated over dt = ds/v, is a sum of squares, which Gauss-Newton steps minimise.
    """
    bend = curvature * spacing
    bend_squared = bend**2 + (LEAST_BEND * spacing) ** 2
    bend_slope = (np.roll(bend, -1) - np.roll(bend, 1)) / 2
    price = float(bend_squared.mean())

    def linearised(x: Array) -> tuple[Array, Array]:
        """Return three residuals per node, and their derivatives by x before, at and after it."""
        before, after = np.roll(x, 1), np.roll(x, -1)
        rise, weight, zero = (after - before) / 2, np.exp(2.5 * x), np.zeros_like(x)
        heavier = ALONG_WEIGHT * weight
        along = heavier * (before - 2 * x + after + 2 * rise**2 - bend_squared)
        across = weight * (3 * bend * rise + bend_slope)
        delay = price * np.exp(-x / 2)
        derivatives = [
            [heavier * (1 - 2 * rise), 2.5 * along - 2 * heavier, heavier * (1 + 2 * rise)],
            [-1.5 * weight * bend, 2.5 * across, 1.5 * weight * bend],
            [zero, -delay / 2, zero],
        ]
        return np.array([along, across, delay]), np.array(derivatives)

    x = -np.log(bend_squared / price + 0.2) / 6 - 0.5
    residuals, derivatives = linearised(x)
    for _ in range(MOST_ITERATIONS):
        step = np.clip(_gauss_newton_step(residuals, derivatives), -LONGEST_STRIDE, LONGEST_STRIDE)
        cost = (residuals**2).sum()
        while np.abs(step).max() > TOLERANCE:
            residuals, derivatives = linearised(x + step)
            if (residuals**2).sum() < cost:
                break
            step /= 2
        else:
            break
        x += step
    return x


def _gauss_newton_step(residuals: Array, derivatives: Array) -> Array:
    """Solve the normal equations, which join each node of a ring to two on either side."""
    from scipy.linalg import solveh_banded  # The servo imports this module, and never plans.

    count = residuals.shape[1]
    node = np.arange(count)
    # Numbering the ring's nodes alternately from its two ends makes the matrix banded.
    folded = np.minimum(2 * node, 2 * (count - node) - 1)
    places = [np.roll(folded, 1), folded, np.roll(folded, -1)]
    bands, gradient = np.zeros((5, count)), np.zeros(count)
    for i, row in enumerate(places):
        gradient[row] += (derivatives[:, i] * residuals).sum(axis=0)
        for j, column in enumerate(places[: i + 1]):
            products = (derivatives[:, i] * derivatives[:, j]).sum(axis=0)
            bands[np.abs(row - column), np.minimum(row, column)] += products
    bands[0] *= 1 + 1e-12  # Keeps the matrix positive definite against rounding.
    step: Array = -solveh_banded(bands, gradient, lower=True)[folded]
    return step
