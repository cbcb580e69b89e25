import time

import pytest

from hman_drivers.errors import InputError
from hman_drivers.registry import parse_profile


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"address": None}, "address"),
        ({"library": None}, "library"),
        ({"address": "127.0.0.1"}, "IP:PORT"),
        ({"address": "127.0.0.1:70000"}, "IP:PORT"),
        ({"library": "Articares.Core.dll"}, "full path"),
        ({"origin": "home"}, "no known homing"),
        ({"connect_timeout_s": float("nan")}, "connect_timeout_s"),
        ({}, "no library at"),
    ],
)
def test_a_bad_profile_is_refused_with_its_cause(tmp_path, keys, cause):
    table = {"driver": "articares", "library": str(tmp_path / "a.dll"), "address": "127.0.0.1:1"}
    table = {key: value for key, value in (table | keys).items() if value is not None}
    with pytest.raises(InputError, match=cause):
        parse_profile(table).connect(0.01, time.perf_counter)
