"""Numbers and curves from Turlapati and co-authors' paper and from their released log."""

from hman_control.curves.builtin import affine_eight, harmonics, quadrifolium, spiral
from hman_control.curves.curve import Curve

# Table 1, by subject: v_c in m/s and kappa_c in 1/m.
PEOPLE = {
    1: (0.514, 14.181),
    2: (0.268, 15.120),
    3: (0.244, 15.525),
    4: (0.148, 26.408),
    5: (0.347, 16.155),
    6: (0.144, 18.891),
    7: (0.136, 22.812),
    8: (0.219, 19.419),
    9: (0.205, 21.123),
    10: (0.094, 20.526),
}
ELMS = {
    1: (0.489, 19.001),
    2: (0.245, 22.998),
    3: (0.223, 22.896),
    4: (0.145, 21.699),
    5: (0.333, 15.236),
    6: (0.141, 16.680),
    7: (0.130, 18.487),
    8: (0.201, 22.031),
    9: (0.195, 22.015),
    10: (0.096, 10.742),
}

# The c and lambda with which the authors' runs were made.
SETTINGS = {
    1: (1.230, 118.4),
    3: (5.475, 21.61),
    4: (5.024, 0.0195),
    6: (4.827, 0.5541),
    8: (4.269, 21.65),
    10: (4.958, 0.5238),
}


def new_curves():
    """Return the four curves that nobody demonstrated, at the paper's sizes."""
    return [
        Curve.from_function("affine eight", affine_eight(1), closed=True).moved(0.05, 0.1),
        Curve.from_function("quadrifolium", quadrifolium(0.4, 0.7), closed=True),
        Curve.from_function("ellipse", harmonics({1: 0.6j}, {1: 0.2}), closed=True),
        Curve.from_function("spiral", spiral(0.05, 5), closed=False),
    ]
