"""The tuning objective as one would first write it: a fit per window, a minimiser per step.

It works on the analytic eight and shares no arithmetic with the product, so it also checks it.
"""

import math

import numpy as np
from scipy.optimize import minimize_scalar


def point(p):
    return 0.05 * math.sin(2 * p), 0.1 * math.sin(p)


def squared_distance(p, x, y):
    cx, cy = point(p)
    return (x - cx) ** 2 + (y - cy) ** 2


def frame_and_curvature(p):
    dx, dy = 0.1 * math.cos(2 * p), 0.1 * math.cos(p)
    ddx, ddy = -0.2 * math.sin(2 * p), -0.1 * math.sin(p)
    pace = math.hypot(dx, dy)
    return np.array([[dx, -dy], [dy, dx]]) / pace, (dx * ddy - dy * ddx) / pace**3


def plain_objective(shown, scale, penalty):
    """Return the mean forecast error for samples of one trial, traced forwards on the eight."""
    projection = scale * (2 * np.random.RandomState(5489).rand(3, 100).T - 1)
    states = np.exp(-((shown.inputs @ projection.T) ** 2))
    count = len(states)
    stride, share = (100, 0.5) if count > 8000 else (10, 0.75)
    errors = []
    for start in range(10, (count - 100) // 4 + 1, stride):
        end = start + int(share * (count - 100)) - 50
        x, y = states[start:end], shown.targets[start:end]
        weights = np.linalg.solve(x.T @ x + penalty * np.eye(100), x.T @ y)
        bias = y.mean(axis=0) - x.mean(axis=0) @ weights
        hand = shown.xy[end - 1]
        p = shown.inputs[end - 1, 2] * shown.input_scale[2] + shown.input_mean[2]
        forecast = []
        for _ in range(100):
            window = p - math.pi / 8, p + math.pi / 8
            p = minimize_scalar(squared_distance, bounds=window, args=tuple(hand.tolist())).x
            frame, curvature = frame_and_curvature(p)
            away = hand - point(p)
            inputs = np.array([away @ frame[:, 1], curvature, p % math.tau])
            inputs = (inputs - shown.input_mean) / shown.input_scale
            forecast.append(np.exp(-((projection @ inputs) ** 2)) @ weights + bias)
            velocity = forecast[-1] * shown.target_scale + shown.target_mean
            hand = hand + 0.01 * frame @ velocity - 0.01 * away
        errors.append(np.mean((forecast - shown.targets[end : end + 100]) ** 2))
    return float(np.mean(errors))
