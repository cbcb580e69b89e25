"""No robot: learn from positions that you already have, and generate a motion on your own curve."""

import numpy as np

import hman_control as hman

# An ellipse traced at a steady angular rate obeys the one-third power law exactly.
t = np.arange(0, 20, 0.01)
demonstration = {"t": t, "x": 0.12 * np.cos(2 * t), "y": 0.06 * np.sin(2 * t)}
model = hman.train(demonstration, "ellipse")

triangle = hman.load_curve([(-0.1, -0.06), (0.1, -0.06), (0.0, 0.1), (-0.1, -0.06)])
run = hman.generate(model, triangle, laps=2)
speed = np.hypot(run.columns["vx"], run.columns["vy"])
print(f"{run.duration / 2:.2f} s a lap, from {speed.min():.3f} to {speed.max():.3f} m/s")
hman.write_trace(run, "triangle.csv")
