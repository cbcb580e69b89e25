"""The main job on the simulator: record a person, learn their style, trace another curve.

With a real robot, pass its profile as `robot` with `centred=True` (and `confirmed=True` to trace),
and leave `simulated_time` out.
"""

import hman_control as hman

rehearsed = {"robot": "sim", "simulated_time": True, "publish": None}

recorded = hman.record("eight", "p01-eight.csv", laps=6, participant="P01", **rehearsed)
print(f"The person takes {recorded.summary.lap_s:.2f} s a lap")

model = hman.train(recorded)
hman.save_model(model, "p01-model.json")

curve = hman.load_curve("limacon", scale=0.9, rotate_deg=90)
traced = hman.trace(model, curve, "p01-limacon.csv", laps=3, path="personal", **rehearsed)
print("The robot:", traced.summary)
