"""Waiting for something to come true."""

import time


def eventually(condition, step=lambda: time.sleep(0.005), within=10.0):
    """Repeat `step` until `condition` gives something true, and return that."""
    deadline = time.perf_counter() + within
    while not (result := condition()):
        assert time.perf_counter() < deadline, "it never came true"
        step()
    return result
