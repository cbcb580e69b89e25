"""Three force fields of motor-learning studies. Each returns (fx, fy) in newtons.

hman trace --profile constant --lap-s 4 --curve ellipse --laps 3 --out t.csv --field fields.py:curl

With --mode free the field acts alone, and the person does the moving.
"""

import math


def curl(tick, viscosity=13.0):
    """Push to the right of the movement: at 0.2 m/s, with 2.6 N. A negative value pushes left."""
    return viscosity * tick.vy, -viscosity * tick.vx


def error_augmentation(tick, gain=100.0, most=4.0):
    """Push away from the reference: 1 cm off it, with 1 N, and never with more than `most`."""
    error_x, error_y = tick.x - tick.ref_x, tick.y - tick.ref_y
    gain = min(gain, most / max(math.hypot(error_x, error_y), 1e-9))
    return gain * error_x, gain * error_y


def force_channel(tick, stiffness=1000.0, damping=40.0):
    """Hold the hand to the path, so that the field's force mirrors the person's across it."""
    speed = math.hypot(tick.ref_vx, tick.ref_vy) or 1.0
    left_x, left_y = -tick.ref_vy / speed, tick.ref_vx / speed
    aside = (tick.x - tick.ref_x) * left_x + (tick.y - tick.ref_y) * left_y
    aside = min(max(aside, -0.008), 0.008)  # A hand that is far from the path is drawn in gently.
    force = -stiffness * aside - damping * (tick.vx * left_x + tick.vy * left_y)
    return force * left_x, force * left_y
