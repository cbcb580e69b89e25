import json
import math

import msgpack
import numpy as np
import pytest

from hman_control.curves.builtin import BUILTIN_NAMES, builtin_curve
from hman_control.curves.points import curve_from_points
from hman_control.curves.record import curve_from_record, curve_record
from hman_drivers.errors import InputError
from tests.curves.shapes import SQUARE, eight, lap

CURVES = [builtin_curve(name) for name in BUILTIN_NAMES] + [
    curve_from_points(SQUARE).reversed().rotated(1),
    curve_from_points(SQUARE).scaled(0.01),
    curve_from_points(eight(lap(900)).round(3)),
    curve_from_points([[0, 0], [0.1, 0], [0, 0]]),
    builtin_curve("eight").scaled(10),
]
ARC = {
    "format_version": 1,
    "name": "arc",
    "closed": False,
    "length": 0.05,
    "node": [0, 50, 100, 150, 200, 250],
    "x": [0.0, 0.009983342, 0.019866933, 0.029552021, 0.038941834, 0.047942554],
    "y": [0.0, 0.000499583, 0.001993342, 0.004466351, 0.007893901, 0.012241744],
    "heading": [0.0, 0.1, 0.2, 0.3, 0.4, 0.5],
    "curvature": [10.0] * 6,
    "parameter": [0.0, 1.256637, 2.513274, 3.769911, 5.026548, 6.283185],
}


@pytest.mark.parametrize("curve", CURVES)
def test_a_curve_survives_json_and_msgpack(curve):
    text = json.dumps(curve_record(curve), allow_nan=False)
    copy = curve_from_record(msgpack.unpackb(msgpack.packb(json.loads(text))))
    assert (copy.name, copy.closed, copy.length) == (curve.name, curve.closed, curve.length)
    assert np.abs(copy.points - curve.points).max() <= 1e-7
    assert np.abs(copy.tangents - curve.tangents).max() <= 1e-5
    assert np.abs(copy.curvature - curve.curvature).max() <= 2e-3
    assert np.abs(copy.parameter - curve.parameter).max() <= 2e-3
    assert len(text) < (20_000 if curve.name in BUILTIN_NAMES else 100_000)


def test_a_stored_record_of_version_1_opens():
    angle = 0.237
    expected = (
        0.1 * math.sin(angle),
        0.1 - 0.1 * math.cos(angle),
        math.cos(angle),
        math.sin(angle),
        10,
    )
    assert curve_from_record(ARC).at(0.1 * angle) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "upgrade"),
        ({"closed": "no"}, "malformed"),
        ({"length": math.nan}, "malformed"),
        ({"node": [0, 1, 2, 3, 4, 10**9]}, "malformed"),
        ({"node": [0, 50, 50, 150, 200, 250]}, "rise from 0"),
        ({"x": [0.0, 0.1]}, "different lengths"),
        ({"y": [math.inf] * 6}, "finite"),
        ({"length": 0.06}, "not a smooth line"),
        ({"closed": True}, "not a smooth line"),
        ({"heading": [1.0] * 6}, "not a smooth line"),
        ({"curvature": [0.0] * 6}, "not a smooth line"),
    ],
)
def test_a_bad_record_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        curve_from_record(ARC | change)
