"""A reference generator of your own: it moves in surges, like submovements.

hman trace own_model.py:Surging --curve ellipse --laps 3 --out t.csv
"""

import math


class Surging:
    def __init__(self, mean_speed=0.12, surges=6, depth=0.5):
        self.mean_speed, self.surges, self.depth = mean_speed, surges, depth

    def generator(self, curve, path="exact", variability_seed=None):
        return SurgingMotion(self, curve)


class SurgingMotion:
    def __init__(self, model, curve):
        self.model, self.curve, self.s = model, curve, 0.0

    def speed(self, s):
        angle = math.tau * self.model.surges * s / self.curve.length
        return self.model.mean_speed * (1 - self.model.depth * math.cos(angle))

    def velocity_at(self, s, x, y):
        _, _, tangent_x, tangent_y, _ = self.curve.at(s)
        return self.speed(s) * tangent_x, self.speed(s) * tangent_y

    def seek(self, s):
        self.s = s if self.curve.closed else min(s, self.curve.length)
        x, y, _, _, _ = self.curve.at(self.s)
        return x, y, *self.velocity_at(self.s, x, y)

    def step(self, dt):
        halfway = self.s + self.speed(self.s) * dt / 2
        return self.seek(self.s + self.speed(halfway) * dt)
